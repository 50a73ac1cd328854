"""Clusters as the basins of a flooded U-matrix.

The landscape is the distance between neighbouring units. Water rises from its lowest points, and
lakes meet at passes. A pass is worth the volume of the smaller lake that it closes, with rows for
area, and the passes worth most become the borders. This is the hierarchical watershed by volume.
Unlike single linkage, it spends no cluster on an outlier.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree

from flashsom import _core
from flashsom.fitted_map import FittedMap
from flashsom.unit_graph import (
    Links,
    adjacency,
    components,
    lattice_links,
    links_to,
    nearest_members,
)

# A unit is also linked to this many nearest ones, which joins a cluster that the map has torn.
_NEAREST = 4
# Lakes with less than this share of the largest volume are puddles, and all count as that share.
_PUDDLE = 0.005


class Watershed:
    """Empty units would make a ridge a flight of low steps, so each joins the nearest with rows."""

    def __init__(self, fitted: FittedMap, device: _core.Device, mass: NDArray[np.float64]) -> None:
        occupied = np.flatnonzero(mass)
        self._nodes = len(occupied)
        nearest = nearest_members(fitted, device, occupied, _NEAREST + 1)
        self._node_of_unit = nearest[:, 0].copy()
        self._node_of_unit[occupied] = np.arange(self._nodes)
        links = np.hstack(
            [self._node_of_unit[lattice_links(fitted.grid)], links_to(nearest[occupied])]
        )
        links = np.array(adjacency(np.sort(links, axis=0), self._nodes).nonzero())
        passes, heights = _passes(links, fitted.unit_distances(*occupied[links]), self._nodes)
        volumes = _volumes(passes, heights, mass[occupied])
        order = np.argsort(volumes, kind="stable")[::-1]
        self._passes, self._volumes = passes[:, order], volumes[order]

    def cut(self, count: int) -> NDArray[np.int32]:
        """Each unit's basin."""
        if count > self._nodes:
            raise ValueError(
                f"A watershed has at most one cluster for each unit that wins rows: {self._nodes} "
                f"here, but n_clusters={count}."
            )
        return components(self._passes[:, count - 1 :], self._nodes)[self._node_of_unit]

    def natural_count(self, most: int) -> int:
        """The count after which the passes' worth falls by the largest factor."""
        if not self._volumes.any():
            return 1
        volumes = np.append(self._volumes, 0)[:most]
        return int(np.argmax(volumes[:-1] / volumes[1:].clip(_PUDDLE * volumes[0]))) + 2


def _passes(
    links: Links, heights: NDArray[np.float64], nodes: int
) -> tuple[Links, NDArray[np.float64]]:
    """The minimum spanning tree's links and heights, lowest first."""
    order = np.argsort(heights, kind="stable")
    # Ranks stand in for the heights, since SciPy reads a height of zero as no link.
    ranked = adjacency(links[:, order], nodes, np.arange(1.0, len(order) + 1))
    chosen = order[np.sort(minimum_spanning_tree(ranked).data).astype(np.intp) - 1]
    return links[:, chosen], heights[chosen]


def _volumes(
    passes: Links, heights: NDArray[np.float64], mass: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each pass, Σ rows · depth in the smaller of the two lakes that meet there.

    A unit's floor is its lowest pass.
    """
    lakes = DisjointSet(range(len(mass)))
    area = mass.tolist()
    floor: dict[int, float] = {}  # Σ rows · floor, for each lake
    volumes = []
    for ends, height in zip(passes.T.tolist(), heights.tolist(), strict=True):
        a, b = (lakes[end] for end in ends)
        floors = [floor.pop(lake, area[lake] * height) for lake in (a, b)]
        volumes.append(min(area[a] * height - floors[0], area[b] * height - floors[1]))
        lakes.merge(a, b)
        area[lakes[a]], floor[lakes[a]] = area[a] + area[b], sum(floors)
    return np.array(volumes)
