"""`flashsom map`."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import flashsom
from flashsom.cli import inputs
from flashsom.cli.fit_summary import FitSummary
from flashsom.cli.outputs import check_outputs
from flashsom.cli.spreadsheet import write_table
from flashsom.cli.terminal import say
from flashsom.dataset import Dataset
from flashsom.readers import read_chunks
from flashsom.storage.mapfiles.esom import write_bm
from flashsom.wrapper import map_of


def run(args: argparse.Namespace) -> None:
    check_outputs(args, (".csv", ".tsv", ".txt", ".bm"))
    suffix = args.output.suffix.lower()
    if suffix == ".bm" and "clusters" in args:
        raise ValueError("A .bm file cannot hold --clusters. Write a .csv.")
    model = inputs.load_model(args.map, args)
    som, summary = map_of(model), FitSummary(model)
    options = {"verbatim": suffix != ".bm"} | inputs.options_for(som, args)
    chunks = read_chunks(args.data, **options)
    matched = (inputs.matched(chunk, som, args) for chunk in chunks)
    if suffix == ".bm":
        count = _write_matches(som, matched, args)
    else:
        clusters = model.unit_labels_ if inputs.has_clusters(model) else None
        tables = (_results(som, chunk, clusters, summary) for chunk in matched)
        count = write_table(
            args.output, tables, "\t" if suffix == ".tsv" else ",", rounded={"distance"}
        )
    say(f"Mapped {count:,} rows, and wrote {args.output}")
    summary.tell()


def _results(
    som: "flashsom.SOM", chunk: Dataset, clusters: Any, summary: FitSummary
) -> pd.DataFrame:
    distances, units = (found[:, 0] for found in som.winners(chunk))
    summary.add(chunk, distances, units)
    unplaced = units < 0
    rows, cols = (
        pd.arrays.IntegerArray(a, unplaced) for a in np.divmod(units, som.weights_.shape[1])
    )
    used = som.map_.space.factors > 0
    gaps = _gaps(chunk.X, used)
    results = {"unit": units, "row": rows, "col": cols, "distance": distances}
    results["observed"] = used.sum() - gaps
    if clusters is not None:
        results["cluster"] = np.where(unplaced, -1, clusters.ravel()[units])
    if som.unit_labels_ is not None:
        results["unit_label"] = np.where(unplaced, None, som.unit_labels_.ravel()[units])
    annotations = chunk.annotations.rename(columns=lambda name: _free(name, {*results}, chunk))
    return pd.concat([annotations, pd.DataFrame(results)], axis=1)


def _gaps(X: Any, used: Any) -> Any:
    if isinstance(X, np.ndarray):
        missing = np.isnan(X)
        return missing[:, used].sum(axis=1) if missing.any() else np.zeros(len(X), np.int64)
    before = np.concatenate([[0], np.cumsum(np.isnan(X.data) & used[X.indices])])
    return np.diff(before[X.indptr])


def _free(name: str, taken: set[str], chunk: Dataset) -> str:
    """An annotation called `unit` or `row` gives way to the result of that name."""
    if name in taken:
        while name in taken or name in chunk.annotations:
            name = f"data_{name}"
    return name


def _write_matches(som: "flashsom.SOM", chunks: Iterator[Dataset], args: argparse.Namespace) -> int:
    keys, units, count = [], [], 0
    for chunk in chunks:
        own = inputs.keys_of(chunk)
        keys.append(np.arange(count + 1, count + len(chunk) + 1) if own is None else own)
        units.append(som.predict(chunk))
        count += len(chunk)
    write_bm(args.output, som.map_.grid.shape, np.concatenate(keys), np.concatenate(units))
    return count
