"""Missing cells, taken from each row's winner."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core
from flashsom.choices import ANGULAR, CENTERED
from flashsom.dataset import Dataset
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source, open_source
from flashsom.sources.matrices import Block, dense, is_frame, stack


def impute(fitted: FittedMap, source: Source, X: Any) -> Any:
    """A filled copy of `X`, which `source` reads, and of the same kind."""
    if isinstance(X, Dataset):
        return replace(X, X=impute(fitted, source, X.X).reshape(X.X.shape))
    if hasattr(X, "map_partitions"):
        return X.map_partitions(_impute_partition, fitted, meta=X._meta, enforce_metadata=False)
    job, schema = partial(_fill, fitted, source.schema.dtype), source.schema
    if sparse.issparse(X):
        return type(X)(stack(list(source.map(job))))
    filled = source.collect(job, (schema.features,), schema.dtype)
    if is_frame(X, "pandas"):
        result = X.copy()
        for column in np.flatnonzero(X.isna().any()):
            single = str(X.dtypes.iloc[column]).lower() == "float32"
            result.isetitem(column, filled[:, column].astype(np.float32 if single else np.float64))
        return result
    if is_frame(X, "polars"):
        import polars as pl

        gaps = X.select(pl.all().cast(pl.Float64).fill_nan(None).has_nulls()).row(0)
        return X.with_columns(pl.Series(X.columns[i], filled[:, i]) for i in np.flatnonzero(gaps))
    return filled.reshape(-1, *schema.image_shape) if schema.image_shape else filled


def _impute_partition(frame: Any, fitted: FittedMap) -> Any:
    return impute(fitted, open_source(frame), frame) if len(frame) else frame


def _fill(fitted: FittedMap, dtype: np.dtype[Any], device: _core.Device, chunk: Chunk) -> Block:
    units = fitted.chunk_units(device, chunk)
    filled = chunk.values.astype(dtype)
    if sparse.issparse(filled):
        stored = np.flatnonzero(np.isnan(filled.data))
        rows, columns = np.searchsorted(filled.indptr, stored, "right") - 1, filled.indices[stored]
    else:
        rows, columns = np.nonzero(np.isnan(filled))
    cells = np.where(units[rows] >= 0, fitted.flat_weights[units[rows], columns], np.nan)
    if fitted.space.metric in ANGULAR and len(rows):
        gappy, which = np.unique(rows, return_inverse=True)
        gain, offset = _line(fitted.space, dense(filled[gappy]), fitted.flat_weights[units[gappy]])
        factors = fitted.space.factors[columns]
        cells = cells * gain[which] + offset[which] / np.where(factors > 0, factors, np.nan)
    if sparse.issparse(filled):
        filled.data[stored] = cells
    else:
        filled[rows, columns] = cells
    return filled


def _line(
    space: _core.Space, rows: NDArray[Any], winners: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least-squares gain and offset that bring each winner, a direction, to its row's size."""
    seen = ~np.isnan(rows) & (space.factors > 0)
    x, w = np.where(seen, rows, 0) * space.factors, np.where(seen, winners, 0) * space.factors
    share = (space.metric in CENTERED) / np.maximum(1, seen.sum(axis=1))
    x_mean, w_mean = x.sum(axis=1) * share, w.sum(axis=1) * share
    w = (w - w_mean[:, None]) * seen
    length = (w * w).sum(axis=1)
    gain = ((x - x_mean[:, None]) * w).sum(axis=1) / np.where(length > 0, length, np.inf)
    return gain, x_mean - gain * w_mean
