"""Graphs whose nodes are units. Links are a (2, m) array of the nodes that they join."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from flashsom import _core
from flashsom.analysis.pairwise import as_map
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk

Links: TypeAlias = NDArray[np.intp]


def lattice_links(grid: _core.Grid) -> Links:
    """Each pair of neighbours, once."""
    neighbors = grid.neighbors()
    first, slot = np.nonzero(neighbors > np.arange(grid.units)[:, None])
    return np.array([first, neighbors[first, slot]])


def nearest_members(
    fitted: FittedMap, device: _core.Device, members: NDArray[np.intp], k: int
) -> NDArray[np.int64]:
    """(units, up to k): the places in `members` of the units nearest to each unit in the data."""
    weights = fitted.flat_weights
    among = as_map(fitted.space, weights[members])
    # A unit without a direction is equally far from all.
    return np.maximum(0, among.chunk_winners(min(k, len(members)), device, Chunk(weights))[1])


def links_to(nearest: NDArray[np.int64]) -> Links:
    """A link from each node to each node in its row of `nearest`."""
    return np.array([np.arange(len(nearest)).repeat(nearest.shape[1]), nearest.ravel()])


def adjacency(links: Links, nodes: int, lengths: NDArray[Any] | None = None) -> Any:
    values = np.ones(links.shape[1]) if lengths is None else lengths
    # Older SciPy graph routines take only 32-bit indices.
    return sparse.csr_array((values, tuple(links.astype(np.int32))), shape=(nodes, nodes))


def components(links: Links, nodes: int) -> NDArray[np.int32]:
    """A number for each node, the same for all that are linked."""
    labels: NDArray[np.int32] = connected_components(adjacency(links, nodes), directed=False)[1]
    return labels
