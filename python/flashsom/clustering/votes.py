"""How many rows lie between each two units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis.pairwise import as_map
from flashsom.analysis.unit_graph import Links
from flashsom.choices import ANGULAR
from flashsom.clustering.occupied import OccupiedUnits
from flashsom.sources import Chunk, Source, sizes

# A row votes for the pairs of its nearest unit with the next two. A unit that stands for rows is
# the only one in its place, and needs to reach further to link it to all sides.
_ROW_REACH = 2
_UNIT_REACH = 5
# A sampled row costs several predictions: it is copied, and searched twice. So the sample is a
# fifth of the rows, or as many as keep rows × units × features within a fraction of a second.
_SAMPLED_SHARE = 0.2
_CHEAP_WORK = 5e9
_MOST_SAMPLED = 250_000
_LEAST_PER_UNIT = 10
_ROWS_AT_ONCE = 1 << 16
# Simulated data is often drawn from seed 0, whose numbers would then pick rows by their class.
_SEED = 0x9E3779B97F4A7C15
# Rows lie on their units when the second nearest is always this many times further.
_ON_UNIT = 5


@dataclass(frozen=True)
class Votes:
    """A weighted graph of the occupied units. A pair may have several links, which add."""

    centers: NDArray[Any]  # (occupied units, features)
    links: Links
    weights: NDArray[np.float64]  # of each link; a row gives 1 to its best pair
    dimension: float  # of the data, near a row
    rows_on_units: bool


def of_rows(occupied: OccupiedUnits, source: Source, winners: NDArray[np.int64]) -> Votes:
    """Each unit first moves to the mean of its rows.

    Training pulls a unit towards its neighbours on the map, and so draws the units at a cluster's
    edge into the gap beside it, where rows from both sides would vote for them.
    """
    device, fitted = occupied.device, occupied.map
    sample, trained = _sample(occupied, source, winners), fitted.codebooks.on(device)
    sums = device.sum_by_winner(sample.rows(device, fitted.space), trained)
    means = device.smooth(sums, trained, "bubble", 0).download().reshape(fitted.grid.units, -1)
    return _vote(occupied, means[occupied.units], sample, _ROW_REACH)


def of_units(occupied: OccupiedUnits) -> Votes:
    """Without rows, each unit votes in the place of its own."""
    centers = occupied.map.flat_weights[occupied.units]
    cast = _vote(occupied, centers, Chunk(centers, 0, occupied.hits), _UNIT_REACH)
    # Units lie on a folded sheet, and so show only about half of their rows' dimensions.
    return replace(cast, dimension=2 * cast.dimension, rows_on_units=False)


def _sample(occupied: OccupiedUnits, source: Source, winners: NDArray[np.int64]) -> Chunk:
    """About equally many rows from each unit, so rare ones are kept, weighted to stand for all."""
    size = max(_SAMPLED_SHARE * len(winners), _CHEAP_WORK / occupied.map.weights.size)
    one_chunk = sizes.CHUNK_BYTES / occupied.map.flat_weights[0].nbytes
    size = max(min(size, _MOST_SAMPLED, one_chunk), _LEAST_PER_UNIT * len(occupied))
    # A row's chance is its weight times its unit's rate. The last rate is that of unit -1.
    rates = np.zeros(occupied.map.grid.units + 1)
    rates[occupied.units] = size / len(occupied) / occupied.hits
    weights = np.broadcast_to(1.0, len(winners))
    if source.weights is not None:
        weights = source.weights * (occupied.hits.sum() / source.weights[winners >= 0].sum())
    random, drawn = np.random.default_rng(_SEED), []
    for first in range(0, len(winners), _ROWS_AT_ONCE):
        block = slice(first, first + _ROWS_AT_ONCE)
        chance = rates[winners[block]] * weights[block]
        lots = random.random(len(chance)) if len(winners) > size else 0
        drawn.append(first + np.flatnonzero(lots < chance))
    rows = np.concatenate(drawn)
    # A row stands for its weight over its chance.
    least = 1 / rates[winners[rows]] if len(winners) > size else 0
    return Chunk(source.take(rows).values, 0, np.maximum(weights[rows], least))


def _vote(occupied: OccupiedUnits, centers: NDArray[Any], rows: Chunk, reach: int) -> Votes:
    space, reach = occupied.map.space, min(reach, len(centers) - 1)
    distances, units = as_map(space, centers).chunk_winners(reach + 1, occupied.device, rows)
    placed = (units >= 0).all(axis=1)
    distances, units, weights = distances[placed], units[placed], np.asarray(rows.weights)[placed]
    if space.metric in ANGULAR:
        # One minus a cosine grows as the square of a length.
        distances = np.sqrt(distances.clip(0))
    return Votes(
        centers,
        np.array([units[:, 0].repeat(reach), units[:, 1:].ravel()]),
        np.outer(weights, 1 / np.arange(1, reach + 1) ** 2).ravel(),
        _dimension(distances, weights),
        bool((_ON_UNIT * distances[:, :1] < distances[:, 1:2]).all()),
    )


def _dimension(distances: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Among points spread in m dimensions, log(third distance / second) has the mean 1 / 2m."""
    if distances.shape[1] < 3:
        return 1
    apart = distances[:, 1] > 0
    total = weights[apart] @ np.log(distances[apart, 2] / distances[apart, 1])
    return float(weights[apart].sum() / (2 * total)) if total > 0 else np.inf
