"""Plots of where rows fall on the map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.colors import INK, PALETTE, SEQUENTIAL
from flashsom.plot.drawing.dots import draw_dots, drawing_order
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.help_text import documented
from flashsom.plot.shaded import shade
from flashsom.plot.unit_values import Clusters, borders_of
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_DOTS = 200_000
_MOST_ARROWS = 2_000
_FAINT = LinearSegmentedColormap.from_list("faint", ["#f7f7f7", "#a6a6a6"])


@documented
def embedding(
    som: SOM,
    X: Any,
    y: Any = None,
    *,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw each row at its position from `som.embed`, between the units.

    Parameters
    ----------
    $som
    $X
        A fixed random sample of at most 200,000 is drawn.
    $y
        It colours the dots.
    $ax
    $borders
    $tile

    Returns
    -------
    Axes
    """
    som = map_of(som)
    X, y = labelled(som, X, y)
    points = np.asarray(som.embed(X), dtype=float)
    panel = MapPanel(som, ax, borders_of(som, borders, X), tile)
    panel.backdrop()
    copies = panel.geometry.units.size // som.map_.grid.units
    rows = drawing_order(len(points), _MOST_DOTS // copies)
    # On a map of one line the dots would hide each other, so they are spread across it.
    spread = np.random.default_rng(0).uniform(-0.35, 0.35, (len(rows), 2))
    flat = np.equal(som.map_.grid.shape[::-1], 1)
    dots = panel.geometry.repeat(points[rows] + spread * flat)
    draw_dots(panel, dots, np.tile(rows, copies), y, len(points), PALETTE[0])
    return panel.ax


@documented
def trajectory(
    som: SOM,
    X: Any,
    *,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw the path of the rows' best-matching units, in order, over a faint U-matrix.

    An arrow's colour is the last row that made that move. Of more than 2,000 different moves the
    latest are drawn. A move over a seam leaves at one edge and comes in at the other.

    Parameters
    ----------
    $som
    $X
    $ax
    $borders
    $tile

    Returns
    -------
    Axes
    """
    som = map_of(som)
    grid = som.map_.grid
    units = np.asarray(som.predict(X))
    times = np.flatnonzero(units >= 0)
    if not len(times):
        raise ValueError("No row of X has a winner, so there is no path to draw.")
    path = units[times]
    moves = np.flatnonzero(path[1:] != path[:-1])[::-1]
    moves = np.sort(moves[np.unique(path[moves] * grid.units + path[moves + 1], True)[1]])
    distinct, moves = len(moves), moves[-_MOST_ARROWS:]

    panel = MapPanel(som, ax, borders_of(som, borders, X), tile)
    if panel.blank:
        shade(panel, som.umatrix().ravel(), cmap=_FAINT, colorbar=False)
    positions = grid.positions().reshape(-1, 2)
    starts, ends = positions[path[moves]], positions[path[moves + 1]]
    steps = grid.offset(path[moves], path[moves + 1])
    wrapped = ~np.isclose(starts + steps, ends).all(axis=1)
    # Each arrow keeps to one side, so that a move does not hide the move back.
    aside = 0.06 * steps[:, ::-1] * (-1, 1) / np.linalg.norm(steps, axis=1, keepdims=True)
    starts, ends = starts + aside, ends + aside
    arrows = np.stack([starts, starts + steps], axis=1)
    arrows = np.concatenate([arrows, np.stack([ends - steps, ends], axis=1)[wrapped]])
    when = np.concatenate([times[moves + 1], times[moves + 1][wrapped]])
    order = np.argsort(when, kind="stable")
    tails, heads = panel.geometry.repeat(arrows[order]).transpose(1, 2, 0)
    drawn = panel.ax.quiver(
        *tails,
        *(heads - tails),
        np.resize(when[order], tails.shape[1]),
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.018 if len(moves) < 200 else 0.009,
        cmap=SEQUENTIAL,
        norm=Normalize(when.min() if distinct > len(moves) else 0, max(1, len(units) - 1)),
        zorder=3.5,
    )
    for unit, marker, name, lift in ((path[0], "o", "start", 10), (path[-1], "s", "end", -11)):
        spots = panel.geometry.repeat(positions[[unit]])
        panel.ax.plot(*spots.T, marker, mfc="white", mec=INK, zorder=5, clip_on=False)
        panel.write_over(positions[unit], name, lift)
    cut = f" (latest {len(moves):,} of {distinct:,} moves)" if distinct > len(moves) else ""
    panel.colorbar(drawn, f"row{cut}").locator = MaxNLocator(5, integer=True)
    return panel.ax
