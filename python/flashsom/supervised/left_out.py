"""The unit that each training row would win if it had not been trained on.

A row pulls the units that suit its target towards itself. With many features that is enough for it
to find them again by its features alone, which a new row cannot do.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.choices import ANGULAR
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source, sizes
from flashsom.training.sample_weights import observation_weights

# A row may have pulled its winner and the units around it.
_CANDIDATES = 8


def left_out_winners(
    fitted: FittedMap,
    source: Source,
    weights: NDArray[np.float64],
    pulled: NDArray[np.int64],
    neighborhood: str,
    sigma: float,
) -> NDArray[np.int64]:
    """`pulled` has each row's winner in training, whose last radius was `sigma`.

    A unit is a weighted mean of rows. Without one that has the share p of it, the unit lies
    1 / (1 - p) times as far from that row.
    """
    grid = fitted.grid
    hits = np.bincount(pulled + 1, weights, grid.units + 1)[1:].astype(np.float64)
    mass = _smoothed(grid, hits, neighborhood, sigma)
    single, winners = observation_weights(weights), np.empty(len(source), np.int64)
    for block in _blocks(source):
        distances, units = fitted.chunk_winners(min(_CANDIDATES, grid.units), source.device, block)
        span = block.span
        near = units.clip(0)
        pull = single[span, None] * grid.pull(near, pulled[span, None].clip(0), neighborhood, sigma)
        rest = (1 - pull / np.maximum(mass[near], 1e-300)).clip(1e-9)
        # An angular distance grows as the square of a length.
        nearest = (distances / rest ** (1 + (fitted.space.metric in ANGULAR))).argmin(axis=1)
        winners[span] = np.take_along_axis(units, nearest[:, None], 1)[:, 0]
    return winners


def _blocks(source: Source) -> Iterator[Chunk]:
    step = sizes.CHUNK_ROWS // _CANDIDATES
    for chunk in source.chunks():
        for first in range(0, len(chunk), step):
            yield Chunk(chunk.values[first : first + step], chunk.start + first)


def _smoothed(
    grid: _core.Grid, hits: NDArray[np.float64], neighborhood: str, sigma: float
) -> NDArray[np.float64]:
    """For each unit, Σ pull · hits over the units within about four radii."""
    rows, cols = grid.shape
    reach = math.ceil(min(4 * sigma + 1, max(rows, cols)))
    offsets, units = np.arange(-reach, reach + 1), np.arange(grid.units)[:, None]
    across = (units + np.unique(offsets % cols)) % cols
    mass = np.zeros(grid.units)
    for down in np.unique(offsets % rows):
        others = (units // cols + down) % rows * cols + across
        mass += (grid.pull(units, others, neighborhood, sigma) * hits[others]).sum(axis=1)
    return mass
