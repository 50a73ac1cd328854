"""
Pies of labels
==============

`plot.pies` shows the mix of labels in each unit, and a pie's area shows its number of rows. One
species of iris stands apart, and the other two share some units.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris

import flashsom

iris = load_iris(as_frame=True)
X, species = iris.data, iris.target_names[iris.target]
som = flashsom.SOM((5, 7), lattice="hexagonal", random_state=0).fit(X)
flashsom.plot.pies(som, X, species)
plt.show()
