"""What tests/install/windows runs on both systems, to compare them.

save FOLDER   trains maps, and stores each with its rows and results
check FOLDER  loads those of the other system, and fails unless they give the same results
time FILE     times batch fits, and keeps the best times so far in the file
report A B    prints two such files side by side
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_sample_image

import flashsom
from flashsom import SOM, _core


def save(folder):
    folder.mkdir(exist_ok=True)
    X = load_digits().data
    X[::17, 20] = np.nan
    for metric in _core.METRICS:
        for algorithm in ("batch", "online"):
            som = SOM((9, 12), metric=metric, algorithm=algorithm, epochs=3, random_state=0)
            som.fit(_named(X)).save(path := folder / f"{metric} {algorithm} 地図.som")
            distances, units = som.winners(_named(X), 3)
            results = {"labels": som.predict(_named(X)), "units": units, "distances": distances}
            np.savez(path.with_suffix(".npz"), X=X, sets=_core.instruction_sets(), **results)


def check(folder):
    paths = list(folder.glob("*地図.som"))
    assert len(paths) == 2 * len(_core.METRICS)
    for path in paths:
        som, stored = flashsom.load(path), np.load(path.with_suffix(".npz"))
        assert list(stored["sets"]) == _core.instruction_sets()
        distances, units = som.winners(_named(stored["X"]), 3)
        assert_array_equal(som.predict(_named(stored["X"])), stored["labels"])
        assert_array_equal(units, stored["units"])
        assert_allclose(distances, stored["distances"], rtol=1e-12)
    print(f"{len(paths)} maps agree on {sys.platform}, in {_core.default_instruction_set()}.")


def time_fits(file):
    noise = np.random.default_rng(0).standard_normal
    pixels = load_sample_image("china.jpg").reshape(-1, 3) / np.float32(255)
    best = json.loads(file.read_text("utf-8")) if file.exists() else {}
    for name, X, shape in [
        ("digits", load_digits().data, (20, 20)),
        ("pixels", pixels, (32, 32)),
        ("noise", noise((50_000, 32), np.float32), (30, 30)),
        ("noise", noise((5_000, 784), np.float32), (20, 20)),
    ]:
        case = f"{_core.default_instruction_set()}, {name} {len(X)} x {X.shape[1]}"
        for _ in range(5):
            began = time.perf_counter()
            SOM(shape, epochs=10, random_state=0, verbose=False).fit(X)
            best[case] = min(best.get(case, np.inf), time.perf_counter() - began)
    file.write_text(json.dumps(best), "utf-8")


def report(*files):
    table = pd.DataFrame({file.stem: json.loads(file.read_text("utf-8")) for file in files}) * 1e3
    table["ratio"] = table.iloc[:, 1] / table.iloc[:, 0]
    print(
        "The best milliseconds of a batch fit of 10 epochs. The target is a ratio of 1.3 at most."
    )
    print(table.round(2).to_string())


def _named(X):
    return pd.DataFrame(X).add_prefix("größe ")


if __name__ == "__main__":
    command = {"save": save, "check": check, "time": time_fits, "report": report}[sys.argv[1]]
    command(*map(Path, sys.argv[2:]))
