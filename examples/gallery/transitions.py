"""
Transitions
===========

For rows in order of time, `plot.transitions` shows how often each unit follows each other. This
made-up process goes round a noisy cycle.
"""

import matplotlib.pyplot as plt
import numpy as np

import flashsom

rng = np.random.default_rng(0)
angle = rng.normal(0.4, 0.2, 3000).cumsum()
X = rng.normal(np.column_stack([np.cos(angle), np.sin(angle)]), 0.15)
som = flashsom.SOM((3, 4), random_state=0).fit(X)
flashsom.plot.transitions(som, X)

# %%
# The commonest moves can also be drawn on the map.

flashsom.plot.transitions(som, X, kind="arrows")
plt.show()
