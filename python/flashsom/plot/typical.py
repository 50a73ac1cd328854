"""The typical row of each unit or cluster, on a scale that all features share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis import medians, tallies
from flashsom.plot.drawing.geometry import Floats
from flashsom.som import SOM
from flashsom.som_access import is_indicator, source_for
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import dense
from flashsom.system.devices import thread_count

_SAMPLED_ROWS = 20_000
_SAMPLED_VALUES = 5_000_000
# A bin of fewer rows may be a stray one, which should not set the scale for all the others.
_LEAST_ROWS = 5


@dataclass(frozen=True)
class Typical:
    """Medians by bin, in the units of the weights. A category's level has its share instead."""

    rows: NDArray[np.intp]  # in each bin
    middles: Floats  # (2, bins, columns): the two values whose mean is the median
    low: Floats
    high: Floats

    @classmethod
    def of(cls, som: SOM, X: Any, unit_bins: NDArray[Any], bins: int, columns: list[int]) -> Self:
        source = source_for(som, to_host(X))
        tallies.check_request("median", bins, source.schema.features)
        units = tallies.assigned(source, som.map_.chunk_units)
        found = np.append(unit_bins, -1).astype(np.int32)[units]
        rows = np.bincount(found + 1, minlength=bins + 1)[1:]
        if not rows.any():
            raise ValueError("No row of X has a winner, so there is nothing to draw.")
        middles = medians.middles(source, found, bins, thread_count(som.n_jobs))
        if (levels := is_indicator(som)).any():
            middles[:, :, levels] = tallies.means(source, found, bins, levels)
        middles = middles[:, :, columns]
        count = min(_SAMPLED_ROWS, 1 + _SAMPLED_VALUES // source.schema.features)
        sample = np.sort(dense(source.sample(count, 0).values[:, columns]), axis=0)
        # NaN sorts last.
        observed = np.count_nonzero(sample == sample, axis=0)
        tail = observed // 100
        ends = np.take_along_axis(sample, np.array([tail, observed - 1 - tail]), axis=0)
        # A rare population lies beyond the percentiles of the marker that tells it apart.
        reached = np.vstack([ends, middles.mean(axis=0)[rows >= _LEAST_ROWS]])
        low = np.where(levels[columns], 0, np.fmin.reduce(reached))
        high = np.where(levels[columns], 1, np.fmax.reduce(reached))
        return cls(rows, middles, low, high)

    @property
    def medians(self) -> Floats:
        return np.asarray(self.middles.mean(axis=0))

    @property
    def scaled(self) -> Floats:
        """The medians from 0 at `low` to 1 at `high`."""
        span = self.high - self.low
        return np.asarray(np.clip((self.medians - self.low) / np.where(span > 0, span, 1), 0, 1))
