"""
Rows between the units
======================

`plot.embedding` gives each row a place of its own among the units that are most like it, so the map
reads like a t-SNE or UMAP plot.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import flashsom

X, digit = load_digits(return_X_y=True)
som = flashsom.SOM((14, 18), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.embedding(som, X, digit)
plt.show()
