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

from flashsom.analysis.unit_graph import Links, adjacency
from flashsom.clustering.occupied import OccupiedUnits

# A unit is also linked to this many nearest ones, which joins a cluster that the map has torn.
_NEAREST = 4


def watershed_tree(occupied: OccupiedUnits) -> Links:
    """The passes, those worth most first."""
    links = occupied.links(_NEAREST)
    heights = occupied.map.unit_distances(*occupied.units[links])
    passes, heights = _passes(links, heights, len(occupied))
    return passes[:, np.argsort(_volumes(passes, heights, occupied.hits), kind="stable")[::-1]]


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
