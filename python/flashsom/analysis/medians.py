"""Exact medians of each bin's rows, without holding the rows. `found` is each row's bin, or -1.

A sample gives a bracket around each median. One pass then counts the values outside the brackets,
and keeps the few inside.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.sources import Chunk, Source, open_source, sizes
from flashsom.sources.matrices import dense, stack

# A bracket reaches this many standard errors to each side. One in a million misses.
_REACH = 5.0
# Simulated data is often drawn from seed 0, whose numbers would then pick rows by their values.
_SEED = 0x9E3779B97F4A7C15


def middles(source: Source, found: NDArray[Any], bins: int, threads: int) -> NDArray[np.float64]:
    """(2, bins, features): the lower and upper middle values, whose mean is the median."""
    result = np.full((2, bins, source.schema.features), np.nan)
    # A sample of s rows leaves about reach · rows · √(bins / s) inside. This s makes the sum of
    # the two least, and then twice as many are inside.
    size = 1 + int((_REACH * len(source) * bins**0.5 / 2) ** (2 / 3))
    if 4 * size > len(source):
        for bin_, columns, values in each_bin(source, found, bins):
            result[:, bin_, columns] = _around_middle(values, 0)
        return result
    width = max(1, 2 * sizes.CHUNK_BYTES // (size * source.schema.dtype.itemsize))
    sampled = np.sort(np.random.default_rng(_SEED).integers(len(source), size=size))
    for first in range(0, source.schema.features, width):
        columns = slice(first, first + width)
        low, high = _brackets(source, found, bins, columns, sampled)
        while True:
            pair, missed = _core.bracketed_middles(
                _blocks(source, found, columns), low, high, threads
            )
            if not missed.any():
                break
            low[missed], high[missed] = -np.inf, np.inf
        result[..., columns] = pair
    return result


def each_bin(
    source: Source, found: NDArray[Any], bins: int
) -> Iterator[tuple[int, slice, NDArray[Any]]]:
    """All the values of each bin that has rows, a few columns on each pass."""
    order = np.argsort(found.astype(np.min_scalar_type(-bins)), kind="stable")
    edges = np.searchsorted(found, np.arange(bins + 1, dtype=found.dtype), sorter=order)
    width = max(1, 2 * sizes.CHUNK_BYTES // (8 * len(source)))
    for first in range(0, source.schema.features, width):
        columns = slice(first, first + width)
        values = stack(list(source.map(partial(_columns, columns))))
        for bin_ in np.flatnonzero(np.diff(edges)).tolist():
            yield bin_, columns, values.take(order[edges[bin_] : edges[bin_ + 1]], axis=0)


def _brackets(
    source: Source, found: NDArray[Any], bins: int, columns: slice, sampled: NDArray[np.int64]
) -> NDArray[Any]:
    """(2, bins, columns). A side that the sample is too small to place is left open."""
    sample = stack(list(source.map(partial(_sampled, sampled, columns))))
    brackets = np.full((2, bins, sample.shape[1]), np.nan, sample.dtype)
    for bin_, some, values in each_bin(open_source(sample), found[sampled], bins):
        brackets[:, bin_, some] = _around_middle(values, _REACH)
    brackets[0, np.isnan(brackets[0])] = -np.inf
    brackets[1, np.isnan(brackets[1])] = np.inf
    return brackets


def _around_middle(values: NDArray[Any], reach: float) -> NDArray[Any]:
    """(2, columns): the values `reach` standard errors of rank from the middle, or NaN."""
    ranked = np.array(values.T, order="C")
    ranked.sort()
    # NaN sorts last.
    count = np.count_nonzero(ranked == ranked, axis=1)
    lower = (count - 1) // 2 - np.ceil(reach * np.sqrt(count) / 2).astype(np.intp)
    ranks = np.array([lower, count - 1 - lower]).clip(0, len(values) - 1)
    return np.where(lower >= 0, ranked[np.arange(len(ranked)), ranks], np.nan)


def _blocks(
    source: Source, found: NDArray[Any], columns: slice
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    for chunk in source.chunks():
        values, own = chunk.values[:, columns], found[chunk.span]
        # A sparse chunk may be far larger once it is dense.
        step = max(1, sizes.CHUNK_BYTES // (values.shape[1] * values.dtype.itemsize))
        for first in range(0, len(chunk), step):
            yield dense(values[first : first + step]), own[first : first + step]


def _columns(columns: slice, device: _core.Device, chunk: Chunk) -> NDArray[Any]:
    return dense(chunk.values[:, columns]).copy()


def _sampled(
    rows: NDArray[np.int64], columns: slice, device: _core.Device, chunk: Chunk
) -> NDArray[Any]:
    return dense(chunk.values[chunk.own(rows), columns])
