"""Check that, given one codebook, our winners are those of R's `kohonen::map`.

Needs `Rscript` and the kohonen package (Debian: r-cran-kohonen), so it is not part of the suite.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

import flashsom

R_DISTANCES = {"euclidean": "sumofsquares", "manhattan": "manhattan"}


def winners_in_r(som, X):
    with tempfile.TemporaryDirectory() as folder:
        codes, rows, winners = (Path(folder, name) for name in ("codes", "rows", "winners"))
        np.savetxt(codes, som.weights_.reshape(-1, X.shape[1]), delimiter=",")
        np.savetxt(rows, X, delimiter=",")
        script = Path(__file__).with_suffix(".R")
        subprocess.run(
            ["Rscript", script, codes, rows, R_DISTANCES[som.metric], winners], check=True
        )
        return np.loadtxt(winners, dtype=int)


def main():
    rng = np.random.default_rng(0)
    failed = False
    loaders = (load_iris, load_breast_cancer, load_digits)
    for load, metric, share in itertools.product(loaders, R_DISTANCES, (0, 0.2)):
        X = load().data
        som = flashsom.SOM((8, 12), metric=metric, random_state=0).fit(X)
        X = np.where(rng.random(X.shape) < share, np.nan, X)
        X = X[~np.isnan(X).all(axis=1)]
        ours, theirs = som.predict(X), winners_in_r(som, X)
        # R draws lots among tied units, where we take the lowest index.
        distances = som.distances(X).reshape(len(X), -1)
        rows = np.arange(len(X))
        tied = np.isclose(distances[rows, ours], distances[rows, theirs], rtol=1e-5, atol=0)
        print(
            f"{load.__name__[5:]:14}{metric:10}{share:4.0%} missing: {np.sum(ours == theirs)} of "
            f"{len(X)} the same, {np.sum(tied & (ours != theirs))} tied, {np.sum(~tied)} different"
        )
        failed |= not tied.all()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
