"""The typical row of each unit or cluster, on a scale that all features share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis import medians, tallies
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.features import Features, as_list, choose_features, feature_names, left_out
from flashsom.readers.options import Options
from flashsom.readers.values import prepared
from flashsom.som import SOM
from flashsom.som_access import is_indicator, source_for, split_labels
from flashsom.sources import Source, open_source
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import dense
from flashsom.system.devices import thread_count

_SAMPLED_ROWS = 20_000
_SAMPLED_VALUES = 5_000_000
# A bin of fewer rows may be a stray one, which should not set the scale for all the others.
_LEAST_ROWS = 5


@dataclass(frozen=True)
class Typical:
    """Medians by bin, transformed as the weights are. A category's level has its share instead."""

    rows: NDArray[np.intp]  # in each bin
    names: list[str]
    levels: NDArray[np.bool_]  # which columns are shares
    middles: Floats  # (2, bins, columns): the two values whose mean is the median
    low: Floats
    high: Floats
    note: str  # of the features that there was no room for

    @classmethod
    def of(
        cls,
        som: SOM,
        X: Any,
        unit_bins: NDArray[Any],
        bins: int,
        features: Features | None,
        most: int,
    ) -> Self:
        """`features` may name columns of `X` that the map does not use, such as state markers."""
        columns, others = _chosen(som, X := to_host(X), features, most)
        source, threads = source_for(som, X), thread_count(som.n_jobs)
        tallies.check_request("median", bins, source.schema.features)
        units = tallies.assigned(source, som.map_.chunk_units)
        found = np.append(unit_bins, -1).astype(np.int32)[units]
        rows = np.bincount(found + 1, minlength=bins + 1)[1:]
        if not rows.any():
            raise ValueError("No row of X has a winner, so there is nothing to draw.")
        sources = [source]
        if others:
            cofactor = Options(cofactor=som.read_options_.get("cofactor"))
            values = prepared(np.column_stack([*others.values()]), cofactor)
            sources.append(open_source(values, device="cpu", n_jobs=som.n_jobs))
        middles = np.dstack([medians.middles(each, found, bins, threads) for each in sources])
        levels = np.append(is_indicator(som), np.zeros(len(others), bool))
        if levels.any():
            middles[:, :, levels] = tallies.means(source, found, bins, is_indicator(som))
        middles, levels = middles[:, :, columns], levels[columns]
        ends = np.hstack([_percentiles(each) for each in sources])[:, columns]
        # A rare population lies beyond the percentiles of the marker that tells it apart.
        reached = np.vstack([ends, middles.mean(axis=0)[rows >= _LEAST_ROWS]])
        low = np.where(levels, 0, np.fmin.reduce(reached))
        high = np.where(levels, 1, np.fmax.reduce(reached))
        every = [*feature_names(som), *others]
        note = left_out(som, columns) if features is None else ""
        return cls(rows, [every[column] for column in columns], levels, middles, low, high, note)

    @property
    def medians(self) -> Floats:
        return np.asarray(self.middles.mean(axis=0))

    @property
    def scaled(self) -> Floats:
        """The medians from 0 at `low` to 1 at `high`."""
        span = self.high - self.low
        return np.asarray(np.clip((self.medians - self.low) / np.where(span > 0, span, 1), 0, 1))


def _chosen(
    som: SOM, X: Any, features: Features | None, most: int
) -> tuple[list[int], dict[str, Floats]]:
    """The columns, counted on past the map's, and the values of those further ones."""
    if features is None:
        return choose_features(som, None, most), {}
    columns: list[int] = []
    others: dict[str, Floats] = {}
    for feature in as_list(features):
        try:
            columns += choose_features(som, feature)
        except ValueError as unknown:
            try:
                values = np.asarray(split_labels(som, X, str(feature))[1], float)
            except (ValueError, TypeError):
                raise ValueError(f"{unknown} Nor has X a column of numbers by that name.") from None
            others[str(feature)] = values
            columns.append(som.weights_.shape[2] + list(others).index(str(feature)))
    return columns, others


def _percentiles(source: Source) -> Floats:
    """`(2, features)`: the 1st and the 99th, of a sample."""
    count = min(_SAMPLED_ROWS, 1 + _SAMPLED_VALUES // source.schema.features)
    sample = np.sort(dense(source.sample(count, 0).values), axis=0)
    # NaN sorts last.
    observed = np.count_nonzero(sample == sample, axis=0)
    tail = observed // 100
    return np.take_along_axis(sample, np.array([tail, observed - 1 - tail]), axis=0)
