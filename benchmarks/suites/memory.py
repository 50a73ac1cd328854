"""Peak resident memory, read from Linux's /proc in a fresh process for each fit."""

import multiprocessing
import re
from pathlib import Path

import numpy as np

import flashsom
from benchmarks.table import at_most
from benchmarks.workloads import LARGE


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def added_by_fit(X, copies, shape):
    X = np.tile(X, (copies, 1))
    flashsom.SOM((3, 3), epochs=1).fit(X[:100])  # loads the code
    Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to the present size
    before = peak_bytes()
    flashsom.SOM(shape, epochs=3, verbose=False).fit(X)
    return peak_bytes() - before


def batch_fit(workloads):
    """Peak memory of a batch fit beyond the data; the bytes a row come from tripling the rows."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for w in workloads(*LARGE):
            single, triple = (pool.apply(added_by_fit, (w.X, c, w.shape)) for c in (1, 3))
            per_row = (triple - single) / (2 * len(w.X))
            yield {
                "workload": w.name,
                "data, MB": w.X.nbytes / 1e6,
                "map in float64, MB": w.units * w.X.shape[1] * 8 / 1e6,
                "added by fit, MB": single / 1e6,
                "bytes a further row": per_row,
                "target": at_most(round(per_row), 32),
            }
