title: Products, systems and derivatives
handout: matrices.ipynb
solution: ../../reference/matrices.py
libraries: [numpy, scipy, matplotlib]
limits:
  cell_seconds: 5
  exercise_seconds: 5
