"""How well the units stand for the rows."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core, spaces
from flashsom.analysis import tallies
from flashsom.analysis.labels import encode
from flashsom.analysis.pairwise import as_map
from flashsom.choices import ANGULAR
from flashsom.fitted_map import FittedMap
from flashsom.help_text import documented
from flashsom.metrics.sampling import blocks, map_and_rows, mean_of, sample, sample_count
from flashsom.som_access import (
    settings_of,
    split_labels,
)
from flashsom.sources import Chunk
from flashsom.wrapper import map_of


@documented
def quantization_error(som: Any, X: Any, y: Any = None) -> float:
    """Measure the mean distance from a row to its best-matching unit.

    Parameters
    ----------
    $fitted
    $X
    $ignored

    Returns
    -------
    float
        The lower it is, the closer the map is to the rows. It says nothing of the map's order.
    """
    return map_of(som).quantization_error(X)


@documented
def distortion(
    som: Any, X: Any, y: Any = None, *, sigma: float | None = None, sample_size: int | None = 4000
) -> float:
    """Measure closeness and order together, by the error that the neighbourhood weighs.

    The distortion is the mean over the rows of Σ h · d², summed over all units. d is the distance
    from the row to the unit, and h is the neighbourhood function around the row's best-matching
    unit. Under `"cosine"` and `"correlation"`, d = 1 − cos is a square already and stands for d².

    Parameters
    ----------
    $fitted
    $X
    $ignored
    sigma : float, optional
        The radius of h, by default the end of the map's schedule. The distortion grows with it, so
        give one value when you compare maps that differ in it.
    sample_size : int or None, default=4000
        The most rows to use. `None` uses all.

    Returns
    -------
    float
        Lower is better.
    """
    som = map_of(som)
    fitted, source = map_and_rows(som, X)
    if sigma is None:
        settings = settings_of(som)
        span = settings.span(len(som.history_["sigma"])) or 1
        sigma = settings.sigmas(fitted.grid, np.arange(math.ceil(span), dtype=float), span)[-1]
    if not 0 <= sigma < math.inf:
        raise ValueError(f"sigma must be finite and not negative, but got {sigma!r}.")
    job = partial(_distortion, fitted, som.neighborhood, sigma)
    if sample_count(sample_size, len(source)) == len(source):
        return mean_of(*source.reduce(job))
    return mean_of(*job(source.device, sample(source, sample_size)))


@documented
def explained_variance(som: Any, X: Any, y: Any = None) -> float:
    """Measure the share of the rows' variance that their best-matching units account for.

    It is 1 − Σ d(row, its unit)² / Σ d(row, mean row)², where d is the distance. Under `"cosine"`
    and `"correlation"`, d = 1 − cos is a square already and stands for d².

    Parameters
    ----------
    $fitted
    $X
    $ignored

    Returns
    -------
    float
        The best is 1.
    """
    fitted, source = map_and_rows(som, X)
    # A column that these rows never observe is compared nowhere, so any value serves.
    mean = as_map(fitted.space, np.nan_to_num(spaces.summarize(source, fitted.space).mean)[None])
    left, total = source.reduce(partial(_squared_errors, (fitted, mean)))
    return float(1 - left / total if total else left == 0)


@documented
def purity(som: Any, X: Any, y: Any = None) -> float:
    """Measure the share of the labelled rows that have their unit's commonest label.

    Parameters
    ----------
    $fitted
    $X
    y : array-like of shape (n_samples,) or str
        A label for each row, or the name of a column or an annotation of `X`. It is required. NaN
        and `None` mark unlabelled rows.

    Returns
    -------
    float
        The best is 1, where no unit mixes labels.
    """
    if y is None:
        raise ValueError("purity needs y, a label for each row.")
    X, y = split_labels(map_of(som), X, y)
    fitted, source = map_and_rows(som, X)
    codes, labels = encode(y, len(source))
    counts = tallies.cross_counts(source, fitted.chunk_units, fitted.grid.units, codes, len(labels))
    if not counts.any():
        raise ValueError("purity needs a row that takes part and has a label, but there is none.")
    return float(counts.max(axis=0).sum() / counts.sum())


def _squared(distances: NDArray[np.float64], space: _core.Space) -> NDArray[np.float64]:
    """1 - cos is a square already: half that of the distance between two directions."""
    return distances if space.metric in ANGULAR else np.square(distances, out=distances)


def _distortion(
    fitted: FittedMap, neighborhood: str, sigma: float, device: _core.Device, chunk: Chunk
) -> NDArray[np.float64]:
    """The sum over the rows that take part, and their number."""
    grid, winners = fitted.grid, fitted.chunk_units(device, chunk)
    # In order of their winners, the rows of a block share few rows of pulls.
    order = np.argsort(winners, kind="stable")[np.count_nonzero(winners < 0) :]
    total = 0.0
    for block in blocks(len(order), grid.units):
        rows = order[block]
        table = fitted.chunk_distances(device, Chunk(chunk.values[rows])).reshape(len(rows), -1)
        used, places = np.unique(winners[rows], return_inverse=True)
        pulls = grid.pull(used[:, None], np.arange(grid.units), neighborhood, sigma)
        total += np.einsum("ij,ij->", _squared(table, fitted.space), pulls[places])
    return np.array([total, len(order)])


def _squared_errors(
    maps: tuple[FittedMap, ...], device: _core.Device, chunk: Chunk
) -> NDArray[np.float64]:
    errors = (_squared(each.chunk_winners(1, device, chunk)[0], each.space) for each in maps)
    return np.array([np.nansum(error) for error in errors])
