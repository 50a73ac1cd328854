"""The minimum spanning tree of a map's units, and where its nodes are drawn."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from flashsom.analysis.unit_graph import Links, adjacency
from flashsom.fitted_map import FittedMap
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.layouts import least_stress, lying, parted, spread_tree

# Each step of the finer layout takes the square of this.
_MOST_REFINED = 1_300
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
    places = spread_tree(order, parents, depths - depths[np.maximum(parents, 0)])
    if count <= _MOST_REFINED:
        paths, step = dijkstra(graph), np.median(drawn)
        places = least_stress(places, np.minimum(paths, step * (paths / step) ** _CURL), 2)
    return lying(parted(places, radii))
