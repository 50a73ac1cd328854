"""
Codebook vectors
================

`plot.codes` draws each unit's weights in its cell: as wedges for a few features, and as lines for a
series or a spectrum.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import flashsom

flowers = load_iris(as_frame=True).data
flashsom.plot.codes(flashsom.SOM((4, 6), lattice="hexagonal", random_state=0).fit(flowers))

# %%
# These made-up spectra have one peak, which varies in its place and its height.

rng = np.random.default_rng(0)
place, height = rng.uniform(10, 40, (2000, 1)), rng.uniform(0.3, 1, (2000, 1))
spectra = height * np.exp(-(((np.arange(50) - place) / 6) ** 2))
flashsom.plot.codes(flashsom.SOM((4, 6), random_state=0).fit(spectra))
plt.show()
