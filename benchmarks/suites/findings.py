"""What it costs to say what the clusters are, and to put them beside their rows."""

import os
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import flashsom
from benchmarks.table import at_most
from benchmarks.timing import in_turn, once

ROWS = 10_000_000
CLUSTERS = 20
MOST_PREDICTS = 5
# The kinds of input, each with the kinds that it is exported to.
PAIRS = {
    "fcs": ("fcs", "parquet", "h5ad", "csv"),
    "parquet": ("parquet",),
    "h5ad": ("h5ad",),
    "csv": ("csv", "parquet"),
}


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


def annotating(workloads):
    """`annotate` on 10 million rows, in `predict`s of the same data. Peak memory is in MB."""
    import anndata

    for w in workloads("cells10"):
        table, model = _table_and_model(w)
        cells = anndata.AnnData(table.to_numpy(), var=pd.DataFrame(index=table.columns))
        fresh = partial(_annotate_afresh, cells.obs.copy())
        for kind, data, annotate in (
            ("DataFrame", table, flashsom.annotate),
            ("AnnData", cells, fresh),
        ):
            calls = partial(model.predict, data), partial(annotate, data, model)
            predict, seconds = in_turn(calls)
            yield {
                "data": kind,
                "predict, s": predict,
                "annotate": seconds / predict,
                "target": at_most(seconds / predict, MOST_PREDICTS),
                "memory": _peak_megabytes(calls[1]),
            }


def exporting(workloads):
    """`export` of 10 million rows: its time beyond plain writing, in `predict`s of its input."""
    # Plain writing is that of the finished table by pandas or anndata, or of its bytes for FCS,
    # with the wait for the disk. Both pandas' CSV and tracing memory are slow, so they get a tenth
    # of the rows, and that time is multiplied by ten.
    for w in workloads("cells10"):
        table, model = _table_and_model(w)
        with tempfile.TemporaryDirectory() as name:
            folder, tenth = Path(name), table[: len(table) // 10]
            flashsom.export(table, model, folder / "done.parquet")
            done = pd.read_parquet(folder / "done.parquet")
            for kind, outputs in PAIRS.items():
                path, small = folder / f"in.{kind}", folder / f"small.{kind}"
                _plain_input(table, model, path)
                _plain_input(tenth, model, small)
                predict = min(once(partial(model.predict, path)).seconds for _ in range(2))
                for suffix in outputs:
                    output = folder / f"out.{suffix}"
                    share = 10 if suffix == "csv" else 1
                    plain = partial(_write_plainly, done[: len(done) // share], output)
                    writing = share * once(plain).seconds
                    output.unlink()
                    seconds = once(partial(flashsom.export, path, model, output)).seconds
                    traced = partial(flashsom.export, small, model, output)
                    yield {
                        "from": kind,
                        "to": suffix,
                        "predict, s": predict,
                        "plain writing, s": writing,
                        "export, s": seconds,
                        "beyond writing": (seconds - writing) / predict,
                        "target": at_most((seconds - writing) / predict, MOST_PREDICTS),
                        "MB for a tenth": _peak_megabytes(traced),
                    }
                    output.unlink()
                path.unlink()


def _table_and_model(w):
    names = [f"CD{j}" for j in range(w.X.shape[1])]
    table = pd.DataFrame(_enlarged(w.X, w.max_rows or ROWS), columns=names, copy=False)
    clusters = flashsom.SOMClustering(flashsom.SOM(w.shape), CLUSTERS)
    clusters.fit(pd.DataFrame(w.X, columns=names))
    return table, clusters.relabel({number: f"type {number}" for number in range(CLUSTERS)})


def _annotate_afresh(obs, cells, model):
    cells.obs = obs.copy(deep=False)
    flashsom.annotate(cells, model)


def _plain_input(table, model, path):
    """The table alone, but for an FCS file, which has a first export's channels too."""
    if path.suffix == ".fcs":
        flashsom.export(table, model, path)
    elif path.suffix == ".csv":
        import pyarrow as pa
        from pyarrow import csv

        csv.write_csv(pa.table(table), path)
    else:
        _write_plainly(table, path)


def _write_plainly(table, path):
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".fcs":
        table.select_dtypes("number").to_numpy(np.float32).T.tofile(path)
    else:
        import anndata

        markers = table.filter(like="CD")
        obs = table.drop(columns=markers.columns).set_axis(table.index.astype(str))
        cells = anndata.AnnData(markers.to_numpy(), obs, pd.DataFrame(index=markers.columns))
        with anndata.settings.override(allow_write_nullable_strings=True):
            cells.write_h5ad(path)
    with path.open("r+b") as file:
        os.fsync(file.fileno())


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
