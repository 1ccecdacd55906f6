title: Bicycle rentals, with pandas, plots and scikit-learn
data: [data]
libraries: [numpy, pandas, matplotlib, sklearn]
