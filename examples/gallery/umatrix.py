"""
U-matrix
========

`plot.umatrix` shades each unit by its mean distance to its neighbours. Clusters are dark basins
between light ridges, and `borders` outlines them. Here there are five made-up groups.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

import flashsom

X, _ = make_blobs(3000, n_features=8, centers=5, cluster_std=2.5, random_state=0)
som = flashsom.SOM((14, 20), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.umatrix(som, borders=5)
plt.show()
