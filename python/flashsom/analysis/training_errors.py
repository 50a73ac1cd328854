"""How well a map fits its own rows, measured on a sample and kept for when they are gone."""

import numpy as np

from flashsom.fitted_map import FittedMap, TrainingErrors
from flashsom.sources import Source

# The share of rows past the sample's 99th percentile is then 1% with a standard error of 0.1%.
SAMPLED_ROWS = 10_000
# Enough for two digits, at a cost that a fit does not notice.
QUICK_ROWS = 2000
_SEED = 0x9E3779B97F4A7C15


def with_errors(fitted: FittedMap, source: Source, rows: int = SAMPLED_ROWS) -> FittedMap:
    """The same map, which knows its errors on these rows."""
    sample = source.sample(rows, _SEED)
    distances, units = fitted.chunk_winners(min(2, fitted.grid.units), source.device, sample)
    order = np.argsort(distances[:, 0])
    order = order[units[order, 0] >= 0]
    if not len(order):
        return fitted.with_errors(None)
    weights = np.ones(len(order)) if sample.weights is None else sample.weights[order]
    nearest, reached = distances[order, 0].clip(0), np.cumsum(weights)
    ranks = np.searchsorted(reached, np.arange(101) * reached[-1] / 100).clip(max=len(order) - 1)
    return fitted.with_errors(
        TrainingErrors(
            float(np.average(nearest, weights=weights)),
            float(np.average(fitted.are_apart(units[order]), weights=weights)),
            nearest[ranks],
        )
    )
