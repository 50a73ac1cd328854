"""
Watching a map train
====================

`plot.animate` trains copies of your maps, and shows their nets as they settle. A map that starts
from the data's corners is in order at once, and a random one has to unfold.
"""

import matplotlib.pyplot as plt
import numpy as np

import flashsom

points = np.random.default_rng(0).random((1000, 2))
maps = [
    flashsom.SOM((8, 8), init=init, algorithm="online", random_state=0)
    for init in ("corners", "uniform")
]
animation = flashsom.plot.animate(maps, points, frames=24, interval=250)
plt.show()

# %%
# A notebook plays the animation, and `animation.save("training.gif")` writes it to a file.
