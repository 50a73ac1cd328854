"""
Cluster profiles
================

`plot.profiles` tells you what each cluster is. It gives the median of every feature, on a colour
scale for each feature, and the clusters' sizes.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

import flashsom

X, _ = load_wine(return_X_y=True, as_frame=True)
som = flashsom.SOM((7, 10), lattice="hexagonal", scale="std", random_state=0)
clusters = flashsom.SOMClustering(som, n_clusters=6, method="ward").fit(X)
features = ["alcohol", "malic_acid", "flavanoids", "color_intensity", "hue", "proline"]
flashsom.plot.profiles(clusters, X, features=features, dendrogram=True)
plt.show()
