"""The small picture of a map that a notebook shows."""

import io
from typing import Any

from matplotlib.figure import Figure

from flashsom.clustering import SOMClustering
from flashsom.plot.drawing.geometry import CellGeometry
from flashsom.plot.regions import clusters
from flashsom.plot.shaded import umatrix
from flashsom.wrapper import map_of

_PIXELS = 170


def thumbnail(model: Any) -> tuple[str, int, bytes]:
    """What it shows, its width on the page in pixels, and its PNG. pyplot never sees the figure."""
    extent = CellGeometry(map_of(model).map_.grid).extent
    width, height = (extent * _PIXELS / max(extent[1], extent[0] / 1.8)).clip(4)
    figure, file = Figure((width / 96, height / 96)), io.BytesIO()
    ax = figure.add_axes((0, 0, 1, 1))
    if clustered := isinstance(model, SOMClustering):
        clusters(model, ax=ax)
    else:
        umatrix(model, ax=ax, colorbar=False)
    if legend := ax.get_legend():
        legend.remove()
    figure.savefig(file, format="png", dpi=192, transparent=True)
    return "clusters" if clustered else "U-matrix", round(width), file.getvalue()
