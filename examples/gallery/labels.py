"""
Labels
======

`plot.labels` colours each unit by the commonest label of its rows. The map was trained on the
pixels of handwritten digits alone, and has given each digit a region.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import flashsom

X, digit = load_digits(return_X_y=True)
som = flashsom.SOM((14, 18), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.labels(som, X, digit, fill=True)
plt.show()
