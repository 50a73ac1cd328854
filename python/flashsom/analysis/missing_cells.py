"""The values of missing cells, taken from each row's winner."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core
from flashsom.choices import ANGULAR, CENTERED
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source
from flashsom.sources.matrices import Block, dense


def fillable_cells(fitted: FittedMap, source: Source) -> tuple[NDArray[Any], ...]:
    """The row, the feature and the value of each gap that can be filled, row by row."""
    found = source.map(partial(_chunk_gaps, fitted))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _chunk_gaps(fitted: FittedMap, device: _core.Device, chunk: Chunk) -> tuple[NDArray[Any], ...]:
    rows, columns, cells = _missing_cells(fitted, device, chunk)
    known = ~np.isnan(cells)
    return rows[known] + chunk.start, columns[known], cells[known]


def fill(fitted: FittedMap, dtype: np.dtype[Any], device: _core.Device, chunk: Chunk) -> Block:
    rows, columns, cells = _missing_cells(fitted, device, chunk)
    filled = chunk.values.astype(dtype)
    if sparse.issparse(filled):
        filled.data[np.isnan(filled.data)] = cells
    else:
        filled[rows, columns] = cells
    return filled


def _missing_cells(
    fitted: FittedMap, device: _core.Device, chunk: Chunk
) -> tuple[NDArray[Any], ...]:
    """A job: each gap's row, feature and value, which is NaN where the map has none."""
    units, filled = fitted.chunk_units(device, chunk), chunk.values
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
    return rows, columns, cells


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
