"""The rows and units that a measure looks at."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.fitted_map import FittedMap
from flashsom.som_access import (
    source_for,
)
from flashsom.sources import Chunk, Source
from flashsom.sources.gpu_arrays import to_host
from flashsom.wrapper import map_of

# A table with a column for each unit is built about this many cells at a time.
_BLOCK_CELLS = 1 << 19


def map_and_rows(model: Any, X: Any) -> tuple[FittedMap, Source]:
    som = map_of(model)
    return som.map_, source_for(som, to_host(X))


def sample_count(sample_size: int | None, available: int) -> int:
    if sample_size is not None and not (isinstance(sample_size, Integral) and sample_size >= 1):
        raise ValueError(
            f"sample_size must be None or a whole number of at least 1, but got {sample_size!r}."
        )
    return min(sample_size or available, available)


def sample(source: Source, sample_size: int | None) -> Chunk:
    """The same rows on every call, so that two maps are compared on equal terms."""
    return source.sample(sample_count(sample_size, len(source)), seed=0)


def sample_of(available: int, sample_size: int | None) -> NDArray[np.int64]:
    """Distinct rising numbers below `available`, the same on every call."""
    count = sample_count(sample_size, available)
    return np.sort(np.random.default_rng(0).choice(available, count, replace=False))


def blocks(count: int, units: int) -> Iterator[slice]:
    """Stretches of `count` rows whose tables against all units are small."""
    step = max(1, _BLOCK_CELLS // units)
    return (slice(first, first + step) for first in range(0, count, step))


def mean_of(total: float, rows: float) -> float:
    if rows == 0:
        raise ValueError("No row of X takes part: nothing is observed that the map can compare.")
    return float(total / rows)
