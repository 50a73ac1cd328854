"""How much sample weight stands for one row, so that the unit of the weights does not matter."""

import numpy as np
from numpy.typing import NDArray

# Weights that average more than this many of the lightest are not counts, but a survey's.
_MOST_REPEATS = 10
# Counts that were divided by their sum in float32 are whole multiples to within this.
_ROUNDING = 1e-4


def row_count(total_weight: float, weights: NDArray[np.float64] | None) -> float:
    """The number of rows that some of these weights, with this sum, stand for."""
    if weights is None:
        return total_weight
    # Rounding keeps the last bits of a sum from choosing between two shapes.
    return round(total_weight / (_repeat_weight(weights) or _mean(weights)), 3)


def observation_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The weight of one observation of each row: of one repeat, or else of the whole row."""
    repeat = _repeat_weight(weights)
    return weights if repeat is None else np.broadcast_to(repeat, weights.shape)


def _repeat_weight(weights: NDArray[np.float64]) -> float | None:
    """The lightest weight, where all are small whole multiples of it and so count repeats."""
    lightest = float(weights.min(where=weights > 0, initial=np.inf))
    if _mean(weights) > (_MOST_REPEATS + _ROUNDING) * lightest:
        return None
    repeats = weights / lightest
    return lightest if abs(repeats - repeats.round()).max() <= _ROUNDING else None


def _mean(weights: NDArray[np.float64]) -> float:
    """Of the positive weights, since a weight of zero leaves its row out."""
    return float(weights.sum() / np.count_nonzero(weights))
