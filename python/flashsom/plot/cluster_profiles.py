"""The heatmap of clusters by features."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from flashsom.clustering import SOMClustering
from flashsom.plot.drawing.color_limits import color_limits
from flashsom.plot.drawing.colors import EMPTY, INK, SEQUENTIAL
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.table import draw_table, label_lines
from flashsom.plot.drawing.text import FONT_SIZE, format_share, format_value, shorten, text_inches
from flashsom.plot.features import (
    Features,
    column_title,
)
from flashsom.plot.help_text import documented
from flashsom.plot.typical import Typical
from flashsom.plot.unit_values import clusters_of
from flashsom.readers.values import in_file_units
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_COLUMNS = 60
_MOST_WRITTEN_COLUMNS = 16
_MOST_CLUSTERS = 300
_LONGEST_NAME = 32
# In inches.
_CELL, _SWATCH, _BARS, _DENDROGRAM = 0.24, 0.16, 0.6, 0.6


@documented
def profiles(
    clusters: SOMClustering | SOM,
    X: Any,
    *,
    features: Features | None = None,
    scaled: bool = True,
    text: bool | None = None,
    dendrogram: bool = False,
    cmap: str | Colormap = SEQUENTIAL,
    ax: Axes | None = None,
) -> Axes:
    """Draw a heatmap of each cluster's medians, with the clusters' sizes beside it.

    Each level of a category has a column, which shows its share of the cluster's rows. Of two
    levels, only the second has. There can be 300 clusters.

    Parameters
    ----------
    clusters : SOMClustering
        A fitted clustering. A plain map gets the clusters that `plot.clusters` would draw.
    $X
    $features
        By default all, or the 60 that vary most on the map. A name may also be that of a column of
        `X` that the map does not use, such as a marker of a cell's state.
    scaled : bool
        Whether each feature has its own scale, from 0 at the 1st percentile of the rows to 1 at
        the 99th, so that a marker that is low everywhere does not look high where it is least low.
        The percentiles are those of a sample, and the scale is widened to reach the median of any
        cluster of five rows or more. Otherwise all features share one scale.
    text : bool, optional
        Whether to write the medians in the cells, in the file's units. By default they are
        written for up to 16 features.
    dendrogram : bool
        Whether to put similar clusters together, and draw their tree by average linkage.
    cmap : str or Colormap
        The colour scale.
    $ax

    Returns
    -------
    Axes
        The cell of line i and column j lies at x = j, y = i.
    """
    som = map_of(clusters)
    key = clusters_of(som, clusters if isinstance(clusters, SOMClustering) else None, X)
    count = len(key.names)
    if not 0 < count <= _MOST_CLUSTERS:
        raise ValueError(f"A heatmap shows 1 to {_MOST_CLUSTERS} clusters, not {count:,}.")
    typical = Typical.of(som, X, key.codes, count, features, _MOST_COLUMNS)
    columns = typical.names
    order, branches = _similar_first(typical.scaled) if dendrogram else (np.arange(count), [])
    written = len(columns) <= _MOST_WRITTEN_COLUMNS if text is None else text
    words = _words(som, typical)[order] if written else None
    titles = [shorten(n, _LONGEST_NAME) if scaled else column_title(som, n) for n in columns]
    names = [shorten(key.names[i], _LONGEST_NAME) for i in order]
    rows = typical.rows[order]
    sizes = [f"{format_share(n / rows.sum())} ({n:,})" for n in rows]

    cell = _CELL if words is None else max(_CELL, text_inches(words.ravel(), FONT_SIZE - 2) + 0.12)
    # The names of the clusters, their colours, the cells, and their sizes lie side by side.
    left = -0.5 - _SWATCH / cell
    bars = len(columns) - 0.5 + 0.08 / cell
    right = bars + (_BARS + 0.1 + text_inches(sizes, FONT_SIZE - 1)) / cell
    trunk = _DENDROGRAM / cell if branches else 0
    height = count * _CELL
    panel = Panel(ax, (right - left + trunk) * cell, height, bar_below=False)
    panel.grow(text_inches(names) + 0.3, 0.75 * text_inches(titles) + max(0, 0.8 - height))
    ax = panel.ax

    values = (typical.scaled if scaled else typical.medians)[order]
    cmap = colormaps.get_cmap(cmap).with_extremes(bad=EMPTY)
    norm = Normalize(*((0, 1) if scaled else color_limits(values, cmap, None, None)))
    cells = draw_table(ax, values, cmap, norm, words)
    lines = np.arange(count)
    ax.barh(lines, 0.7 * _SWATCH / cell, 0.92, left, color=[key.colors[i] for i in order])
    lengths = rows / rows.max() * _BARS / cell
    ax.barh(lines, lengths, 0.7, bars, color="#9a9a9a")
    for line, (length, size) in enumerate(zip(lengths, sizes, strict=True)):
        ax.text(bars + length + 0.05 / cell, line, size, va="center", fontsize=FONT_SIZE - 1)
    ax.annotate("rows", (bars, -0.5), (0, 3), textcoords="offset points", fontsize=FONT_SIZE)
    if branches:
        paths = [np.column_stack([left - trunk * depth, place]) for depth, place in branches]
        ax.add_collection(LineCollection(paths, colors=INK, linewidths=0.7, clip_on=False))
    label_lines(ax, titles, names, slanted=True)
    ax.set(xlim=(left - trunk, right), ylim=(count - 0.5, -0.5))
    ax.set_ylabel("cluster", fontsize=FONT_SIZE)
    bar = panel.colorbar(cells, "scaled median" if scaled else "median")
    if scaled:
        bar.set_ticks([0, 0.5, 1])
    ax.set_xlabel(typical.note, fontsize=FONT_SIZE)
    return ax


def _words(som: SOM, typical: Typical) -> NDArray[np.object_]:
    """(clusters, columns): the numbers of `describe`, and the shares of categories."""
    words = np.full(typical.medians.shape, "", object)
    for place, name in enumerate(typical.names):
        middles = typical.middles[..., place]
        known = ~np.isnan(middles[0])
        if typical.levels[place]:
            words[known, place] = [f"{share:.0%}" for share in middles[0, known]]
        else:
            # Digits that tell less than a thousandth of the colour scale are noise.
            step = (typical.high[place] - typical.low[place]) / 1000
            values, above = (
                in_file_units(som.read_options_, name, each).mean(axis=0)[known]
                for each in (middles, middles + step)
            )
            words[known, place] = list(map(format_value, values, 1000 * (above - values)))
    return words


def _similar_first(values: Floats) -> tuple[NDArray[np.intp], list[tuple[Floats, Floats]]]:
    """The order of the lines, and each branch's depths, from 0 to 1, and places among them."""
    if len(values) < 2:
        return np.arange(len(values)), []
    links = hierarchy.linkage(np.nan_to_num(values), "average", optimal_ordering=True)
    tree = hierarchy.dendrogram(links, no_plot=True)
    depths = np.array(tree["dcoord"]) / (links[-1, 2] or 1)
    # SciPy puts its leaves at 5, 15, 25 and so on.
    places = (np.array(tree["icoord"]) - 5) / 10
    return np.array(tree["leaves"]), list(zip(depths, places, strict=True))
