"""What each release stores for test_stored_files.py. Run it once, with that release installed:

python tests/python/storage/stored_files.py
"""

import contextlib
import pickle
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor, schedules

FOLDER = Path(__file__).with_name("stored")
# Rows and parameters of the runs that are stopped after a few epochs.
RUNS = {
    "batch": (200, {}),
    "large-batch": (20_000, {}),
    "online": (200, {"algorithm": "online", "epochs": 12}),
}


def table(count=200):
    """Three groups with a few gaps, and their names. RandomState's numbers never change."""
    random = np.random.RandomState(0)
    groups = random.randint(3, size=count)
    X = random.normal(size=(count, 4)) + 5 * np.eye(4)[groups]
    X[::17, 3] = np.nan
    return pd.DataFrame(X, columns=list("abcd")), np.array(["ash", "elm", "oak"])[groups]


def estimators():
    X, names = table()

    def som(**parameters):
        return SOM((4, 6), random_state=0, **parameters)

    hexagons = som(lattice="hexagonal", scale="std", sigma=schedules.Geometric(2, 0.5))
    return {
        "map": hexagons.fit(X),
        "stream": som(algorithm="online", metric="cosine").partial_fit(X),
        "clustering": SOMClustering(som(), 3).fit(X),
        "classifier": SOMClassifier(som()).fit(X, names),
        "regressor": SOMRegressor(som()).fit(X, X["a"] - X["b"]),
    }


def run(name, **options):
    count, parameters = RUNS[name]
    return SOM((4, 6), random_state=0, **parameters).fit(table(count)[0], **options)


def stop_at_five(epoch, weights):
    if epoch == 5:
        raise KeyboardInterrupt


def store(folder):
    folder.mkdir(exist_ok=True)
    X, names = table()
    results = {}
    for name, estimator in estimators().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        results[name] = np.array(estimator.predict(X).tolist())
        if isinstance(estimator, SOM):
            estimator.save(folder / f"{name}.som", estimator.calibrate(X, names))
            results[f"{name}-weights"] = estimator.weights_
            results[f"{name}-labels"] = estimator.calibrate(X, names).astype(str)
        elif hasattr(estimator, "save"):
            estimator.save(folder / f"{name}.som")
    for name in RUNS:
        results[f"{name}-errors"] = run(name).history_["quantization_error"]
        with (
            mock.patch("flashsom.training.checkpoint.INTERVAL_SECONDS", 0),
            mock.patch("flashsom.training.checkpoint._TIME_SHARE", np.inf),
            mock.patch("flashsom.training.online.STEPS_PER_CALL", 1),
            contextlib.suppress(KeyboardInterrupt),
        ):
            run(name, callback=stop_at_five, checkpoint=folder / f"{name}.checkpoint")
    np.savez_compressed(folder / "results.npz", **results)


if __name__ == "__main__":
    store(FOLDER / version("flashsom"))
