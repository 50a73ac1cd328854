"""
Weights as images
=================

When the rows are pictures, `plot.images` shows each unit's weights as one. Each digit turns
gradually into its neighbours.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import flashsom

som = flashsom.SOM((9, 12), random_state=0).fit(load_digits().images)
flashsom.plot.images(som, cmap="gray_r")
plt.show()
