"""How often one unit follows another."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from numpy.typing import NDArray

from flashsom.plot.drawing.colors import EMPTY, INK
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.table import draw_table
from flashsom.plot.drawing.text import FONT_SIZE
from flashsom.plot.help_text import documented
from flashsom.plot.shaded import shade
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_WRITTEN = 25
_MOST_IN_MATRIX = 100
_MOST_ARROWS = 300
_ARROWS_PER_UNIT = 2
_PALE = LinearSegmentedColormap.from_list("pale", ["#f7fbff", "#6baed6"])


@documented
def transitions(
    som: SOM, X: Any, *, lag: int = 1, kind: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw where the rows of each numbered unit go next, in per cent of those rows.

    Parameters
    ----------
    $som
    X : array-like of shape (n_samples, n_features)
        In their order in time. Pairs are counted as in `som.transitions`.
    lag : int
        How many rows later the second of a pair comes.
    kind : {"matrix", "arrows"}, optional
        `"matrix"` has a line for each unit, which adds up to 100%, and is the default for up to
        100 units. `"arrows"` shades the map by how often a unit follows itself, and draws each
        unit's two commonest moves: the 300 with the most rows, if there are more.
    $ax

    Returns
    -------
    Axes
    """
    som = map_of(som)
    kind = kind or ("matrix" if som.map_.grid.units <= _MOST_IN_MATRIX else "arrows")
    if kind not in ("matrix", "arrows"):
        raise ValueError(f"kind must be 'matrix' or 'arrows', not {kind!r}.")
    counts = som.transitions(X, lag)
    totals = counts.sum(axis=1)
    if not totals.any():
        raise ValueError(f"No row of X is followed by another at lag={lag}.")
    percent = 100 / np.where(totals > 0, totals, np.nan)
    later = "next" if lag == 1 else f"{lag:,} rows later"
    if kind == "matrix":
        return _matrix(counts * percent[:, None], later, ax)
    return _arrows(som, counts, percent, later, ax)


def _matrix(shares: NDArray[Any], later: str, ax: Axes | None) -> Axes:
    count, words = len(shares), None
    if count <= _MOST_WRITTEN:
        words = np.where(shares >= 0.5, np.char.mod("%.0f", shares), np.where(shares > 0, "<1", ""))
    side = float(np.clip(0.3 * count, 2, 6.5))
    panel = Panel(ax, side, side)
    panel.grow(0.5, 0.1)
    cmap = colormaps["Blues"].with_extremes(bad=EMPTY)
    cells = draw_table(panel.ax, shares, cmap, Normalize(0, np.nanmax(shares)), words)
    numbers = range(0, count, -(-count // _MOST_WRITTEN))
    panel.ax.set(xticks=numbers, yticks=numbers, aspect="equal")
    panel.ax.set_xlabel(f"unit, {later}", fontsize=FONT_SIZE)
    panel.ax.set_ylabel("unit", fontsize=FONT_SIZE)
    panel.colorbar(cells, "% of the unit's rows")
    return panel.ax


def _arrows(
    som: SOM, counts: NDArray[Any], percent: NDArray[Any], later: str, ax: Axes | None
) -> Axes:
    units = np.arange(len(counts))
    panel = MapPanel(som, ax, None, False, detailed=True)
    shade(panel, counts.diagonal() * percent, cmap=_PALE, vmin=0, label=f"% the same unit {later}")
    if panel.holds([str(units[-1])]):
        panel.write_in_cells({unit: str(unit) for unit in units.tolist()})
    np.fill_diagonal(counts, 0)
    moves = []
    for _ in range(_ARROWS_PER_UNIT):
        ends = counts.argmax(axis=1)
        moves.append([counts[units, ends], units, ends])
        counts[units, ends] = 0
    rows, starts, ends = np.hstack(moves)
    drawn = np.argsort(-rows, kind="stable")[: min(_MOST_ARROWS, np.count_nonzero(rows))]
    if not len(drawn):
        return panel.ax
    shares, places = rows * percent[starts], panel.geometry.centers
    most = shares[drawn].max()
    widest = float(np.clip(panel.cell_points / 20, 1, 4))
    clear = min(9, 0.3 * panel.cell_points)
    for move in drawn:
        width = widest * shares[move] / most
        arrow = FancyArrowPatch(
            places[starts[move]],
            places[ends[move]],
            arrowstyle="-|>",
            # The bend keeps a move apart from the move back, and off the numbers between.
            connectionstyle="arc3,rad=0.2",
            mutation_scale=3 + 1.2 * widest + 1.5 * width,
            shrinkA=clear,
            shrinkB=clear,
        )
        arrow.set(linewidth=width, color=INK, alpha=0.75, zorder=3, in_layout=False)
        panel.ax.add_artist(arrow)
    keys = [float(f"{most * part:.1g}") for part in (1, 0.4)]
    panel.ax.legend(
        [Line2D([], [], color=INK, alpha=0.75, lw=widest * key / most) for key in keys],
        [f"{key:g}% of the unit's rows" for key in keys],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=2,
        frameon=False,
        fontsize=FONT_SIZE,
    )
    return panel.ax
