title: The geometry of ordinary least squares
handout: regression.ipynb
solution: ../../reference/regression.py
libraries: [numpy, scipy, matplotlib]
limits:
  cell_seconds: 5
  exercise_seconds: 5
