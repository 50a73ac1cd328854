"""A map as a net among points in a plane, as training fits it to them."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

import flashsom

X, _ = make_blobs(900, centers=[(0, 0), (7, 0.5), (4, 5)], random_state=0)
snapshots = []
som = flashsom.SOM((7, 9), lattice="hexagonal", sigma=(4, 0.65))
som.fit(X, callback=lambda epoch, weights: snapshots.append(weights))

figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), sharex=True, sharey=True, layout="compressed")
for ax, epoch in zip(axes, (1, 15, 30), strict=True):
    net = flashsom.SOM.from_weights(snapshots[epoch - 1], lattice="hexagonal")
    flashsom.plot.mesh(net, X, ax=ax)
    ax.set(title=f"epoch {epoch}, σ = {som.history_['sigma'][epoch - 1]:.2g}")
    ax.label_outer()
figure.savefig("unfolding.png")
print("Wrote unfolding.png")
