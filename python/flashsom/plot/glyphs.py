"""Plots that draw a small chart in each cell."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import NDArray

from flashsom.plot.colors import PALETTE, Categories
from flashsom.plot.keys import name_of
from flashsom.plot.layout import Floats
from flashsom.plot.sheet import Sheet
from flashsom.plot.subjects import (
    Clusters,
    Features,
    choose_features,
    counts_by_label,
    feature_names,
)
from flashsom.som import SOM
from flashsom.wrapper import map_of

_RADIUS = 0.46
_MOST_WEDGES = 10
_MOST_LINE_POINTS = 500_000


def _draw_wedges(
    sheet: Sheet, units: NDArray[Any], turns: Floats, radii: Floats, colors: NDArray[Any]
) -> None:
    """Draw wedges between the two `turns` of each, counted clockwise from the top."""
    arc_points = int(np.clip(sheet.cell_points, 8, 48))
    angles = 2 * np.pi * np.linspace(turns[:, 0], turns[:, 1], arc_points, axis=1)
    arcs = radii[:, None, None] * np.stack([np.sin(angles), -np.cos(angles)], axis=-1)
    centers = sheet.layout.grid.positions().reshape(-1, 1, 2)[units]
    shapes = sheet.layout.repeat(np.concatenate([centers, centers + arcs], axis=1))
    # The collection repeats its colours, which suits the copies of a tiled map.
    sheet.add(PolyCollection(shapes, facecolors=colors, linewidths=0))  # type: ignore[arg-type]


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
    """Draw a pie of the labels of each unit's rows. If `sized`, its area grows with their count."""
    som = map_of(som)
    X, y = som._labelled(X, y)
    winners = np.asarray(som.predict(X))
    categories = Categories.of(y, len(winners)).lumped()
    units, codes, counts = counts_by_label(som, winners, categories)
    totals = np.bincount(units, counts)
    ends = np.cumsum(counts) - (np.cumsum(totals) - totals)[units]
    turns = np.column_stack([ends - counts, ends]) / totals[units, None]
    # The floor keeps the pie of a single row visible.
    area = 0.1 + 0.9 * totals[units] / totals.max(initial=1) if sized else np.ones(len(units))
    sheet = Sheet(som, ax, borders, tile, detailed=True)
    sheet.backdrop()
    _draw_wedges(
        sheet, units, turns, _RADIUS * np.sqrt(area), replace(categories, codes=codes).rgba()
    )
    sheet.category_legend(categories, name_of(y))
    return sheet.ax


def _to_unit_range(values: Floats, axis: int | None) -> Floats:
    """Values from 0 to 1 along an axis, and one half where they are all the same."""
    low, high = np.fmin.reduce(values, axis), np.fmax.reduce(values, axis)
    scaled: Floats = (values - low + (high == low) / 2) / np.where(high == low, 1, high - low)
    return scaled


def codes(
    som: SOM,
    features: Features | None = None,
    *,
    kind: str | None = None,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw each unit's weights in its cell.

    `"wedges"`, the default up to 10 features, gives each feature a wedge whose radius spans that
    feature's range on the map. `"lines"` draws a profile, on one vertical scale for all features
    unless the map has a `scale`.
    """
    som = map_of(som)
    columns = choose_features(som, features)
    count = len(columns)
    kind = kind or ("wedges" if count <= _MOST_WEDGES else "lines")
    if kind not in ("wedges", "lines"):
        raise ValueError(f"kind must be 'wedges' or 'lines', not {kind!r}.")
    if kind == "wedges" and count > len(PALETTE):
        raise ValueError(
            f"Wedges tell at most {len(PALETTE)} features apart, not {count}. "
            "Choose some with features=, or use kind='lines'."
        )
    weights = som.map_.flat_weights[:, columns].astype(float)
    sheet = Sheet(som, ax, borders, tile, detailed=True)
    sheet.backdrop()
    if kind == "wedges":
        names = feature_names(som)
        units, slots = np.indices(weights.shape).reshape(2, -1)
        key = Categories.named(slots, [names[column] for column in columns])
        radii = _RADIUS * (0.15 + 0.85 * _to_unit_range(weights, 0).ravel())
        _draw_wedges(sheet, units, np.column_stack([slots, slots + 1]) / count, radii, key.rgba())
        sheet.category_legend(key, None)
        return sheet.ax
    one_scale = np.ptp(som.map_.space.factors[columns]) == 0
    heights = _to_unit_range(weights, None if one_scale else 0)
    # Cells too small to show every feature show the means of runs of them.
    points = min(count, max(8, _MOST_LINE_POINTS // sheet.layout.units.size))
    starts = np.arange(points) * count // points
    heights = np.add.reduceat(heights, starts, axis=1) / np.diff(starts, append=count)
    x, y = np.broadcast_arrays(np.linspace(-0.38, 0.38, max(points, 2)), 0.6 * (0.5 - heights))
    lines = sheet.layout.centers[:, None] + sheet.layout.per_cell(np.stack([x, y], axis=-1))
    width = float(np.clip(sheet.cell_points / 35, 0.2, 1.2))
    sheet.add(LineCollection(list(lines), colors=PALETTE[0], linewidths=width))
    return sheet.ax
