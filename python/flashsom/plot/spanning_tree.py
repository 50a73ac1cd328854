"""The units as a tree, with a star, a pie or one colour at each."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize, to_rgba_array
from matplotlib.patches import Patch

from flashsom.clustering import SOMClustering
from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.color_limits import color_limits
from flashsom.plot.drawing.colors import EMPTY, SEQUENTIAL
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.text import FONT_SIZE, name_of, shorten
from flashsom.plot.drawing.tree_panel import LINE, TreePanel, node_radii
from flashsom.plot.features import (
    Features,
    column_title,
)
from flashsom.plot.glyphs import pie_slices
from flashsom.plot.help_text import documented
from flashsom.plot.tree_layout import spanning_tree, tree_places
from flashsom.plot.typical import Typical
from flashsom.plot.unit_values import Clusters, clusters_of, per_unit
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_RAYS = 48
# How far a cluster's colour reaches past a unit, where the largest unit's radius is 1.
_HALO = 0.3


@documented
def tree(
    model: SOM | SOMClustering,
    X: Any,
    y: Any = None,
    *,
    features: Features | None = None,
    values: Any = None,
    clusters: Clusters | None = None,
    sized: bool = True,
    cmap: str | Colormap = SEQUENTIAL,
    vmin: float | None = None,
    vmax: float | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the minimum spanning tree of the units, with a star of its rows' medians at each.

    Each ray is a feature, scaled as in `profiles`. A unit without rows is a small grey dot. Only
    the links have a meaning: two branches that lie side by side need not be alike. Stars can
    be read on maps of up to a few hundred units.

    Parameters
    ----------
    model : SOM or SOMClustering
        A fitted map. The clusters of a clustering are drawn behind the units.
    $X
    $y
        If given, each unit is a pie of its rows' labels.
    $features
        The rays: by default all, or the 48 that vary most. A single feature colours each unit by
        its median. As in `profiles`, columns of `X` that the map does not use may be named.
    values : array-like of shape (rows, cols), optional
        A number for each unit to colour it by, such as a fold change.
    clusters : int, SOMClustering or array-like of shape (rows, cols), optional
        The clusters to draw behind the units, if not those of `model`.
    sized : bool
        Whether a unit's area grows with its count of rows.
    $colors
    label : str, optional
        The text of the colour bar.
    $ax

    Returns
    -------
    Axes
    """
    som = map_of(model)
    if sum(given is not None for given in (y, features, values)) > 1:
        raise ValueError("Give only one of y, features and values: each fills the units.")
    X, y = labelled(som, X, y)
    count = som.map_.grid.units
    clusters = model if clusters is None and isinstance(model, SOMClustering) else clusters
    behind = None if clusters is None else clusters_of(som, clusters, X)
    rays: list[str] = []
    if y is not None:
        winners = np.asarray(som.predict(X))
        rows = np.bincount(winners + 1, minlength=count + 1)[1:]
    elif values is not None:
        values, rows = per_unit(som, values, "values").astype(float), som.hits(X).ravel()
    else:
        typical = Typical.of(som, X, np.arange(count), count, features, _MOST_RAYS)
        rows, names = typical.rows, typical.names
        if len(names) > 1:
            rays = [shorten(name, 24) for name in names]
        else:
            values, level = typical.medians[:, 0], typical.levels[0]
            label = label or f"{'share of' if level else 'median'} {column_title(som, names[0])}"

    radii = node_radii(rows, rows.max(), sized)
    links, lengths = spanning_tree(som.map_)
    places = tree_places(links, lengths, radii + _HALO / 2)
    panel = TreePanel(ax, places, rays)
    if behind is not None:
        known = behind.codes >= 0
        panel.discs(places[known], radii[known] + _HALO, fc=_pale(behind.rgba()[known]), lw=0)
    panel.add(LineCollection(list(places[links.T]), colors=LINE, lw=max(0.2, 1.5 * panel.line)))
    rim: dict[str, Any] = {"ec": LINE, "lw": panel.line}
    if values is not None:
        shown, cmap = np.ma.masked_invalid(values), colormaps.get_cmap(cmap)
        norm = Normalize(*color_limits(shown.compressed(), cmap, vmin, vmax))
        colors = {"array": shown, "cmap": cmap.with_extremes(bad=EMPTY), "norm": norm}
        panel.colorbar(panel.discs(places, radii, **colors, **rim), label)
    else:
        panel.discs(places, radii, fc=np.where(rows > 0, "white", EMPTY), **rim)
    if rays:
        panel.stars(places, radii[:, None] * np.nan_to_num(typical.scaled))
        panel.star_key(rays)
        panel.ax.set_xlabel(typical.note, fontsize=FONT_SIZE)
    if y is not None:
        key, units, turns = pie_slices(som, winners, y)
        panel.wedges(places[units], turns, radii[units], key.rgba())
        panel.category_legend(key, name_of(y))
    if behind is not None:
        panel.name_clusters(behind, places, radii + _HALO, rows)
        if behind.distinct and y is None and values is None:
            marks = [Patch(fc=color) for color in _pale(to_rgba_array(behind.colors))]
            panel.legend(marks, behind.names, "cluster")
    if sized and rows.any():
        panel.size_key(int(rows.max()))
    return panel.ax


def _pale(colors: Floats) -> Floats:
    return 0.45 + 0.55 * colors
