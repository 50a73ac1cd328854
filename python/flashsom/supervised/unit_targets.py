"""What each unit predicts: the mean target of the rows that it and its nearest units win.

A fused map sorts rows by their noise too, and its target layer keeps that noise. So the targets
are estimated afresh from winners on the features alone, as predictions find them. How many units
lend their rows is chosen by leave-one-out, which needs only each unit's sums.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core
from flashsom.analysis.pairwise import as_map
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, sizes
from flashsom.training.sample_weights import observation_weights

# How many of the nearest labelled units may be pooled. With the most, noise adds under 2% to the
# squared error even where each unit has one row.
_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
# The overall mean, at this share of a row, answers where no unit does.
_FALLBACK = 1e-9
# The kernel ends this far past the next unit, so that a tie for the last place empties no pool.
_MARGIN = 1.001


@dataclass(frozen=True)
class _Tallies:
    """Of the labelled rows of each unit. `means` and `squares` have a column for each target."""

    mass: NDArray[np.float64]
    means: NDArray[np.float64]
    squares: NDArray[np.float64]  # Σ weight · (target - mean)²
    left_out: NDArray[np.float64]  # the mean weight of an observation, which leave-one-out takes

    @classmethod
    def of(
        cls,
        units: int,
        winners: NDArray[np.int64],
        targets: NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> Self:
        counted = (winners >= 0) & (weights > 0) & ~np.isnan(targets[:, 0])
        winners, single = winners[counted], observation_weights(weights)[counted]
        weights, single = weights[counted] / single.mean(), single / single.mean()
        mass = np.bincount(winners, weights, units).astype(np.float64)
        divisor = np.where(mass > 0, mass, 1)
        means, squares = np.empty((2, units, targets.shape[1]))
        for column, values in enumerate(targets.T):
            own = values[counted]
            means[:, column] = np.bincount(winners, weights * own, units) / divisor
            errors = own - means[winners, column]
            squares[:, column] = np.bincount(winners, weights * errors**2, units)
        return cls(mass, means, squares, np.bincount(winners, weights * single, units) / divisor)


def unit_targets(
    fitted: FittedMap,
    device: _core.Device,
    winners: NDArray[np.int64],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    together: bool,
) -> NDArray[np.float64]:
    """(units, m) from (n, m) targets, whose rows are known or NaN as a whole.

    Shares of classes are pooled `together`, and other targets each to the width that suits it.
    """
    tallies = _Tallies.of(fitted.grid.units, winners, targets, weights)
    mass, means = tallies.mass[:, None], tallies.means
    totals, rest = mass * means, np.maximum(mass - tallies.left_out[:, None], 0)
    overall = totals.sum(axis=0) / mass.sum()
    best, least = np.empty_like(means), np.full(means.shape[1], np.inf)
    for kernel in _kernels(fitted, device, np.flatnonzero(tallies.mass)):
        lent_mass, lent = kernel @ mass + _FALLBACK, kernel @ totals + _FALLBACK * overall
        pooled = mass + lent_mass
        # Without its own weight in the pool, a row's error grows by pooled / (pooled - weight).
        errors = pooled**2 * tallies.squares + mass * (lent_mass * means - lent) ** 2
        errors = (errors / (rest + lent_mass) ** 2).sum(axis=None if together else 0)
        # Rounding must not choose between equal errors.
        better = errors < least * (1 - 1e-9)
        np.copyto(least, errors, where=better)
        np.copyto(best, (totals + lent) / pooled, where=better)
    return best


def _kernels(
    fitted: FittedMap, device: _core.Device, labelled: NDArray[np.intp]
) -> Iterator[sparse.csr_array]:
    """For each width, (units, units): the biweight kernel of the other units near in the data.

    Neighbours on a fused map have like targets, and need not have like features.
    """
    units, count = fitted.grid.units, min(len(labelled), _WIDTHS[-1] + 1)
    lenders, step = as_map(fitted.space, fitted.flat_weights[labelled]), sizes.CHUNK_ROWS // count
    found = [
        lenders.chunk_winners(count, device, Chunk(fitted.flat_weights[first : first + step]))
        for first in range(0, units, step)
    ]
    distances, places = map(np.concatenate, zip(*found, strict=True))
    near = labelled[places]
    others = (places >= 0) & (near != np.arange(units)[:, None])
    for width in sorted({min(width, count) for width in _WIDTHS}):
        edge = distances[:, min(width, count - 1), None] * (_MARGIN if width < count else 2)
        share = np.divide(distances[:, :width], edge, np.zeros((units, width)), where=edge > 0)
        pulls = (1 - share**2) ** 2 * others[:, :width]
        starts = np.arange(units + 1) * width
        yield sparse.csr_array((pulls.ravel(), near[:, :width].ravel(), starts), (units, units))
