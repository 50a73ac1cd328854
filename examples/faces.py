"""A 20×20 map of 100 Olivetti faces (AT&T Laboratories Cambridge) under two schedules.

    python faces.py               # scikit-learn downloads the faces
    python faces.py olivetti.npz  # or take `images`, (400, 64, 64) in 0..242, from a file

The first schedule drops from a wide neighbourhood straight to none, which freezes the map while
many faces still share a unit. The second cools in between, and at most one pair shares.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import fetch_olivetti_faces

import flashsom
from flashsom.schedules import Exponential, Geometric, Piecewise

# σ and the learning rate over the first 100 epochs.
SCHEDULES = {
    "quenched": (Exponential(10, tau=400), Exponential(1, tau=400)),
    "cooled": (Geometric(10, 0.5), Geometric(0.5, 0.1)),
}


def load_faces(path=None):
    images = np.load(path)["images"] / np.float32(242) if path else fetch_olivetti_faces().images
    return images[:100]


def train(faces, schedule, seed=0):
    sigma, rate = SCHEDULES[schedule]
    return flashsom.SOM(
        (20, 20),
        init="uniform",
        algorithm="online",
        epochs=5000,
        sigma=Piecewise({0: sigma, 100: 0.01}),
        learning_rate=Piecewise({0: rate, 100: 0.1}),
        random_state=seed,
    ).fit(faces)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("npz", nargs="?", help="a file with the faces; by default they are fetched")
    faces = load_faces(parser.parse_args().npz)

    smooth = flashsom.SOM((6, 12), sigma=(4, 1.5)).fit(faces)
    flashsom.plot.images(smooth).figure.savefig("faces-blends.png")

    pictures, picture_axes = plt.subplots(1, 2, figsize=(18, 9.4), layout="compressed")
    counts, count_axes = plt.subplots(1, 2, figsize=(8.5, 3.8), layout="compressed")
    for weights, hits, schedule in zip(picture_axes, count_axes, SCHEDULES, strict=True):
        som = train(faces, schedule)
        title = f"{schedule}: {len(faces)} faces on {len(set(som.labels_))} units"
        print(f"{title}, quantization error {som.quantization_error(faces):.2f}")
        flashsom.plot.images(som, ax=weights).set_title(title)
        flashsom.plot.hits(som, faces, ax=hits, vmin=1, vmax=10, label="faces").set_title(title)
    pictures.savefig("faces.png")
    counts.savefig("faces-hits.png")
    print("Wrote faces.png, faces-blends.png and faces-hits.png")


if __name__ == "__main__":
    main()
