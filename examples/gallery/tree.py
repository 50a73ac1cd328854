"""
Minimum spanning tree
=====================

`plot.tree` links similar units, as FlowSOM does. Each unit is a star of its rows' medians, and the
clusters lie behind. These are made-up blood cells.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import flashsom

markers = ["CD3", "CD4", "CD8", "CD19", "CD14", "CD56"]
populations = {
    "CD4 T": [4, 4, 0, 0, 0, 0],
    "CD8 T": [4, 0, 5, 0, 0, 0],
    "B": [0, 0, 0, 4, 0, 0],
    "Monocytes": [0, 2, 0, 0, 5, 0],
    "NK": [0, 0, 2, 0, 0, 4],
}
rng = np.random.default_rng(0)
kind = rng.choice(list(populations), 5000, p=[0.35, 0.2, 0.15, 0.2, 0.1])
X = pd.DataFrame(rng.normal([populations[each] for each in kind], 0.7), columns=markers)

clusters = flashsom.SOMClustering(flashsom.SOM((6, 6), random_state=0), n_clusters=5).fit(X)
flashsom.plot.tree(clusters, X)
plt.show()
