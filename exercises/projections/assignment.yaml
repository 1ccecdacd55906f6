title: Least squares as a projection
handout: projections.ipynb
solution: ../../reference/projections.py
libraries: [numpy, scipy, matplotlib]
limits:
  cell_seconds: 5
  exercise_seconds: 5
