"""The samples of the rows on which early batch epochs run.

While σ is wide, each unit averages the rows of many units, so a few rows place it as well as all.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core, spaces
from flashsom.choices import ANGULAR
from flashsom.sources import FeatureSchema, Source, sizes
from flashsom.sources.matrices import dense
from flashsom.sources.source import Part
from flashsom.training.sample_weights import row_count

# Rising row numbers, among which a row may be drawn several times. `None` is every row.
Sample: TypeAlias = NDArray[np.int64] | None

# The rows in each unit's average. Their mean is then within a sixth of their spread, and more rows
# leave the map's errors as they are.
ROWS_PER_AVERAGE = 40
# A rare population needs rows of its own to draw units to it, so a sample that would hold fewer
# than 30 rows of one in a thousand is made up to this many times as large.
RARE_ROWS, RARE_FACTOR = 30_000, 2.5
LEAST_ROWS = 1024
MOST_UNSAMPLED_ROWS = 4000
# A row of a sample takes about a third longer than one of a full pass.
LARGEST_SHARE = 0.7
# Where nearly all rows are one row, the others shape the map. They get this share of those sizes.
LEAST_VARIED = 0.1
# If under 2% of the rows differ from the rest, every column reaches this many deviations out.
_FAR = 7


def sample_sizes(
    source: Source,
    plain: _core.Summary,
    grid: _core.Grid,
    space: _core.Space,
    neighborhood: str,
    sigmas: NDArray[np.float64],
) -> NDArray[np.int64]:
    """Each epoch's number of draws, or 0 for a full pass: the last, and any that saves little."""
    total = len(source) if source.weights is None else source.weights.sum()
    count = row_count(total, source.weights)
    if count <= MOST_UNSAMPLED_ROWS:
        return np.zeros(len(sigmas), np.int64)
    # The integral of the pull along one side of the map; the bounded ones reach about σ.
    width = np.maximum(1, sigmas * (math.sqrt(2 * math.pi) if neighborhood == "gaussian" else 1.6))
    averaged = np.minimum(width, grid.shape[0]) * np.minimum(width, grid.shape[1])
    enough = ROWS_PER_AVERAGE * grid.units / averaged
    wanted = np.maximum(enough, np.clip(RARE_FACTOR * enough, LEAST_ROWS, RARE_ROWS))
    summary = spaces.summarize(source, space) if space.metric in ANGULAR else plain
    # The share is rounded, since the last bits of a sum depend on the chunks and the device.
    observed = float(f"{summary.weight[space.factors > 0].mean() / total:.2g}")
    useful = min(observed, _varied_share(source, summary, space) / LEAST_VARIED)
    draws: NDArray[np.int64] = np.ceil(np.minimum(wanted / useful, count)).astype(np.int64)
    draws[draws >= LARGEST_SHARE * count] = 0
    draws[-1:] = 0
    return draws


def epoch_samples(
    source: Source, draws: NDArray[np.int64], first: int
) -> Iterator[tuple[Source, Sample]]:
    """For each epoch from `first` on, a source and the sample of it.

    Data that is read anew on every pass gives up the samples of many epochs in one.
    """
    ends = None if source.weights is None or not draws.any() else np.cumsum(source.weights)
    room = 0 if source.kept is not None else sizes.HELD_BYTES // _row_bytes(source.schema)
    epoch = first
    while epoch < len(draws):
        if 0 < draws[epoch] <= room:
            rest = draws[epoch:]
            stop = epoch + int(np.argmax((rest == 0) | (np.cumsum(rest) > room)))
            samples = [_draw(len(source), ends, e, draws[e]) for e in range(epoch, stop)]
            yield from _gathered(source, samples)
            epoch += len(samples)
        else:
            yield source, _draw(len(source), ends, epoch, draws[epoch]) if draws[epoch] else None
            epoch += 1


def _varied_share(source: Source, summary: _core.Summary, space: _core.Space) -> float:
    """The share of the rows that differ from the commonest, or 1 where it is not worth a look."""
    mean, deviation = summary.mean, np.sqrt(summary.variance)
    reach = np.maximum(summary.maximum - mean, mean - summary.minimum)
    if np.any((reach < _FAR * deviation) & (space.factors > 0)):
        return 1
    ends = None if source.weights is None else np.cumsum(source.weights)
    rows = source.take(_draw(len(source), ends, 0, LEAST_ROWS)).values[:, space.factors > 0]
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    # A row that most rows repeat is each column's median. Sparse columns stay so: theirs is 0.
    busy = (rows != 0).sum(axis=0) > LEAST_ROWS / 2
    cells = dense(rows[:, busy])
    middles = np.count_nonzero(~np.isnan(cells), axis=0, keepdims=True) // 2
    common = np.take_along_axis(np.sort(cells, axis=0), middles, axis=0)
    varied = ((cells < common) | (cells > common)).any(axis=1)
    varied |= (abs(rows[:, ~busy]) > 0).sum(axis=1) > 0
    return max(float(varied.mean()), 1e-9)


def _row_bytes(schema: FeatureSchema) -> int:
    return schema.features * schema.dtype.itemsize


def _draw(
    count: int, ends: NDArray[np.float64] | None, epoch: int, draws: int
) -> NDArray[np.int64]:
    """One row from each equal stretch of the weights, so sorted and periodic data are safe."""
    places = (np.arange(draws) + np.random.default_rng(epoch).random(draws)) / draws
    # Rounding can bring the last place to 1.
    places[-1] = min(places[-1], 1 - 2**-50)
    rows = places * count if ends is None else np.searchsorted(ends, places * ends[-1], "right")
    return np.asarray(rows, np.int64)


def _gathered(source: Source, samples: list[NDArray[np.int64]]) -> Iterator[tuple[Source, Sample]]:
    which, places = np.unique(np.concatenate(samples), return_inverse=True)
    rows = source.take(which).values
    held = Source(source.schema, [Part(0, len(which), lambda: rows)], [source.device], kept={})
    for sample in np.split(places, np.cumsum([len(sample) for sample in samples[:-1]], dtype=int)):
        yield held, sample
