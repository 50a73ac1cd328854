"""Counts and statistics of the rows in each bin. A bin is a unit, or a cluster of units.

`assign` is a job that gives each row's bin, and -1 for a row that takes no part.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core
from flashsom.analysis import medians
from flashsom.dataset import Dataset
from flashsom.readers.objects import is_table
from flashsom.sources import Chunk, Source, open_source
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import Block, dense, unmasked
from flashsom.sources.source import Job
from flashsom.system.memory import require_memory

Bins: TypeAlias = NDArray[np.int64]
Statistic: TypeAlias = str | Callable[[NDArray[Any]], float]

STATISTICS = ("mean", "median", "sum", "count", "std", "var", "min", "max")


def hits(source: Source, assign: Job[Bins], bins: int) -> NDArray[np.int64]:
    """(bins,) counts of rows."""
    return source.reduce(partial(_count, assign, bins))


def assigned(source: Source, assign: Job[Bins]) -> NDArray[np.int32]:
    """Each row's bin, in this process."""
    found = np.empty(len(source), np.int32)
    for part, own in zip(source.parts, source.map(assign), strict=True):
        found[part.start : part.stop] = own
    return found


def cross_counts(
    source: Source, assign: Job[Bins], bins: int, codes: NDArray[np.intp], groups: int
) -> NDArray[np.int64]:
    """(groups, bins) counts of the rows whose code is not -1."""
    purpose = f"A table of {groups:,} groups by {bins:,} bins"
    require_memory(8 * groups * bins, purpose, "Use fewer groups.")
    table = np.zeros(groups * bins, np.int64)
    for part, found in zip(source.parts, source.map(assign), strict=True):
        own = codes[part.start : part.stop]
        np.add.at(table, (own * bins + found)[(own >= 0) & (found >= 0)], 1)
    return table.reshape(groups, bins)


def aggregate(
    source: Source, assign: Job[Bins], bins: int, values: Any, stat: Statistic, threads: int
) -> NDArray[np.float64]:
    """(bins, ...): a statistic of the rows, or of `values`, skipping NaN. An empty bin is NaN."""
    check_request(stat, bins, source.schema.features if values is None else 1)
    if values is None and not callable(stat) and stat != "median":
        return source.reduce(partial(_tally, assign, bins, stat)).statistic(stat)
    return of_assigned(source, assigned(source, assign), bins, values, stat, threads)


def of_assigned(
    source: Source, found: NDArray[np.int32], bins: int, values: Any, stat: Statistic, threads: int
) -> NDArray[np.float64]:
    """`aggregate` of rows whose bins are known."""
    row_shape: tuple[int, ...] = (source.schema.features,)
    if values is not None:
        source, row_shape = _open_values(values, len(source))
        check_request(stat, bins, source.schema.features)
    if callable(stat):
        result = np.full((bins, source.schema.features), np.nan)
        for bin_, columns, own in medians.each_bin(source, found, bins):
            result[bin_, columns] = _apply(stat, own)
    elif stat == "median":
        result = medians.middles(source, found, bins, threads).mean(axis=0)
    else:
        job = partial(_tally, partial(_look_up, found), bins, stat)
        result = source.reduce(job).statistic(stat)
    return result.reshape(bins, *row_shape)


