"""An Axes for each unit, laid out as the map is."""

from typing import Any, Protocol

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable

from flashsom._core import Grid
from flashsom.plot.drawing.panel import style_colorbar
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, wrapped

# In inches. The margins are fixed, as a layout engine takes seconds for a hundred Axes.
_GAP, _TITLE, _LEFT, _BELOW, _NAMES, _BAR = 0.12, 0.26, 0.85, 0.5, 0.8, 1.3


class Scale(Protocol):
    @property
    def title(self) -> str: ...

    def set_ticks(self, axis: Axis, inches: float) -> None: ...


class UnitPanels:
    """`aspect` is a panel's height over its width. `named` ticks need more room below."""

    def __init__(self, grid: Grid, ax: Any, aspect: float, named: bool, bar: bool) -> None:
        self._shape, self._own = grid.shape, ax is None
        if ax is not None:
            self.axes: list[Axes] = list(np.ravel(np.array(ax, dtype=object)))
            if len(self.axes) != grid.units:
                raise ValueError(
                    f"There are {grid.units} panels to draw, but ax holds {len(self.axes)} Axes."
                )
            self.figure = self.axes[0].figure.figure
            self.inches: Any = np.divide(self.axes[0].get_window_extent().size, self.figure.dpi)
            return
        rows, cols = grid.shape
        width = float(np.clip(min(8.5 / cols, 8 / rows / aspect), 0.95, 2.8))
        self.inches = (width, width * aspect)
        step = np.add(self.inches, (_GAP, _TITLE))
        across = grid.positions()[..., 0].ravel()
        down = rows - 1 - np.arange(grid.units) // cols
        corners = np.column_stack([across, down]) * step + (_LEFT, _BELOW + _NAMES * named)
        self._box = np.array([corners.min(axis=0), corners.max(axis=0) + self.inches])
        self._size = self._box[1] + (_BAR if bar else 0.3, _TITLE + 0.05)
        self.figure = plt.figure(figsize=tuple(self._size), layout="none")
        self.axes = [self._add(corner, self.inches) for corner in corners]

    def _add(self, corner: Any, inches: Any) -> Axes:
        return self.figure.add_axes((*(corner / self._size), *(inches / self._size)))

    def _upright(self, title: str) -> str:
        """In more lines if one would pass the edge of the page, from the middle of the panels."""
        return wrapped(title, 2 * (self._size[1] - self._box[:, 1].mean()))

    def frame(self, xlim: Any, ylim: Any, x: Scale, y: Scale) -> None:
        """Give all panels these limits, and the outer ones their ticks."""
        rows, cols = self._shape
        for unit, ax in enumerate(self.axes):
            ax.set(xlim=xlim, ylim=ylim)
            ax.tick_params(labelsize=FONT_SIZE - 2, length=2, width=0.5, pad=2)
            ax.spines[:].set(linewidth=0.5, color="#555555")
            outer = unit // cols == rows - 1, unit % cols == 0
            for axis, scale, inches, shown in zip(
                (ax.xaxis, ax.yaxis), (x, y), self.inches, outer, strict=True
            ):
                axis.set_visible(shown)
                if shown:
                    scale.set_ticks(axis, inches)
                    axis.set_label_text("" if self._own else scale.title, fontsize=FONT_SIZE)
                    axis.label.set(**LITERAL)
        if self._own:
            across, up = self._box.mean(axis=0) / self._size
            left, below = 0.08 / self._size
            self.figure.supxlabel(x.title, x=across, y=below, fontsize=FONT_SIZE, **LITERAL)
            title = self._upright(y.title)
            self.figure.supylabel(title, x=left, y=up, fontsize=FONT_SIZE, **LITERAL)

    def colorbar(self, scale: ScalarMappable, label: str, extend: str) -> None:
        place: dict[str, Any] = {"ax": self.axes, "shrink": 0.6}
        if self._own:
            height = min(3, np.ptp(self._box[:, 1]))
            corner = np.array([self._box[1, 0] + 0.18, self._box[:, 1].mean() - height / 2])
            place = {"cax": self._add(corner, np.array([0.13, height]))}
            label = self._upright(label)
        style_colorbar(self.figure.colorbar(scale, extend=extend, **place), label)
