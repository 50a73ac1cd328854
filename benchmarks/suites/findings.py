"""What it costs to say what the clusters are."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import flashsom
from benchmarks.table import at_most
from benchmarks.timing import in_turn

ROWS = 10_000_000
CLUSTERS = 20
MOST_PREDICTS = 5


def describing(workloads):
    """Tables of 20 clusters of 10 million rows, in `predict`s. NumPy's peak memory is in MB."""
    for w in workloads("cells10", "cells"):
        X = _enlarged(w.X, w.max_rows or ROWS)
        clusters = flashsom.SOMClustering(flashsom.SOM(w.shape), CLUSTERS).fit(w.X)
        named = clusters.relabel({number: f"type {number}" for number in range(CLUSTERS)})
        samples = np.arange(len(X)) * 16 // len(X)
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder) / "rows.npy", X)
            for place, rows in (("memory", X), (".npy", path)):
                calls = (
                    partial(clusters.predict, rows),
                    partial(clusters.describe, rows),
                    partial(clusters.aggregate, rows, stat="median", by=samples),
                    partial(named.predict, rows),
                )
                predict, describe, by_sample, names = in_turn(calls)
                yield {
                    "workload": w.name,
                    "rows in": place,
                    "predict, s": predict,
                    "describe": describe / predict,
                    "target": at_most(describe / predict, MOST_PREDICTS),
                    "memory": _peak_megabytes(calls[1]),
                    "medians by 16 samples": by_sample / predict,
                    "predict with names": names / predict,
                }


def _enlarged(X, count):
    """Copies of the rows, each a little larger than the last, so that no row repeats."""
    rows = np.resize(X, (count, X.shape[1]))
    rows *= np.linspace(1, 1.01, count, dtype=X.dtype)[:, None]
    return rows


def _peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
