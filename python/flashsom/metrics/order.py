"""How well nearness on the map agrees with nearness in the data."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from flashsom import _core
from flashsom.analysis.pairwise import between_rows
from flashsom.analysis.unit_graph import adjacency, lattice_links
from flashsom.fitted_map import FittedMap
from flashsom.help_text import documented
from flashsom.metrics.sampling import blocks, map_and_rows, mean_of, sample, sample_count, sample_of
from flashsom.sources import Chunk
from flashsom.system.devices import open_devices
from flashsom.wrapper import map_of

# Units that coincide count as this share of the largest distance apart, since log 0 is no use.
_LEAST_APART = 1e-7


@documented
def topographic_error(som: Any, X: Any, y: Any = None) -> float:
    """Measure the share of rows whose two nearest units are not neighbours on the grid.

    Parameters
    ----------
    $fitted
    $X
    $ignored

    Returns
    -------
    float
        From 0 to 1. The lower it is, the better the map's order.
    """
    return map_of(som).topographic_error(X)


@documented
def kaski_lagus_error(som: Any, X: Any, y: Any = None, *, sample_size: int | None = 400) -> float:
    """Measure closeness and order together, as Kaski and Lagus do.

    The error is the mean length of the path from a row to its best-matching unit, and on to its
    second-best unit. That path is the shortest through neighbouring units, measured in the data, so
    it is long where the map is folded.

    Parameters
    ----------
    $fitted
    $X
    $ignored
    sample_size : int or None, default=400
        The most units from which paths are searched. `None` searches from all. The other units'
        paths are estimated from their length on the grid, unless they end at a neighbour.

    Returns
    -------
    float
        Lower is better.
    """
    fitted, source = map_and_rows(som, X)
    grid = fitted.grid
    sample_count(sample_size, grid.units)
    length, pairs = 0.0, sparse.csr_array((grid.units, grid.units))
    for to_winners, more_pairs in source.map(partial(_best_pairs, fitted)):
        length, pairs = length + to_winners, pairs + more_pairs
    best, second, rows = sparse.find(pairs)
    near = (best == second) | grid.are_neighbors(best, second)
    length += rows[near] @ fitted.unit_distances(best[near], second[near])
    if not near.all():
        length += _detours(fitted, best[~near], second[~near], rows[~near], sample_size)
    return mean_of(length, rows.sum())


@documented
def topographic_product(
    som: Any, X: Any = None, y: Any = None, *, sample_size: int | None = 400
) -> float:
    """Compare each unit's neighbours on the grid and in the data, as Bauer and Pawelzik do.

    A tie in one space is broken by the other, so a perfect lattice has 0.

    Parameters
    ----------
    $fitted
    X, y : ignored
        Only the weights are needed.
    sample_size : int or None, default=400
        The most units to average over, each compared with all the others. `None` uses all.

    Returns
    -------
    float
        The best is 0. Below 0 the data has more dimensions than the map, and above 0 fewer.
    """
    som = map_of(som)
    fitted, device = som.map_, open_devices(som.device, som.n_jobs)[0]
    units = fitted.grid.units
    centers = sample_of(units, sample_size)
    if units == 1:
        return 0.0
    parts = (_products(fitted, device, centers[block]) for block in blocks(len(centers), units))
    return float(sum(parts) / len(centers))


@documented
def trustworthiness(
    som: Any, X: Any, y: Any = None, *, n_neighbors: int = 5, sample_size: int | None = 1000
) -> float:
    """Measure whether rows that are near on the map are near in the data, as Venna and Kaski do.

    Rows that tie on the map share the last places among the neighbours equally, so their order does
    not matter. A row with missing cells is compared with the other row as `SOM.impute` fills it.

    Parameters
    ----------
    $fitted
    $X
    $ignored
    n_neighbors : int, default=5
        How many of each row's nearest rows on the map are judged. It must be below half the rows.
    sample_size : int or None, default=1000
        The most rows to use. `None` uses all. Neighbours are sought within the sample, so compare
        only results from samples of equal size.

    Returns
    -------
    float
        From 0 to 1. The best is 1.
    """
    fitted, source = map_and_rows(som, X)
    distances, units = between_rows(fitted, source.device, sample(source, sample_size))
    count, k = len(units), n_neighbors
    if not (isinstance(k, Integral) and 1 <= k < count / 2):
        raise ValueError(
            f"n_neighbors must be a whole number of at least 1, and below half of the {count} rows "
            f"that take part, but got {k!r}."
        )
    np.fill_diagonal(distances, -1)
    used, places = np.unique(units, return_inverse=True)
    apart = fitted.grid.distance(used[:, None], used)[places][:, places]
    np.fill_diagonal(apart, np.inf)
    edge = np.partition(apart, k - 1)[:, k - 1]
    row, near = np.nonzero(apart <= edge[:, None])
    tied = apart[row, near] == edge[row]
    share = np.where(tied, ((k - np.bincount(row, ~tied)) / np.bincount(row, tied))[row], 1)
    # A row is its own rank 0. Rows that tie in the data take the best of their ranks.
    own = np.split(distances[row, near], np.bincount(row).cumsum()[:-1])
    ranks = np.concatenate(list(map(np.ndarray.searchsorted, np.sort(distances), own)))
    penalty = np.sum(share * (ranks - k).clip(0))
    return float(1 - 2 * penalty / (count * k * (2 * count - 3 * k - 1)))


def _best_pairs(fitted: FittedMap, device: _core.Device, chunk: Chunk) -> tuple[float, Any]:
    """The sum of distances to the winners, and the count of rows by best and second-best unit."""
    distances, units = fitted.chunk_winners(min(2, fitted.grid.units), device, chunk)
    pairs = units.T[[0, -1]].compress(units[:, 0] >= 0, axis=1)
    return np.nansum(distances[:, 0]), adjacency(pairs, fitted.grid.units)


def _detours(
    fitted: FittedMap,
    best: NDArray[Any],
    second: NDArray[Any],
    rows: NDArray[np.float64],
    sample_size: int | None,
) -> float:
    """Σ rows · the shortest way from `best` to `second`."""
    grid, links = fitted.grid, lattice_links(fitted.grid)
    links = np.hstack([links, links[::-1]])
    graph = adjacency(links, grid.units, fitted.unit_distances(*links))
    starts = np.unique(best)
    starts = starts[sample_of(len(starts), sample_size)]
    ways = np.full(len(best), np.nan)
    for block in blocks(len(starts), grid.units):
        table, own = dijkstra(graph, indices=starts[block]), np.isin(best, starts[block])
        ways[own] = table[starts[block].searchsorted(best[own]), second[own]]
    on_map, known = rows * grid.distance(best, second), ~np.isnan(ways)
    return float(rows[known] @ ways[known] * on_map.sum() / on_map[known].sum())


def _products(fitted: FittedMap, device: _core.Device, centers: NDArray[np.int64]) -> float:
    """Σ over the centres of the mean over k of log(Π Q1·Q2) / 2k, the product over l ≤ k.

    Q1 and Q2 are the distances to the l-th neighbour on the map over those to the l-th neighbour
    in the data, measured in the data and on the map.
    """
    units = np.arange(fitted.grid.units)
    in_data = fitted.chunk_distances(device, Chunk(fitted.flat_weights[centers]))
    # A unit without a direction is at 1 from all.
    in_data = np.nan_to_num(in_data.reshape(len(centers), -1), nan=1)
    in_data = in_data.clip(_LEAST_APART * (in_data.max() or 1))
    on_map = fitted.grid.distance(centers[:, None], units)
    others = on_map > 0
    in_data, on_map = (table[others].reshape(len(centers), -1) for table in (in_data, on_map))
    # Complex numbers sort by their real part and then by the other. So a tie in one space goes by
    # the other space, and a map that is its data has a product of exactly 0.
    by_map, by_data = np.sort(on_map + 1j * in_data), np.sort(in_data + 1j * on_map)
    logs = np.log(by_map.imag / by_data.real * (by_map.real / by_data.imag))
    return float((logs.cumsum(axis=1) / (2 * units[1:])).mean(axis=1).sum())
