"""
U-matrix
========

Each unit is shaded by its mean distance to its neighbours. Clusters are dark basins between light
ridges.
"""

from sklearn.datasets import load_iris

import flashsom

X = load_iris().data
som = flashsom.SOM((10, 14), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.umatrix(som)
