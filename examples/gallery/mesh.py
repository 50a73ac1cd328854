"""
The map among the data
======================

`plot.mesh` draws the units where their weights are, joined as on the grid. A net that crosses
itself is twisted, and long links span gaps in the data.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine, make_blobs

import flashsom

X, group = make_blobs(1500, centers=[(0, 0), (7, 1), (3, 6)], random_state=0)
som = flashsom.SOM((9, 9), random_state=0).fit(X)
flashsom.plot.mesh(som, X, group)

# %%
# More than two features are drawn on their principal axes, or by Sammon's mapping, which keeps the
# distances between the units as well as a plane can.

wines = load_wine().data
som = flashsom.SOM((4, 5), scale="std", random_state=0).fit(wines)
flashsom.plot.mesh(som, projection="sammon")
plt.show()
