"""Plots that colour each cell by a label or a cluster."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from flashsom.analysis.unit_graph import components, lattice_links
from flashsom.clustering import SOMClustering
from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.colors import Categories, measurements
from flashsom.plot.drawing.geometry import CellGeometry, Floats
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.drawing.text import format_numbers, name_of, shorten
from flashsom.plot.help_text import documented
from flashsom.plot.shaded import shade
from flashsom.plot.unit_values import Clusters, borders_of, clusters_of, per_unit
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_NAMES = 100


def _name_regions(panel: MapPanel, categories: Categories) -> None:
    """Write each name deep inside its largest patch of cells, for the largest patches."""
    grid, codes = panel.geometry.grid, categories.codes
    positions = grid.positions().reshape(-1, 2)
    links = lattice_links(grid)
    a, b = links
    # A patch that a seam cuts counts as its pieces, so that its middle is on the page.
    joined = (codes[a] == codes[b]) & (np.abs(positions[a] - positions[b]).max(axis=1) <= 1)
    patch = components(links[:, joined], grid.units)
    size = np.bincount(patch)[patch]
    by_size = np.argsort(-size, kind="stable")
    by_size = by_size[codes[by_size] >= 0]
    largest = np.sort(np.unique(codes[by_size], return_index=True)[1])
    once = CellGeometry(grid)
    to_border = KDTree(once.borders(codes).mean(axis=1)).query(positions)[0]
    depth = np.minimum(to_border, np.abs(positions[:, None] - once.bounds).min(axis=(1, 2)))
    for unit in by_size[largest[:_MOST_NAMES]]:
        own = patch == patch[unit]
        inner = positions[own & (depth >= 0.8 * depth[own].max())]
        middle = inner[np.linalg.norm(inner - positions[own].mean(axis=0), axis=1).argmin()]
        panel.write_over(middle, shorten(categories.names[codes[unit]], 20))


def _are_class_numbers(values: Floats) -> bool:
    """Whether the values count up from 0 or 1 and skip none, as the numbers of classes do."""
    found = np.unique(values[~np.isnan(values)])
    return bool(found[0] in (0, 1) and (np.diff(found) == 1).all())


def _measurement_by_unit(som: SOM, X: Any, values: Floats, rule: str, fill: bool) -> Floats:
    """The mean of each unit's rows stands for their majority, as no two need agree."""
    if rule != "majority":
        return som.calibrate(X, values, rule, fill).astype(float).ravel()
    means: Floats = som.aggregate(X, values).ravel()
    if fill:
        means = np.where(np.isnan(means), som.calibrate(X, values, "nearest", True).ravel(), means)
    return means


def _draw_measurement(
    panel: MapPanel, values: Floats, title: str | None, text: bool | None
) -> Axes:
    if panel.blank:
        shade(panel, values, label=title and shorten(title))
    units = np.flatnonzero(np.isfinite(values))
    words = dict(zip(units.tolist(), format_numbers(values[units]), strict=True))
    # Over another picture there is no colour bar, so the numbers are all that can show.
    if not panel.blank if text is None else text:
        panel.write_in_cells(words)
    return panel.ax


@documented
def labels(
    som: SOM,
    X: Any = None,
    y: Any = None,
    *,
    rule: str = "majority",
    fill: bool = False,
    text: bool | None = None,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Colour each unit by its label. Units without one are grey.

    Numbers with more than 20 different values are a measurement, unless they count classes from
    0 or 1. Each unit is then shaded by the mean of its rows. On an Axes that already holds a
    picture of the map, only the text is added.

    Parameters
    ----------
    $som
    X : array-like of shape (n_samples, n_features) or (rows, cols), optional
        The rows that `y` labels. Without `y`, a label for each unit, and by default those that
        came with a loaded map.
    $y
    rule : {"majority", "nearest"}
        Whether a unit takes the commonest label of its rows, or that of its nearest row.
    fill : bool
        Whether a unit that wins no labelled row takes the label of the nearest one.
    text : bool, optional
        Whether to write the label in every cell. By default it is, if it can be read there.
    $ax
    $borders
    $tile

    Returns
    -------
    Axes
    """
    som = map_of(som)
    X, y = labelled(som, X, y)
    if y is not None:
        given, borders = y, borders_of(som, borders, X)
    elif (by_unit := som.unit_labels_ if X is None else X) is not None:
        given = per_unit(som, by_unit, "Without y, the second argument")
    else:
        raise ValueError("This map holds no labels: pass X and y, or a label for each unit.")
    values = measurements(given, len(given))
    if values is not None and not _are_class_numbers(values):
        title = name_of(y)
        if y is not None:
            values = _measurement_by_unit(som, X, values, rule, fill)
            title = title if rule == "nearest" else f"mean {title or 'of rows'}"
        return _draw_measurement(MapPanel(som, ax, borders, tile), values, title, text)
    categories = Categories.of(given, len(given))
    if y is not None:
        # Calibrating with codes keeps the colours that the same labels have in other plots.
        codes = som.calibrate(
            X, np.where(categories.codes < 0, np.nan, categories.codes), rule, fill
        )
        codes = np.nan_to_num(codes.astype(float).ravel(), nan=-1).astype(np.intp)
        categories = replace(categories, codes=codes)
    panel = MapPanel(som, ax, borders, tile)
    if panel.blank:
        panel.cells(facecolors=panel.geometry.per_cell(categories.rgba()))
    keyed = panel.blank and categories.distinct
    if keyed:
        panel.category_legend(categories, name_of(y))
    if panel.holds(categories.names) if text is None else text:
        numbered = enumerate(categories.codes)
        words = {unit: categories.names[code] for unit, code in numbered if code >= 0}
        panel.write_in_cells(words)
    elif text is None and not keyed:
        _name_regions(panel, categories)
    return panel.ax


@documented
def clusters(
    som: SOM | SOMClustering,
    clusters: Clusters | None = None,
    X: Any = None,
    *,
    ax: Axes | None = None,
    tile: bool = False,
) -> Axes:
    """Colour, outline and name the clusters of units.

    Parameters
    ----------
    som : SOM or SOMClustering
        A fitted map or clustering.
    clusters : int, SOMClustering or array-like of shape (rows, cols), optional
        Their count, a fitted clustering, or each unit's cluster. The default is the clusters of a
        clustering, else the labels that the map was saved with, else a count that suits the map.
    X : array-like of shape (n_samples, n_features), optional
        Give them with a count, since clusters that are found without them are less exact.
    $ax
    $tile

    Returns
    -------
    Axes
    """
    if clusters is None and isinstance(som, SOMClustering):
        clusters = som
    som = map_of(som)
    categories = clusters_of(som, clusters, X)
    panel = MapPanel(som, ax, categories.codes, tile)
    if panel.blank:
        panel.cells(facecolors=panel.geometry.per_cell(categories.rgba()))
    _name_regions(panel, categories)
    if panel.blank and categories.distinct:
        panel.category_legend(categories, "cluster")
    return panel.ax
