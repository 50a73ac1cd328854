"""The rows that each unit wins, which a trained map keeps so that it clusters without them."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source
from flashsom.training.sample_weights import row_count


def count_hits(
    winners: NDArray[np.int64], weights: NDArray[np.float64] | None, units: int
) -> NDArray[np.float64]:
    return as_rows(_mass(winners, weights, units), weights)


def search_hits(fitted: FittedMap, source: Source) -> NDArray[np.float64]:
    """`count_hits` by a pass, for rows whose winners are not at hand."""
    return as_rows(source.reduce(partial(_chunk_mass, fitted)), source.weights)


def as_rows(mass: NDArray[np.float64], weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """Each unit's sum of these sample weights, as the number of rows that it stands for."""
    if weights is None or not (total := float(mass.sum())):
        return mass
    return mass * (row_count(total, weights) / total)


def carried_hits(earlier: FittedMap, fitted: FittedMap, error: float) -> NDArray[np.float64]:
    """What is left of a stream's earlier hits, now that the map has moved.

    A unit leaves its rows behind as it moves by about their distance from it, which is `error`.
    """
    units = np.arange(fitted.grid.units)
    both = np.vstack([earlier.flat_weights, fitted.flat_weights])
    moves = _core.unit_distances(earlier.space, both, units, units + len(units))
    with np.errstate(divide="ignore", invalid="ignore"):
        hits = np.asarray(earlier.hits) * np.where(moves > 0, np.exp(-moves / error), 1)
    return np.where(hits >= 0.5, hits, 0)


def _mass(
    winners: NDArray[np.int64], weights: NDArray[np.float64] | None, units: int
) -> NDArray[np.float64]:
    try:
        return np.bincount(winners, weights, units).astype(np.float64)
    except ValueError:
        # Some row has the unit -1. Only then are the winners worth a copy.
        return np.bincount(winners + 1, weights, units + 1)[1:].astype(np.float64)


def _chunk_mass(fitted: FittedMap, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
    return _mass(fitted.chunk_units(device, chunk), chunk.weights, fitted.grid.units)
