"""The minimum spanning tree of a map's units, and where its nodes are drawn."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from flashsom.analysis.unit_graph import Links, adjacency
from flashsom.fitted_map import FittedMap
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.layouts import least_stress, lying, parted

Nodes = NDArray[np.intp]

# The nodes with the most others beyond them are laid out in full, at a cost of this squared.
_MOST_IN_TRUNK = 900
# Below 1, long chains curl, which leaves more of the page for the nodes.
_CURL = 0.85


def spanning_tree(fitted: FittedMap) -> tuple[Links, Floats]:
    """The links and their lengths in the map's metric, by Prim's method."""
    count = fitted.grid.units
    links, lengths = np.zeros((2, count - 1), np.intp), np.full(count - 1, np.inf)
    links[1], latest = np.arange(1, count), 0
    # The first `done` links are in the tree. Each other joins a unit to its nearest in the tree.
    for done in range(count - 1):
        rest = links[1, done:]
        distances = fitted.unit_distances(np.full(len(rest), latest), rest)
        nearer = done + np.flatnonzero(distances < lengths[done:])
        links[0, nearer], lengths[nearer] = latest, distances[nearer - done]
        pair = [done, done + int(lengths[done:].argmin())]
        links[:, pair], lengths[pair] = links[:, pair[::-1]], lengths[pair[::-1]]
        latest = int(links[1, done])
    return links, lengths


def tree_places(links: Links, lengths: Floats, radii: Floats) -> Floats:
    """Where discs of these radii, about 1 at most, lie. A longer link has a longer gap."""
    count = len(radii)
    if count == 1:
        return np.zeros((1, 2))
    usual = np.median(lengths) or 1
    drawn = radii[links].sum(axis=0) + 0.1 + 0.35 * np.fmin(lengths / usual, 3) ** 2
    graph = adjacency(links, count, drawn)
    graph = graph + graph.T
    # The middle of the longest path is the root.
    one_end = dijkstra(graph, indices=dijkstra(graph, indices=0).argmax())
    root = np.maximum(one_end, dijkstra(graph, indices=one_end.argmax())).argmin()
    order, parents = breadth_first_order(graph, root)
    depths = dijkstra(graph, indices=root)
    steps, sizes = depths - depths[np.maximum(parents, 0)], np.ones(count)
    for node in order[:0:-1]:
        sizes[parents[node]] += sizes[node]
    places = _spread(order, parents, steps, sizes)
    trunk = np.argsort(-sizes, kind="stable")[:_MOST_IN_TRUNK]
    paths, step = dijkstra(graph[trunk][:, trunk]), np.median(drawn)
    # A longer trunk leaves room for the twigs.
    wanted = np.minimum(paths, step * (paths / step) ** _CURL) * (count / len(trunk)) ** 0.45
    places[trunk] = least_stress(places[trunk], wanted, 2)
    _grow_twigs(places, order[~np.isin(order, trunk)], parents, steps)
    return lying(parted(places, radii))


def _spread(order: Nodes, parents: Nodes, steps: Floats, sizes: Floats) -> Floats:
    """A start without crossings: each branch has a share of the full angle by its size."""
    places, free = np.zeros((len(order), 2)), np.zeros(len(order))
    for node in order[1:]:
        parent = parents[node]
        angle = 2 * np.pi * (free[parent] + sizes[node] / 2) / len(order)
        free[node] = free[parent] + 0.5
        free[parent] += sizes[node]
        places[node] = places[parent] + steps[node] * np.array([np.cos(angle), np.sin(angle)])
    return places


def _grow_twigs(places: Floats, twigs: Nodes, parents: Nodes, steps: Floats) -> None:
    """Each twig leaves the trunk to one side, and then wanders on."""
    rng, known = np.random.default_rng(0), set(twigs.tolist())
    for node in twigs:
        parent = parents[node]
        x, y = places[parent] - places[max(0, parents[parent])]
        aside = 0 if parent in known else np.pi * (rng.integers(2) - 0.5)
        angle = np.arctan2(y, x) + aside + rng.normal(0, 0.4)
        places[node] = places[parent] + steps[node] * np.array([np.cos(angle), np.sin(angle)])
