"""Figures, and the legends and colour bars that explain them."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from flashsom.plot.drawing.colors import Categories
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, shorten, write

_BAR_INCHES = 0.13


def new_figure(width: float, height: float, compress: bool = True) -> Figure:
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06, compress=compress)
    return plt.figure(figsize=(width, height), layout=layout)


def style_colorbar(bar: Colorbar, label: str | None) -> None:
    bar.outline.set_visible(False)
    bar.ax.tick_params(which="both", labelsize=FONT_SIZE - 1, length=2, width=0.5)
    for axis in (bar.ax.xaxis, bar.ax.yaxis):
        axis.get_offset_text().set_fontsize(FONT_SIZE - 1)
    bar.set_label(label or "", fontsize=FONT_SIZE, **LITERAL)


class Panel:
    """An Axes, the caller's or a new figure's. A new figure grows for a legend or colour bar."""

    def __init__(
        self, ax: Axes | None, width: float, height: float, bar_below: bool = True
    ) -> None:
        """With `bar_below`, a wide picture has its legend or colour bar under it."""
        self._own = ax is None
        self._wide = bar_below and width > 2.5 * height
        self.inches = (width, height)
        if ax is None:
            ax = new_figure(width + 0.2, height + 0.5).add_subplot()
        else:
            box = ax.get_window_extent()
            fit = min(box.width / width, box.height / height) / ax.figure.dpi
            self.inches = (width * fit, height * fit)
        self.ax = ax

    def grow(self, across: float, down: float) -> None:
        if self._own:
            figure = self.ax.figure.figure
            figure.set_size_inches(figure.get_figwidth() + across, figure.get_figheight() + down)

    def colorbar(
        self, colored: ScalarMappable, label: str | None, shared: Sequence[Axes] = ()
    ) -> Colorbar:
        """Add a colour bar beside this Axes, or beside all those that share it."""
        length, depth = self.inches if self._wide else self.inches[::-1]
        shrink = 0.6 if shared else min(1, 3 / length)
        bar = self.ax.figure.colorbar(
            colored,
            ax=shared or self.ax,
            location="bottom" if self._wide else "right",
            shrink=shrink,
            aspect=20 if shared else shrink * length / _BAR_INCHES,
            fraction=min(0.45, max(0.15, _BAR_INCHES / depth)),
            pad=0.04 if self._wide else 0.03,
        )
        style_colorbar(bar, label)
        self.grow(*((0, 0.6) if self._wide else (0.9, 0)))
        return bar

    def legend(
        self,
        marks: Sequence[Artist],
        names: Sequence[str],
        title: str | None,
        notes: Sequence[str] | None = None,
    ) -> None:
        """Add a legend. `notes` are a second line for each name."""
        if not marks:
            return
        names = [shorten(name) for name in names]
        if self._wide:
            entry_inches = 0.4 + 0.07 * max(map(len, names))
            columns = min(len(names), max(1, int(self.inches[0] / entry_inches)))
        else:
            entry_inches = 0.35 if notes else 0.2
            columns = -(
                -len(names) // max(4 if notes else 6, int(self.inches[1] / entry_inches) - 1)
            )
        if notes:
            names = [f"{name}\n{note}" for name, note in zip(names, notes, strict=True)]
        # Matplotlib leaves out entries that start with "_", so the names go in afterwards.
        legend = self.ax.legend(
            marks,
            ["name"] * len(marks),
            loc="upper center" if self._wide else "upper left",
            bbox_to_anchor=(0.5, 0) if self._wide else (1, 1),
            ncols=columns,
            frameon=False,
            fontsize=FONT_SIZE,
            title=title,
            title_fontsize=FONT_SIZE,
            alignment="left",
            handlelength=1,
            handleheight=1,
            handletextpad=0.5,
            columnspacing=1.2,
        )
        write(legend.get_title(), "\n".join(map(shorten, (title or "").splitlines())))
        for text, name in zip(legend.get_texts(), names, strict=True):
            write(text, name)
        across, down = np.divide(legend.get_window_extent().size, self.ax.figure.dpi) + 0.1
        self.grow(*((0, down) if self._wide else (across, 0)))

    def category_legend(self, categories: Categories, title: str | None) -> None:
        self.legend([Patch(fc=color) for color in categories.colors], categories.names, title)
