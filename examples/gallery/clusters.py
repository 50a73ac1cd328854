"""
Clusters
========

`plot.clusters` colours and outlines the clusters of units. They keep their colours in every plot,
and `SOMClustering.relabel` gives them names.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import flashsom

X, _ = load_wine(return_X_y=True, as_frame=True)
som = flashsom.SOM((7, 10), lattice="hexagonal", scale="std", random_state=0)
clusters = flashsom.SOMClustering(som, n_clusters=3).fit(X)
flashsom.plot.clusters(clusters)

# %%
# Given the Axes of another plot of the map, it adds only the outlines and the names.

flashsom.plot.clusters(clusters, ax=flashsom.plot.components(clusters, "proline"))
plt.show()
