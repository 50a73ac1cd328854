"""
Trajectory
==========

`plot.trajectory` follows a series of rows from one best-matching unit to the next. The map knows
all states of a made-up process, and one run spirals out through them.
"""

import matplotlib.pyplot as plt
import numpy as np

import flashsom

states = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
som = flashsom.SOM((12, 14), lattice="hexagonal", random_state=0).fit(states)

time = np.linspace(0, 1, 120)
run = 0.9 * np.column_stack([time * np.cos(13 * time), time * np.sin(13 * time)])
flashsom.plot.trajectory(som, run)
plt.show()
