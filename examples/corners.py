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
    flashsom.plot.mesh(som, X, ax=ax).set(xlabel="", ylabel="", xticks=[], yticks=[])
    return f"{folded_share(som):.0%} folded"


def draw_species(som, X, ax):
    iris = load_iris()
    flashsom.plot.labels(som, som.calibrate(X, iris.target_names[iris.target]), ax=ax)
    if ax.get_subplotspec().num1 != 2:  # one legend, at the upper right, serves all panels
        ax.get_legend().remove()
    return f"QE {som.quantization_error(X):.3f}, TE {som.topographic_error(X):.2f}"


def compare(X, draw, path, width):
    figure, axes = plt.subplots(3, 3, figsize=(width, 7.6), layout="compressed")
    for row, (init, lengths) in zip(axes, EPOCHS.items(), strict=True):
        for ax, epochs in zip(row, lengths, strict=True):
            title = f"{init}, epochs={epochs}\n{draw(train(X, init, epochs), X, ax)}"
            print(title.replace("\n", ": "))
            ax.set_title(title, fontsize="medium")
    figure.savefig(path)
    print(f"Wrote {path}")


def draw_steps(path):
    """The four rows in the order of their choice, and the map between them."""
    X = np.random.default_rng(1).random((250, 2)) @ [[3, 0.6], [0.8, 2]]
    som = flashsom.SOM((8, 8), init="corners", epochs=0).fit(X)
    figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharex=True, sharey=True, layout="compressed")
    axes[0].scatter(*X.T, s=12, color="#56b4e9", linewidths=0)
    flashsom.plot.mesh(som, X, ax=axes[1])
    disc = {"boxstyle": "circle", "facecolor": "white", "edgecolor": "#d55e00"}
    for ax, title in zip(axes, ("steps 1 to 3: four rows", "step 4: the map"), strict=True):
        for step, corner in zip("1123", som.weights_[[-1, 0, 0, -1], [0, -1, 0, -1]], strict=True):
            ax.text(*corner, step, ha="center", va="center", bbox=disc, zorder=10)
        ax.set(title=title, aspect="equal", xlabel="", ylabel="", xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
    figure.savefig(path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    draw_steps("corners-steps.png")
    compare(square(), draw_mesh, "corners-square.png", width=7)
    print("On Iris, with the quantization error (QE) and the topographic error (TE):")
    compare(load_iris().data, draw_species, "corners-iris.png", width=8)
