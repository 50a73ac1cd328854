"""Wedges in the cells, and pies of labels."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.colors import SEQUENTIAL, Categories, measurements
from flashsom.plot.drawing.geometry import Floats, wedge_outlines
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.drawing.text import format_range, name_of
from flashsom.plot.help_text import documented
from flashsom.plot.unit_values import Clusters, borders_of, counts_by_label
from flashsom.som import SOM
from flashsom.wrapper import map_of

RADIUS = 0.46


def draw_wedges(
    panel: MapPanel, units: NDArray[Any], turns: Floats, radii: Floats, colors: NDArray[Any]
) -> None:
    """Draw wedges between the two `turns` of each, counted clockwise from the top."""
    outlines = wedge_outlines(turns, radii, int(np.clip(panel.cell_points, 8, 48)))
    centers = panel.geometry.grid.positions().reshape(-1, 1, 2)[units]
    shapes = panel.geometry.repeat(centers + outlines)
    # The collection repeats its colours, which suits the copies of a tiled map.
    panel.add(PolyCollection(shapes, facecolors=colors, linewidths=0))  # type: ignore[arg-type]


def _quintiles(values: Floats) -> Categories:
    finite = np.isfinite(values)
    edges = np.unique(np.quantile(values[finite], np.linspace(0, 1, 6)))
    names = [format_range(low, high) for low, high in pairwise(edges)]
    colors = [to_hex(color) for color in colormaps[SEQUENTIAL](np.linspace(0, 1, len(names)))]
    return Categories(np.where(finite, np.digitize(values, edges[1:-1]), -1), names, colors)


def pie_slices(som: SOM, winners: NDArray[Any], y: Any) -> tuple[Categories, NDArray[Any], Floats]:
    """Each slice's label, its unit, and the turns at which it begins and ends."""
    values = measurements(y, len(winners))
    categories = Categories.of(y, len(winners)).lumped() if values is None else _quintiles(values)
    categories = categories.with_unlabelled()
    units, codes, counts = counts_by_label(som, winners, categories)
    totals = np.bincount(units, counts)
    ends = np.cumsum(counts) - (np.cumsum(totals) - totals)[units]
    turns = np.column_stack([ends - counts, ends]) / totals[units, None]
    return replace(categories, codes=codes), units, turns


@documented
def pies(
    som: SOM,
    X: Any,
    y: Any,
    *,
    sized: bool = True,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw a pie of the labels of each unit's rows.

    Parameters
    ----------
    $som
    $X
    y : array-like of shape (n_samples,) or str
        A class or a measurement for each row, or the name of an annotation or a column.
        A measurement is cut into five ranges that hold about as many rows each.
    sized : bool
        Whether a pie's area grows with its count of rows.
    $ax
    $borders
    $tile

    Returns
    -------
    Axes
    """
    som = map_of(som)
    X, y = labelled(som, X, y)
    winners = np.asarray(som.predict(X))
    key, units, turns = pie_slices(som, winners, y)
    totals = np.bincount(winners + 1)[1:]
    # The floor keeps the pie of a single row visible.
    area = 0.1 + 0.9 * totals[units] / totals.max(initial=1) if sized else np.ones(len(units))
    panel = MapPanel(som, ax, borders_of(som, borders, X), tile, detailed=True)
    panel.backdrop()
    draw_wedges(panel, units, turns, RADIUS * np.sqrt(area), key.rgba())
    panel.category_legend(key, name_of(y))
    return panel.ax
