"""
Training history
================

`plot.history` shows the quantization error of each epoch. It falls as the neighbourhood radius σ
shrinks, which leaves each unit freer to fit its own rows.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import flashsom

X, _ = load_digits(return_X_y=True)
som = flashsom.SOM((14, 18), random_state=0).fit(X)
flashsom.plot.history(som)
plt.show()
