"""What the page knows of the map. Lists by unit are in the order of unit numbers."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from flashsom.explorer.clusters import cluster_content
from flashsom.explorer.columns import column_content, most_varied
from flashsom.explorer.labels import label_content
from flashsom.explorer.nearest import nearest_rows
from flashsom.explorer.numbers import DIGITS, rounded, to_json
from flashsom.plot.annotations import with_annotations
from flashsom.plot.drawing.colors import DISTANCES, EMPTY, INK, SEQUENTIAL, UNLABELLED
from flashsom.plot.drawing.geometry import CellGeometry
from flashsom.plot.features import has_directions
from flashsom.plot.unit_values import Clusters, clusters_of
from flashsom.som import SOM
from flashsom.som_access import source_for, split_labels

# The nearest rows get what the map leaves of this, which keeps a page under 5 MB.
_PAGE_BYTES = 4_500_000
_MOST_WEIGHTS = 2_000_000
_MOST_FEATURES = 5_000
_MOST_LISTED = 50


def page_content(som: SOM, X: Any, labels: Any, clusters: Clusters | None) -> dict[str, Any]:
    grid, geometry = som.map_.grid, CellGeometry(som.map_.grid)
    X, labels = split_labels(som, with_annotations(som, X), labels)
    source = source_for(som, X)
    distances, units = (np.asarray(found)[:, 0] for found in som.map_.winners(source, 1))
    if (units < 0).all():
        raise ValueError("No row of X has a winner, so there is nothing to report.")
    groups = clusters_of(som, clusters, X)
    shown = most_varied(
        som, int(np.clip(_MOST_WEIGHTS // grid.units, _MOST_LISTED, _MOST_FEATURES))
    )
    listed = most_varied(som, _MOST_LISTED)
    content = {
        "summary": _summary(som, len(shown), distances),
        "geometry": {
            "shape": grid.shape,
            "shift": geometry.row_shift,
            "rowHeight": geometry.row_height,
            "corners": geometry.corners.tolist(),
            "bounds": geometry.bounds.tolist(),
        },
        "colors": {
            "values": _ramp(SEQUENTIAL),
            "distances": _ramp(DISTANCES),
            "empty": EMPTY,
            "unlabelled": UNLABELLED,
            "ink": INK,
        },
        "umatrix": rounded(som.umatrix(), DIGITS),
        "hits": np.bincount(units[units >= 0], minlength=grid.units).tolist(),
        "labels": None if labels is None else label_content(som, units, labels, groups),
        "clusters": cluster_content(som, groups, source, units, listed),
        "normalised": has_directions(som),
        "features": [
            column_content(som, column, source, units) | {"listed": column in listed}
            for column in shown
        ],
    }
    room = _PAGE_BYTES - len(to_json(content))
    content["nearest"] = nearest_rows(som, X, source, labels, distances, units, listed, room)
    return content


def _ramp(name: str) -> list[str]:
    return [to_hex(color) for color in colormaps[name](np.linspace(0, 1, 256))]


def _summary(som: SOM, shown: int, distances: NDArray[np.float64]) -> str:
    grid = som.map_.grid
    live, unplaced = len(most_varied(som)), np.isnan(distances).sum()
    parts = [
        f"{grid.shape[0]} × {grid.shape[1]} units, {grid.lattice}, {grid.boundary}",
        f"features: {live:,}" + (f" (the {shown:,} that vary most)" if shown < live else ""),
        f"rows: {len(distances):,}" + (f" ({unplaced:,} with no unit)" if unplaced else ""),
        f"quantization error: {np.nanmean(distances):.4g}",
    ]
    return " · ".join(parts)
