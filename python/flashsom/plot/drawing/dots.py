"""Rows as dots, coloured by a label or a measurement."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from flashsom.plot.drawing.colors import SEQUENTIAL, UNLABELLED, Categories, measurements
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import name_of


def drawing_order(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` row numbers, shuffled so that no class covers another by coming last."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def draw_dots(
    panel: Panel, points: Floats, rows: NDArray[Any], y: Any, count: int, color: str
) -> None:
    """Draw `points`, which are these `rows` of the `count` in `y`; without `y`, in one colour."""
    area = 72**2 * panel.inches[0] * panel.inches[1]
    size = float(np.clip(0.3 * area / max(1, len(points)), 1.2, 16))
    style: dict[str, Any] = {"s": size, "linewidths": 0, "rasterized": len(points) > 5_000}
    xs, ys = points.T
    if y is None:
        panel.ax.scatter(xs, ys, color=color, **style)
    elif (values := measurements(y, count)) is not None:
        cmap = colormaps[SEQUENTIAL].with_extremes(bad=UNLABELLED)
        dots = panel.ax.scatter(xs, ys, c=values[rows], cmap=cmap, plotnonfinite=True, **style)
        panel.colorbar(dots, name_of(y))
    else:
        categories = Categories.of(y, count).lumped().with_unlabelled()
        panel.ax.scatter(xs, ys, color=categories.rgba()[rows], **style)
        panel.category_legend(categories, name_of(y))
