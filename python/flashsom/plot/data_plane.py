"""A plane in the space of the data, in which units and rows are drawn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from flashsom.analysis.unit_graph import lattice_links
from flashsom.plot.drawing.colors import INK, PALETTE
from flashsom.plot.drawing.dots import draw_dots, drawing_order
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.map_panel import MOST_VECTORS
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL
from flashsom.plot.features import Features, choose_features, weight_title
from flashsom.plot.layouts import least_stress, placed_among
from flashsom.som import SOM
from flashsom.som_access import source_for

_MOST_VALUES = 5_000_000
# Sammon's mapping is made for this many units, and the others are placed among them.
_MOST_LANDMARKS = 600


class Plane:
    """Two features, or the two main axes of `weights` if there are more.

    A single feature is drawn against each unit's place on the map.
    """

    def __init__(
        self, som: SOM, features: Features | None, weights: NDArray[Any], projected: bool = False
    ) -> None:
        # Distances on the map come from all the features that take part, mirrored levels too.
        every = np.flatnonzero(som.map_.space.factors).tolist()
        self.som, self.columns = som, every if features is None else choose_features(som, features)
        self.projected = projected or len(self.columns) > 2
        # How far each unit, with its rows, is moved from its place in the plane.
        self._shifts = np.zeros((som.map_.grid.units, 2))
        if self.projected:
            self._mean = weights[:, self.columns].mean(axis=0, dtype=float)
            spread = self._scaled(weights)
            # A map of one unit has no axes of its own, and zeros give it some.
            spread = np.vstack([spread / (np.abs(spread).max() or 1), np.zeros(len(self.columns))])
            axes = randomized_svd(spread, 2, random_state=0)[2]
            self._axes = np.pad(axes, [(0, 2 - len(axes)), (0, 0)]).T
            self.titles = ["principal axis 1", "principal axis 2"]
            return
        self.titles = [weight_title(som, column) for column in self.columns]
        if len(self.columns) == 1:
            grid = som.map_.grid
            self._shifts[:, 1] = grid.positions()[..., int(grid.shape[0] > grid.shape[1])].ravel()
            self.titles.append("position on the map")

    def _scaled(self, rows: NDArray[Any]) -> Floats:
        """A missing cell is at the weights' mean."""
        factors = self.som.map_.space.factors[self.columns]
        return np.asarray(np.nan_to_num((rows[:, self.columns] - self._mean) * factors))

    def place(self, rows: NDArray[Any], units: Any = slice(None)) -> Floats:
        """Where rows with these winners lie. By default they are the weights of all units."""
        flat = self._scaled(rows) @ self._axes if self.projected else rows[:, self.columns]
        return np.asarray(np.pad(flat, [(0, 0), (0, 2 - flat.shape[1])]) + self._shifts[units])

    def bend_to_sammon(self, weights: NDArray[Any]) -> None:
        points, start = self._scaled(weights), self.place(weights)
        marks = drawing_order(len(points), _MOST_LANDMARKS)
        distances = euclidean_distances(points, points[marks])
        distances[marks, np.arange(len(marks))] = 0
        # Units that the plane puts in one place could not tell which way to part.
        nudged = start + np.random.default_rng(0).normal(0, 1e-6 * distances.max(), start.shape)
        fixed = least_stress(nudged[marks], distances[marks], 1)
        nudged += (fixed - nudged[marks])[distances.argmin(axis=1)]
        if len(marks) < len(points):
            nudged = placed_among(nudged, fixed, distances)
        nudged[marks] = fixed
        # Any turn of it is as good, and the one most like the map is easiest to read.
        upright = self.som.positions_.reshape(-1, 2) * (1, -1)
        turn = orthogonal_procrustes(nudged - nudged.mean(axis=0), upright)[0]
        self._axes = self._axes @ turn
        self._shifts, self.titles = (nudged - start) @ turn, ["Sammon axis 1", "Sammon axis 2"]

    def sample(self, X: Any, most: int) -> tuple[Floats, NDArray[np.int64], int]:
        """The places of some rows, their numbers, and the count of all rows."""
        fitted, source = self.som.map_, source_for(self.som, X)
        rows = drawing_order(len(source), min(most, 1 + _MOST_VALUES // fitted.weights.shape[2]))
        chunk = source.take(np.sort(rows))
        order = rows.argsort().argsort()
        # Rows as training sees them: under an angular metric they are directions, like weights.
        values = source.device.gather(chunk.rows(source.device, fitted.space), order)
        units = fitted.chunk_units(source.device, chunk)[order]
        points = np.where(units[:, None] >= 0, self.place(values, units), np.nan)
        return points, rows, len(source)


class Net:
    """The units at their places in a plane, joined as on the map."""

    def __init__(self, panel: Panel, plane: Plane, nodes: Floats) -> None:
        grid, ax = plane.som.map_.grid, panel.ax
        links = lattice_links(grid).T
        self._links = links[grid.distance(*links.T) <= 1]
        fine = float(np.clip(panel.inches[0] * 3.5 / np.sqrt(grid.units), 0.15, 1))
        many = len(self._links) > MOST_VECTORS
        self._lines = LineCollection(
            list(nodes[self._links]), colors=INK, linewidths=0.8 * fine, zorder=2, rasterized=many
        )
        ax.add_collection(self._lines)
        (self._dots,) = ax.plot(*nodes.T, "o", color=INK, ms=3 * fine, mew=0, rasterized=many)
        if plane.projected:
            ax.set_aspect("equal", adjustable="datalim")
        ax.set_xlabel(plane.titles[0], fontsize=FONT_SIZE, **LITERAL)
        ax.set_ylabel(plane.titles[1], fontsize=FONT_SIZE, **LITERAL)
        ax.tick_params(labelsize=FONT_SIZE - 1)
        ax.spines[["top", "right"]].set_visible(False)

    def move(self, nodes: Floats) -> None:
        self._lines.set_segments(list(nodes[self._links]))
        self._dots.set_data(*nodes.T)


def panel_with_rows(ax: Axes | None, sample: tuple[Floats, Any, int] | None, y: Any) -> Panel:
    panel = Panel(ax, 4.4, 4.0)
    if sample is not None:
        points, rows, count = sample
        draw_dots(panel, points, rows, y, count, PALETTE[4])
    return panel
