"""Where training starts: the space, the shape and the initial map."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core, spaces
from flashsom.choices import ANGULAR
from flashsom.codebooks import Codebooks
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source, sizes
from flashsom.sources.matrices import unmasked
from flashsom.system.memory import require_memory
from flashsom.training import fill_values
from flashsom.training.sample_weights import row_count
from flashsom.training.settings import Settings

MOST_AUTOMATIC_UNITS = 10_000
# Data in chunks is represented by at most this many rows, or by as many as the map has units.
SAMPLE_ROWS = 100_000


def fresh_start(source: Source, plain: _core.Summary, settings: Settings, seed: int) -> Codebooks:
    space, summary = fresh_space(source, plain, settings)
    if not isinstance(settings.init, str):
        weights = checked_map(settings.init, "init", space.factors > 0)
        return _given_start(weights, space, settings, "init")
    device = source.device
    grid = None if settings.shape is None else settings.grid(settings.shape)
    units = MOST_AUTOMATIC_UNITS if grid is None else grid.units
    chunk = source.chunk(0) if source.is_whole else _sample(source, space, summary, units, seed)
    rows = chunk.rows(device, space)
    if grid is None:
        spreads = device.main_spreads(rows, summary)
        count = row_count(summary.total_weight, source.weights)
        grid = settings.grid(automatic_shape(count, spreads, settings))
    require_map_memory(grid, source.schema.features)
    weights = device.initial_map(rows, summary, grid, settings.init, seed, settings.n_trials)
    return Codebooks(grid, space, _staggered(weights))


def warm_start(
    earlier: FittedMap, source: Source, plain: _core.Summary, settings: Settings
) -> Codebooks:
    factors, weights = earlier.space.factors, earlier.weights
    fill_values.check_new_rows(source, plain, earlier)
    if (new := (factors == 0) & (plain.weight > 0)).any():
        # A column that is observed for the first time joins in, from its mean.
        fresh, summary = fresh_space(source, plain, settings)
        factors, weights = (
            np.where(new, fresh.factors, factors),
            np.where(new, summary.mean, weights),
        )
    space = spaces.training_space(settings.metric, factors, plain)
    return _given_start(weights, space, settings, "the map that training goes on from")


def next_start(earlier: FittedMap, source: Source, settings: Settings) -> Codebooks:
    """For a later piece of a stream, which costs a pass only while some column is unobserved."""
    unseen = earlier.space.factors == 0
    if unseen.any() and (plain := spaces.column_statistics(source)).weight[unseen].any():
        return warm_start(earlier, source, plain, settings)
    return earlier.codebooks


def automatic_shape(
    count: float, spreads: tuple[float, float], settings: Settings
) -> tuple[int, int]:
    """About 5·√n units, with sides in the ratio of the two main spreads, up to 3:1."""
    units = min(MOST_AUTOMATIC_UNITS, 5 * math.sqrt(count))
    first, second = spreads
    ratio = 1 if first == 0 else 3 if first >= 3 * second else first / second
    step = 2 if (settings.lattice, settings.boundary) == ("hexagonal", "torus") else 1
    rows = step * max(1, round(math.sqrt(units / ratio) / step))
    return rows, max(1, min(round(units / rows), 3 * rows, MOST_AUTOMATIC_UNITS // rows))


def checked_map(weights: Any, name: str, live: NDArray[np.bool_] | None = None) -> NDArray[Any]:
    """A copy of given weights. Without `live`, a feature that is NaN throughout is left out."""
    given = unmasked(weights)
    if given.ndim < 3 or given.size == 0 or given.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be an array of numbers, (rows, cols, features), but has shape "
            f"{given.shape} and dtype {given.dtype}."
        )
    single = given.dtype.kind == "f" and given.dtype.itemsize == 4
    values = given.astype(np.float32 if single else np.float64, order="C")
    values = values.reshape(*given.shape[:2], -1)
    if live is None:
        live = ~np.isnan(values).all(axis=(0, 1))
    elif values.shape[2] != len(live):
        raise ValueError(f"{name} has {values.shape[2]} features, but X has {len(live)}.")
    wrong = live & ~np.isfinite(values).all(axis=(0, 1))
    if wrong.any():
        raise ValueError(f"{name} contains NaN or infinity in feature {wrong.argmax()}.")
    values[..., ~live] = np.nan
    return values


def require_map_memory(grid: _core.Grid, features: int) -> None:
    # The old and new weights, the sums, the smoothing's intermediate and the packed codebook.
    size = grid.units * (features * 40 + 64)
    purpose = f"Training a {grid.shape[0]}×{grid.shape[1]} map of {features:,} features"
    require_memory(size, purpose, "Use a smaller shape.")


def fresh_space(
    source: Source,
    plain: _core.Summary,
    settings: Settings,
    found: fill_values.ColumnStatistics | None = None,
) -> tuple[_core.Space, _core.Summary]:
    """The space, and the summary of the rows as prepared in it."""
    found = found or fill_values.find(source, plain, mild=isinstance(settings.scale, str))
    # A fill value would set its column's scale, and so hide all the column's other cells.
    factors = spaces.scale_factors(spaces.by_feature(settings.scale, source.schema), found)
    fill_values.refuse_unbearable(source, found, settings.metric, factors)
    space = spaces.training_space(settings.metric, factors, plain)
    if settings.metric not in ANGULAR:
        return space, plain
    summary = spaces.summarize(source, space)
    if np.any(factors[summary.weight == 0]):
        # These columns are observed only in rows that have no direction.
        space = spaces.training_space(settings.metric, factors * (summary.weight > 0), plain)
        summary = spaces.summarize(source, space)
    return space, summary


def _staggered(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The map, with its lines moved apart along themselves if they all coincide.

    Data on a line starts so. Twin units stay twins in batch training, until the rounding of a sum,
    which depends on the chunks and the device, chooses between them.
    """
    lines = weights.swapaxes(0, 1) if weights.shape[0] > weights.shape[1] else weights
    count = len(lines)
    if count > 1 and all(np.array_equal(lines[0], line, equal_nan=True) for line in lines[1:]):
        shifts = (np.arange(count) + 0.5) / count - 0.5
        lines += shifts[:, None, None] * (lines[0, 1] - lines[0, 0])
    return weights


def _sample(
    source: Source, space: _core.Space, summary: _core.Summary, units: int, seed: int
) -> Chunk:
    count = max(units, min(SAMPLE_ROWS, 2 * sizes.CHUNK_BYTES // (8 * source.schema.features)))
    among = None
    # Where most rows take no part, a blind sample may hold too few that do.
    if 2 * summary.total_weight < (len(source) if source.weights is None else source.weights.sum()):
        among = np.asarray(source.collect(partial(spaces.takes_part, space), (), bool))
    return source.sample(count, seed, among)


def _given_start(
    weights: NDArray[Any], space: _core.Space, settings: Settings, name: str
) -> Codebooks:
    grid = settings.grid_of(weights, name)
    require_map_memory(grid, weights.shape[2])
    return Codebooks(grid, space, weights)
