title: "A first lab: printing, input, files and a class"
