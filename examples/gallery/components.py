"""
Component planes
================

`plot.components` shows how each feature varies over the map. Features whose panels look alike, as
those of phenols and flavanoids do in these wines, are correlated.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import flashsom

X, _ = load_wine(return_X_y=True, as_frame=True)
som = flashsom.SOM((7, 9), lattice="hexagonal", scale="std", random_state=0).fit(X)
features = ["alcohol", "proline", "color_intensity", "total_phenols", "flavanoids", "hue"]
flashsom.plot.components(som, features, ncols=3)
plt.show()
