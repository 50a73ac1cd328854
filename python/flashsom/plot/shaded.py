"""Plots that shade each cell by a number."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.color_limits import color_limits
from flashsom.plot.drawing.colors import DISTANCES, EMPTY, SEQUENTIAL, Categories
from flashsom.plot.drawing.geometry import CellGeometry, FineCellGeometry
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.drawing.panel import new_figure
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, shorten
from flashsom.plot.features import (
    Features,
    choose_features,
    feature_names,
    left_out,
    weight_title,
    weight_transform,
)
from flashsom.plot.help_text import documented
from flashsom.plot.unit_values import Clusters, borders_of, counts_by_label, per_unit
from flashsom.som import SOM
from flashsom.wrapper import map_of

Panels = Axes | Sequence[Axes] | NDArray[Any]
_MOST_PANELS = 36
_LONGEST_TITLE = 28
_MOST_COUNTS = 120


class Shading(TypedDict, total=False):
    """How numbers become colours. `label` is the colour bar's."""

    cmap: str | Colormap
    vmin: float | None
    vmax: float | None
    log: bool
    colorbar: bool
    label: str | None


def shade(
    panel: MapPanel,
    values: NDArray[Any],
    *,
    cmap: str | Colormap = SEQUENTIAL,
    vmin: float | None = None,
    vmax: float | None = None,
    log: bool = False,
    colorbar: bool = True,
    label: str | None = None,
    shared: Sequence[Axes] = (),
) -> None:
    """Colour the cells by a value for each unit. Cells with no value are grey.

    Of panels that have a `shared` scale, the last draws the colour bar for all.
    """
    shown = np.ma.masked_invalid(values.astype(float))
    if log:
        shown = np.ma.masked_less_equal(shown, 0)
    cmap = colormaps.get_cmap(cmap).with_extremes(bad=EMPTY)
    limits = color_limits(shown.compressed(), cmap, vmin, vmax)
    cells = panel.cells(
        array=panel.geometry.per_cell(shown),
        cmap=cmap,
        norm=(LogNorm if log and shown.count() else Normalize)(*limits),
    )
    if colorbar and (not shared or panel.ax is shared[-1]):
        bar = panel.colorbar(cells, label, shared)
        if log:
            bar.formatter, bar.minorformatter = LogFormatter(), LogFormatter()
        else:
            whole = values.dtype.kind in "biu"
            bar.locator = MaxNLocator(
                4, steps=[1, 2, 5], integer=whole, min_n_ticks=1 if whole else 3
            )


