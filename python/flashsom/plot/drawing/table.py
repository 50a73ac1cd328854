"""A table of numbers as coloured cells, with line i and column j at x = j, y = i."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, Normalize
from numpy.typing import NDArray

from flashsom.plot.drawing.colors import ink_on
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, text_inches

# Past this many lines or columns, white gaps would hide the cells.
_MOST_PARTED = 100


def draw_table(
    ax: Axes, values: NDArray[Any], cmap: Colormap, norm: Normalize, words: NDArray[Any] | None
) -> QuadMesh:
    down, across = (np.arange(side + 1) - 0.5 for side in values.shape)
    parted = max(values.shape) <= _MOST_PARTED
    gaps: dict[str, Any] = {"edgecolors": "white", "linewidth": 0.5} if parted else {}
    cells = ax.pcolormesh(across, down, values, cmap=cmap, norm=norm, rasterized=not parted, **gaps)
    if words is not None:
        inks = ink_on(cmap(norm(values.ravel()))).reshape(values.shape)
        style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
        for i, j in zip(*np.nonzero(words != ""), strict=True):
            ax.text(j, i, words[i, j], color=inks[i, j], fontsize=FONT_SIZE - 2, **style)
    ax.set(ylim=(down[-1], down[0]), frame_on=False)
    ax.tick_params(length=0, labelsize=FONT_SIZE)
    return cells


def label_lines(ax: Axes, across: Sequence[str], down: Sequence[str], slanted: bool) -> None:
    turn: dict[str, Any] = {}
    if slanted and text_inches(across) > 0.2:
        turn = {"rotation": 50, "ha": "right", "va": "center", "rotation_mode": "anchor"}
        ax.tick_params("x", pad=6)
    ax.set_xticks(range(len(across)), across, **turn, **LITERAL)
    ax.set_yticks(range(len(down)), down, **LITERAL)
