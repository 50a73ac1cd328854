"""
Any value for each unit
=======================

`plot.heatmap` shades the map by numbers of your own. Here they are the mean progression of diabetes
among each unit's patients, which the map did not see in training.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import flashsom

X, progression = load_diabetes(return_X_y=True)
som = flashsom.SOM((6, 8), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.heatmap(som, som.aggregate(X, progression), label="Mean progression after a year")
plt.show()
