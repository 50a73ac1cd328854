"""The units that win rows, which are what every method clusters."""

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.analysis.unit_graph import Links, adjacency, lattice_links, links_to, nearest_members
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk


class OccupiedUnits:
    """Empty units lie between clusters, where they would form false ones or bridge true ones.

    Links and results count the occupied units among themselves, from 0.

    Attributes:
        units: the occupied units' numbers on the map.
        hits: the rows that each wins.
        nearest: for every unit of the map, the occupied unit that is nearest in the data.
    """

    def __init__(self, fitted: FittedMap, device: _core.Device) -> None:
        hits = np.asarray(fitted.hits)
        self.map, self.device = fitted, device
        self.units = np.flatnonzero(hits)
        self.hits = hits[self.units]
        self.nearest = nearest_members(fitted, device, self.units, 1)[:, 0]
        self.nearest[self.units] = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.units)

    def links(self, nearest: int = 0) -> Links:
        """A connected graph: neighbours on the map, across empty units, and nearest in the data."""
        links = self.nearest[lattice_links(self.map.grid)]
        if nearest:
            near = nearest_members(self.map, self.device, self.units, nearest + 1)
            links = np.hstack([links, links_to(near[self.units])])
        links = np.sort(links[:, links[0] != links[1]], axis=0)
        return np.array(adjacency(links, len(self)).nonzero())

    def scaled(self, weights: NDArray[np.floating] | None = None) -> NDArray[np.float64]:
        """The occupied units' weights, or others in their place, as distances see them."""
        weights = self.map.flat_weights[self.units] if weights is None else weights
        rows = Chunk(weights).rows(self.device, self.map.space)
        prepared = self.device.gather(rows, np.arange(len(self)))
        return np.nan_to_num(prepared * self.map.space.factors)

    def points(self, weights: NDArray[np.floating] | None = None) -> NDArray[np.float64]:
        """`scaled`, centred and of size 1, in no more columns than there are points."""
        points = self.scaled(weights)
        # One far unit would move the mean so far that the others lost their digits.
        points -= np.median(points, axis=0)
        points /= np.abs(points).max() or 1
        if points.shape[1] > len(self):
            spreads, axes = np.linalg.eigh(points @ points.T)
            points = axes * np.sqrt(spreads.clip(0))
        return points
