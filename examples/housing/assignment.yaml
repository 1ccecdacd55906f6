title: House prices, with pandas and a class
data: [data]
libraries: [numpy, pandas]