def means(
    source: Source, found: NDArray[np.int32], bins: int, chosen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """(bins, chosen columns)."""
    job = partial(_tally, partial(_look_up, found), bins, "mean")
    return source.reduce(partial(_on_columns, job, np.flatnonzero(chosen))).statistic("mean")


def check_request(stat: Statistic, bins: int, columns: int) -> None:
    if not callable(stat) and stat not in STATISTICS:
        raise ValueError(
            f"stat must be one of {', '.join(map(repr, STATISTICS))}, or a function from a vector "
            f"to a number, but got {stat!r}."
        )
    purpose = f"A result of shape {(bins, columns)}"
    require_memory(40 * bins * columns, purpose, "Use fewer columns or groups.")


@dataclass(frozen=True)
class _Tally:
    """Each bin's and column's observed cells. Only what one statistic needs is filled in."""

    count: NDArray[np.float64]
    total: Any = 0.0
    spread: Any = None  # Σ (x - mean)²
    least: Any = np.nan  # of -x, for the maximum

    def __add__(self, other: "_Tally") -> "_Tally":
        count, spread = self.count + other.count, None
        if self.spread is not None:
            share = self.count * other.count / np.maximum(count, 1)
            spread = self.spread + other.spread + share * (self.mean - other.mean) ** 2
        return _Tally(count, self.total + other.total, spread, np.fmin(self.least, other.least))

    @property
    def mean(self) -> Any:
        return self.total / np.maximum(self.count, 1)

    def statistic(self, stat: Statistic) -> NDArray[np.float64]:
        if stat == "count":
            return self.count
        if stat in ("std", "var"):
            values = (self.spread / np.maximum(self.count, 1)) ** (0.5 if stat == "std" else 1)
        else:
            values = {"mean": self.mean, "sum": self.total, "min": self.least, "max": -self.least}[
                str(stat)
            ]
        return np.where(self.count > 0, values, np.nan)


def _tally(
    assign: Job[Bins], bins: int, stat: Statistic, device: _core.Device, chunk: Chunk
) -> _Tally:
    found, values = assign(device, chunk), chunk.values
    linear = stat in ("mean", "sum", "count")
    # Work on a part that fits in the cache; sparse rows stay sparse for a plain sum.
    rows = max(bins, (1 << 18) // values.shape[1])
    if linear and sparse.issparse(values):
        rows = len(chunk)
    blocks = (slice(first, first + rows) for first in range(0, len(chunk), rows))
    tallies = (
        _tally_block(found[b], values[b] if linear else dense(values[b]), bins, stat)
        for b in blocks
    )
    return reduce(_Tally.__add__, tallies)


def _tally_block(found: Bins, values: Block, bins: int, stat: Statistic) -> _Tally:
    counted = found >= 0
    members = sparse.csc_array(
        (counted.astype(np.float64), np.maximum(found, 0), np.arange(len(found) + 1)),
        (bins, len(found)),
    )
    members.eliminate_zeros()
    count = np.repeat(members.sum(axis=1)[:, None], values.shape[1], axis=1)
    filled = values.astype(np.float64)
    cells = filled.data if sparse.issparse(filled) else filled
    gaps = np.isnan(cells)
    if gaps.any():
        cells[gaps] = 0
        pattern = (gaps, filled.indices, filled.indptr) if sparse.issparse(filled) else None
        count -= dense(members @ (sparse.csr_array(pattern, filled.shape) if pattern else gaps))
    if stat in ("min", "max"):
        groups = members.tocsr()
        used = np.flatnonzero(np.diff(groups.indptr))
        least = np.full(count.shape, np.nan)
        signed = values[groups.indices] * (1 if stat == "min" else -1)
        least[used] = np.fmin.reduceat(signed, groups.indptr[used]) if len(used) else np.nan
        return _Tally(count, least=least)
    tally = _Tally(count, dense(members @ filled))
    if stat not in ("std", "var"):
        return tally
    return _Tally(count, tally.total, members @ np.where(gaps, 0, filled - tally.mean[found]) ** 2)


def _apply(stat: Callable[[NDArray[Any]], float], values: NDArray[Any]) -> list[float]:
    observed = (column[~np.isnan(column)] for column in values.T)
    return [stat(column) if len(column) else np.nan for column in observed]


def _open_values(values: Any, count: int) -> tuple[Source, tuple[int, ...]]:
    values = to_host(values)
    values = values if hasattr(values, "shape") or isinstance(values, Dataset) else unmasked(values)
    shape = tuple((values.X if isinstance(values, Dataset) else values).shape)
    if not shape:
        raise ValueError(f"values needs a row for each of {count} rows, but is {values}.")
    if len(shape) == 1:
        # A Series has its own kinds of null, which a frame reads.
        values = values.to_frame() if hasattr(values, "to_frame") else unmasked(values)[:, None]
    # Inside a Dataset, a category column of numbers is taken as those numbers.
    source = open_source(Dataset(values) if is_table(values) else values)
    if len(source) != count:
        raise ValueError(f"values needs a row for each of {count} rows, but has {len(source)}.")
    return source, shape[1:]


def _count(assign: Job[Bins], bins: int, device: _core.Device, chunk: Chunk) -> NDArray[np.int64]:
    return np.bincount(assign(device, chunk) + 1, minlength=bins + 1)[1:]


def _look_up(found: NDArray[Any], device: _core.Device, chunk: Chunk) -> Bins:
    return found[chunk.span]


def _on_columns(
    job: Job[_Tally], columns: NDArray[np.intp], device: _core.Device, chunk: Chunk
) -> _Tally:
    return job(device, Chunk(chunk.values[:, columns], chunk.start))
