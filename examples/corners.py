"""Starting a map from four far-apart rows, against starting it at random.

The method is from Su, Liu and Chang, "An efficient initialization scheme for the self-organizing
feature map algorithm". A corner map is ordered from the start, so a small radius refines it in a
few epochs. A random map needs a wide radius to unfold, and with a small one often stays twisted.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import flashsom

# One row of panels for each start: a whole run of each length.
EPOCHS = {"uniform": (0, 10, 100), "corners": (0, 1, 10), "grid": (0, 1, 10)}


def square():
    return np.random.default_rng(0).random((579, 2))


def train(X, init, epochs, seed=0):
    return flashsom.SOM(
        (15, 15),
        algorithm="online",
        neighborhood="bubble",
        init=init,
        epochs=epochs,
        sigma=(3, 1),
        learning_rate=(0.1, 0.02),
        random_state=seed,
    ).fit(X)


def folded_share(som):
    """The share of a plane mesh's cells that face the other way from most."""
    w = som.weights_
    falling, rising = w[1:, 1:] - w[:-1, :-1], w[1:, :-1] - w[:-1, 1:]
    area = falling[..., 0] * rising[..., 1] - falling[..., 1] * rising[..., 0]
    return min(np.mean(area > 0), np.mean(area < 0))


def draw_mesh(som, X, ax):
    flashsom.plot.mesh(som, X, ax=ax)
    return f"{folded_share(som):.0%} folded"


def draw_species(som, X, ax):
    iris = load_iris()
    flashsom.plot.labels(som, som.calibrate(X, iris.target_names[iris.target]), ax=ax)
    return f"QE {som.quantization_error(X):.3f}, TE {som.topographic_error(X):.2f}"


def compare(X, draw, path):
    figure, axes = plt.subplots(3, 3, figsize=(13, 11), layout="constrained")
    for row, (init, lengths) in zip(axes, EPOCHS.items(), strict=True):
        for ax, epochs in zip(row, lengths, strict=True):
            title = f"{init}, epochs={epochs}: {draw(train(X, init, epochs), X, ax)}"
            print(title)
            ax.set_title(title, fontsize="medium")
    figure.savefig(path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    compare(square(), draw_mesh, "corners-square.png")
    print("On Iris, with the quantization error (QE) and the topographic error (TE):")
    compare(load_iris().data, draw_species, "corners-iris.png")
