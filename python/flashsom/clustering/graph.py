"""The default method: clusters merge where many rows lie between them.

The affinity of two clusters, with n₁ and n₂ rows, is

    votes / ((n₁·n₂)^0.7 · D^m)

D is the root mean square distance between their units, and m is the data's dimension, so D^m is a
volume. In two dimensions the votes decide, and follow a cluster of any shape. In many, where every
unit borders on many others, the distance weighs more, and keeps a small, far population apart.

The constants were chosen on the tuning sets of `python -m benchmarks clusters`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from flashsom import _core
from flashsom.analysis.unit_graph import Links, adjacency
from flashsom.clustering.occupied import OccupiedUnits
from flashsom.clustering.votes import Votes
from flashsom.fitted_map import ClusterTree
from flashsom.sources.chunk import plain_space

# Votes grow with a border, not with a volume: at 1, large clusters would be cut through the middle.
_SIZE_POWER = 0.7
# Past 8, as among a few clusters that are all equally far apart, distance would drown the votes.
_DIMENSIONS = (2, 8)
# Neighbours on the map get this share of a mean unit's rows as votes, which joins what no row does.
_FAINT_VOTE = 1e-4
# So few rows may be a tail's stragglers. D² is divided by 1 + 5/n₁ + 5/n₂, to let them merge early.
_FEW_ROWS = 5
# A fall in the log of the affinity is compared with the mean of the next five, times this margin.
_NEXT_FALLS = 5
_MARGIN = 2
# A fall that stands out by this much is clear. A larger one is no clearer, so the finest one wins.
_CLEAR_FALL = 1.25
# A count above twice the root of the units also needs this share of the largest fall.
_SHARE_OF_LARGEST = 0.2
# The first fifth of the merges join single units, whose affinities vary by chance.
_MOST_CLUSTERS_PER_UNIT = 0.8
_FEW_CATEGORIES = 10
# A skewed column's tail falls away too. So a count that leaves this share of the rows in one
# cluster needs twice the clear fall, or gives way to a finer one, which keeps its small clusters.
NEARLY_ALL = 0.9


def cluster_tree(occupied: OccupiedUnits, cast: Votes) -> ClusterTree:
    neighbors = occupied.links()
    faint = np.full(neighbors.shape[1], _FAINT_VOTE * occupied.hits.mean())
    links, levels, sides = _merge(
        occupied.points(cast.centers),
        occupied.hits,
        np.hstack([cast.links, neighbors]),
        np.append(cast.weights, faint),
        np.clip(cast.dimension, *_DIMENSIONS),
    )
    count, clear = _clearest_count(levels, sides, occupied.hits.sum())
    # Repeated rows are categories if they are few, or have a dimension each, as one-hot rows do.
    few = len(occupied) <= max(_FEW_CATEGORIES, len(occupied.map.space.factors) + 1)
    if not clear and few and cast.rows_on_units and occupied.hits.mean() >= 2:
        count = len(occupied)
    return ClusterTree(links, count)


def _merge(
    means: NDArray[np.float64],
    sizes: NDArray[np.float64],
    links: Links,
    weights: NDArray[np.float64],
    dimension: float,
) -> tuple[Links, NDArray[np.float64], NDArray[np.float64]]:
    """Merge in rounds, each time all the pairs of clusters that are each other's best.

    Gives for each merge, the weakest first: a unit from each side, its level, and the rows of each
    side. The level is the log of the affinity, or that of a merge within it if lower.
    """
    space = plain_space(means.shape[1])
    means, sizes, members = means.copy(), sizes.copy(), np.arange(len(sizes))
    variances, levels = np.zeros(len(sizes)), np.full(len(sizes), np.inf)
    merges = [np.empty((5, 0))]
    while len(sizes) > 1:
        apart = links[0] != links[1]
        pairs = np.array([np.minimum(*links)[apart], np.maximum(*links)[apart]])
        graph = adjacency(pairs, len(sizes), weights[apart]).tocoo()
        a, b, weights = graph.row, graph.col, graph.data
        between = _core.unit_distances(space, means, a, b) ** 2
        squares = (between + variances[a] + variances[b]) / (
            1 + _FEW_ROWS / sizes[a] + _FEW_ROWS / sizes[b]
        )
        affinity = (
            np.log(weights)
            - _SIZE_POWER * (np.log(sizes[a]) + np.log(sizes[b]))
            - dimension / 2 * np.log(squares + np.finfo(float).tiny)
        )
        best = _mutually_best(a, b, affinity, len(sizes))

        # Cluster j goes into cluster i.
        i, j = a[best], b[best]
        levels[i] = np.minimum(affinity[best], np.minimum(levels[i], levels[j]))
        merges.append(np.array([members[i], members[j], levels[i], sizes[i], sizes[j]]))
        share = sizes[j] / (sizes[i] + sizes[j])
        variances[i] += share * (variances[j] - variances[i] + (1 - share) * between[best])
        means[i] += share[:, None] * (means[j] - means[i])
        sizes[i] += sizes[j]

        left = np.ones(len(sizes), bool)
        left[j] = False
        renumbered = np.cumsum(left) - 1
        renumbered[j] = renumbered[i]
        links = renumbered[[a, b]]
        means, sizes, members = means[left], sizes[left], members[left]
        variances, levels = variances[left], levels[left]
    # On a tie, a merge comes before those within it.
    table = np.hstack(merges)[:, ::-1]
    table = table[:, np.argsort(table[2], kind="stable")]
    return table[:2].astype(np.intp), table[2], table[3:]


def _mutually_best(
    a: NDArray[np.int32], b: NDArray[np.int32], affinity: NDArray[np.float64], nodes: int
) -> NDArray[np.intp]:
    """The links that are the best of both their ends. The first link wins a tie."""
    # Rounding keeps a tie from turning on the order in which votes were added.
    affinity, top = affinity.round(9), np.full(nodes, -np.inf)
    first = np.full(nodes, len(a))
    for ends in (a, b):
        np.maximum.at(top, ends, affinity)
    for ends in (a, b):
        best = np.flatnonzero(affinity == top[ends])
        np.minimum.at(first, ends[best], best)
    return np.flatnonzero(np.bincount(first) == 2)


def _clearest_count(
    levels: NDArray[np.float64], sides: NDArray[np.float64], rows: float
) -> tuple[int, bool]:
    """The count of clusters at which the affinity falls far, and falls little at finer counts.

    Falls are larger among the last merges whatever the data, so finer counts get slightly more
    weight. A cluster of a few stragglers adds none. Also gives whether that fall is clear.
    """
    falls, units = np.diff(levels), len(levels) + 1
    if not len(falls):
        return units, False
    following = sliding_window_view(np.append(falls[1:], np.zeros(_NEXT_FALLS)), _NEXT_FALLS)
    excess = falls - _MARGIN * following.mean(axis=1)
    sizeable = sides.min(axis=0)[:-1] >= _FEW_ROWS
    clearness = excess.clip(max=_CLEAR_FALL) * np.log(1 + np.cumsum(sizeable)) ** 0.15
    # Among the many fine merges, some fall stands out a little by chance.
    needed = max(_CLEAR_FALL, _SHARE_OF_LARGEST * excess.max(where=sizeable, initial=0))
    clearness[(excess < needed) & (np.arange(2, units) > 2 * np.sqrt(units))] = -np.inf
    largest = np.maximum.accumulate(sides.sum(axis=0)[::-1])[::-1][1:]
    lopsided = (largest > NEARLY_ALL * rows) & (excess < 2 * _CLEAR_FALL)
    clearness[lopsided] = -np.inf
    most = int(min(np.ceil(_MOST_CLUSTERS_PER_UNIT * units), rows / _FEW_ROWS))
    best = int(np.argmax(clearness[: max(1, most - 1)]))
    # The first merges have too few falls after them to stand out from.
    return best + 2, bool(excess[best] >= _CLEAR_FALL and best + _NEXT_FALLS < len(falls))