def _panels(
    geometry: CellGeometry, titles: list[str], ax: Panels | None, ncols: int | None
) -> tuple[Figure | SubFigure, list[Axes]]:
    """A titled Axes for each of several pictures of one map."""
    count = len(titles)
    if ax is None:
        extent = geometry.extent
        wide = extent[0] > 2.5 * extent[1]
        width, height = extent / extent.max() * (3.2 if wide else 2.4 if count <= 6 else 1.7)
        width, height = (width + 0.3, height + 0.8) if wide else (width + 0.8, height + 0.4)
        width = max(width, 0.075 * min(max(map(len, titles)), _LONGEST_TITLE) + 0.2)
        if ncols is None:
            lines = max(1, round(np.sqrt(count * width / height / (1.6 if count > 3 else 2.4))))
            ncols = -(-count // lines)
        lines = -(-count // ncols)
        # Narrow maps that were pushed together would leave no room for their titles.
        figure = new_figure(ncols * width, lines * height, compress=extent[0] > 0.8 * extent[1])
        places = figure.add_gridspec(lines, ncols)
        axes = [figure.add_subplot(places[i]) for i in range(count)]
    else:
        axes = list(np.ravel(np.array(ax, dtype=object)))
        if len(axes) < count:
            raise ValueError(f"There are {count} panels to draw, but ax holds {len(axes)} Axes.")
    for own_ax, title in zip(axes, titles, strict=False):
        own_ax.set_title(shorten(title, _LONGEST_TITLE), fontsize=FONT_SIZE, pad=4, y=1, **LITERAL)
    return axes[0].figure, axes[:count]


@documented
def heatmap(
    som: SOM,
    values: ArrayLike,
    *,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
    **shading: Unpack[Shading],
) -> Axes:
    """Shade the map by a number for each unit.

    Parameters
    ----------
    $som
    values : array-like of shape (rows, cols)
        Such as a result of `som.aggregate`. NaN and masked cells are grey.
    $ax
    $borders
    $tile
    $shading

    Returns
    -------
    Axes
    """
    som = map_of(som)
    numbers = per_unit(som, values, "values")
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"values must be numbers, not {numbers.dtype}; plot.labels draws labels.")
    panel = MapPanel(som, ax, borders, tile)
    shade(panel, numbers, **shading)
    return panel.ax


@documented
def umatrix(
    som: SOM,
    *,
    full: bool = False,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
    **shading: Unpack[Shading],
) -> Axes:
    """Shade each unit by its mean distance to its neighbours: clusters are dark basins.

    Parameters
    ----------
    $som
    full : bool
        Whether to add a cell between each two units, with the distance between them.
    $ax
    $borders
    $tile
    $shading

    Returns
    -------
    Axes
    """
    som = map_of(som)
    panel = MapPanel(som, ax, borders, tile)
    if full:
        panel.geometry = FineCellGeometry(som.map_.grid, tile)
    label = "distance between neighbours" if full else "mean distance to neighbours"
    options: Shading = {"cmap": DISTANCES, "label": label, **shading}
    shade(panel, som.umatrix(full).ravel(), **options)
    return panel.ax


@documented
def components(
    som: SOM,
    features: Features | None = None,
    *,
    ax: Panels | None = None,
    ncols: int | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
    **shading: Unpack[Shading],
) -> Any:
    """Draw a panel for each feature, shaded by the units' weights.

    The values are in the data's units, unless the colour bar names a transform. Each level of a
    category has a panel, with its share of the rows. Of two levels, only the second has one unless
    `features` names the first.

    Parameters
    ----------
    $som
    $features
        By default all, or the 36 that vary most on the map.
    $panels
    $ncols
    $borders
    $tile
    $shading

    Returns
    -------
    Figure or Axes
        One name or number in place of a list gives the Axes of its one panel.
    """
    som = map_of(som)
    columns = choose_features(som, features, _MOST_PANELS)
    names, weights = feature_names(som), som.map_.flat_weights
    alone = isinstance(features, str | int | np.integer) and len(columns) == 1
    if alone and isinstance(ax, Axes | None):
        options: Shading = {"label": weight_title(som, columns[0]), **shading}
        return heatmap(som, weights[:, columns[0]], ax=ax, borders=borders, tile=tile, **options)
    borders = borders_of(som, borders)
    figure, axes = _panels(
        CellGeometry(som.map_.grid, tile), [names[i] for i in columns], ax, ncols
    )
    for own_ax, column in zip(axes, columns, strict=True):
        options = {"label": weight_transform(som, column), **shading}
        shade(MapPanel(som, own_ax, borders, tile), weights[:, column], **options)
    if ax is None and features is None and (note := left_out(som, columns)):
        figure.suptitle(note.capitalize())
    return figure


@documented
def hits(
    som: SOM,
    X: Any,
    *,
    by: Any = None,
    ax: Panels | None = None,
    ncols: int | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
    **shading: Unpack[Shading],
) -> Any:
    """Shade each unit by the rows that it wins.

    Units without rows are grey. A map of up to 120 units shows the counts.

    Parameters
    ----------
    $som
    $X
    by : array-like or str, optional
        A group for each row, or the name of an annotation or a column. Each group then has a
        panel, in per cent of its rows, and all share one scale. There can be 72 groups.
    ax : Axes or array of Axes, optional
        One for each panel. By default a new figure is made.
    $ncols
    $borders
    $tile
    $shading

    Returns
    -------
    Axes or Figure
        The Figure if `by` is given.
    """
    som = map_of(som)
    if by is None:
        if not isinstance(ax, Axes | None):
            raise TypeError("Without by there is one panel, so ax must be one Axes.")
        counts = som.hits(X).ravel()
        panel = MapPanel(som, ax, borders_of(som, borders, X), tile)
        options: Shading = {"label": "rows", **shading}
        shade(panel, np.ma.masked_equal(counts, 0), **options)
        words = {int(unit): str(counts[unit]) for unit in np.flatnonzero(counts)}
        if len(words) <= _MOST_COUNTS and panel.holds(words.values()):
            panel.write_in_cells(words)
        return panel.ax
    X, by = labelled(som, X, by)
    units = np.asarray(som.predict(X))
    groups = Categories.of(by, len(units))
    if not 0 < len(groups.names) <= 2 * _MOST_PANELS:
        raise ValueError(f"by must have 1 to {2 * _MOST_PANELS} groups, not {len(groups.names)}.")
    unit, group, counts = counts_by_label(som, units, groups)
    shares = np.full((len(groups.names), som.map_.grid.units), np.nan)
    shares[group, unit] = 100 * counts / np.bincount(group, counts)[group]
    borders = borders_of(som, borders, X)
    figure, axes = _panels(CellGeometry(som.map_.grid, tile), groups.names, ax, ncols)
    options = {"label": "% of rows", "vmin": np.nanmin(shares), "vmax": np.nanmax(shares)}
    options.update(shading)
    for own_ax, share in zip(axes, shares, strict=True):
        shade(MapPanel(som, own_ax, borders, tile), share, shared=axes, **options)
    return figure
