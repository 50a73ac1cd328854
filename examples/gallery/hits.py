"""
Hits
====

`plot.hits` counts the rows for which each unit is the best-matching one. With `by`, each group has
a panel, so you can see where benign and malignant tumours lie.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

import flashsom

tumours = load_breast_cancer()
X, diagnosis = tumours.data, tumours.target_names[tumours.target]
som = flashsom.SOM((10, 8), lattice="hexagonal", scale="std", random_state=0).fit(X)
flashsom.plot.hits(som, X, by=diagnosis)
plt.show()
