"""What the explorer page costs to write."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import flashsom
from benchmarks.table import at_most
from benchmarks.timing import in_turn

CLUSTERS = 30
MOST_MEGABYTES = 5


def writing(workloads):
    """The explorer page with 30 clusters and 8 classes: seconds to write it, and its size in MB."""
    for w in workloads("cells10", "cells", "bigmap"):
        clusters = flashsom.SOMClustering(flashsom.SOM(w.shape), CLUSTERS).fit(w.X)
        labels = np.arange(len(w.X)) * 8 // len(w.X)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "page.html"
            report, predict = in_turn(
                [
                    partial(flashsom.report, clusters, w.X, path, labels),
                    partial(clusters.predict, w.X),
                ]
            )
            size = path.stat().st_size / 1e6
        yield {
            "workload": w.name,
            "report": report,
            "predict": predict,
            "size": size,
            "target": at_most(size, MOST_MEGABYTES),
        }
