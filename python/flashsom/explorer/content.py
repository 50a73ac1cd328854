"""What the page knows of the map. Lists by unit are in the order of unit numbers."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from flashsom.explorer.nearest import nearest_rows
from flashsom.explorer.numbers import rounded, to_json
from flashsom.plot.annotations import with_annotations
from flashsom.plot.drawing.colors import (
    DISTANCES,
    EMPTY,
    INK,
    SEQUENTIAL,
    UNLABELLED,
    Categories,
    measurements,
)
from flashsom.plot.drawing.geometry import CellGeometry
from flashsom.plot.drawing.text import name_of
from flashsom.plot.features import choose_features, feature_names, weight_transform
from flashsom.plot.unit_values import Clusters, clusters_of, counts_by_label
from flashsom.som import SOM
from flashsom.som_access import (
    source_for,
    split_labels,
)

_DIGITS = 4
# The nearest rows get what the map leaves of this, which keeps a page under 5 MB.
_PAGE_BYTES = 4_500_000
_MOST_WEIGHTS = 2_000_000
_MOST_FEATURES = 5_000
_MOST_LISTED = 50
_MOST_LABELS = 1_000


def page_content(som: SOM, X: Any, labels: Any, clusters: Clusters | None) -> dict[str, Any]:
    grid, geometry = som.map_.grid, CellGeometry(som.map_.grid)
    X, labels = split_labels(som, with_annotations(som, X), labels)
    source = source_for(som, X)
    distances, units = (np.asarray(found)[:, 0] for found in som.map_.winners(source, 1))
    if (units < 0).all():
        raise ValueError("No row of X has a winner, so there is nothing to report.")
    hits = np.bincount(units[units >= 0], minlength=grid.units)
    groups = clusters_of(som, clusters, X)
    names = feature_names(som)
    shown = choose_features(
        som, None, int(np.clip(_MOST_WEIGHTS // grid.units, _MOST_LISTED, _MOST_FEATURES))
    )
    listed = choose_features(som, None, _MOST_LISTED)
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
        "umatrix": rounded(som.umatrix(), _DIGITS),
        "hits": hits.tolist(),
        "clusters": {
            "asked": clusters is not None,
            "names": groups.names,
            "colors": groups.colors,
            "codes": groups.codes.tolist(),
            "borders": geometry.borders(groups.codes).round(2).tolist(),
        },
        "transform": weight_transform(som),
        "features": [
            {
                "name": names[column],
                "weights": rounded(som.weights_[..., column], _DIGITS),
                "listed": column in listed,
            }
            for column in shown
        ],
        "labels": None if labels is None else _labels(som, units, labels),
    }
    room = _PAGE_BYTES - len(to_json(content))
    content["nearest"] = nearest_rows(som, X, source, labels, distances, units, listed, room)
    return content


def _ramp(name: str) -> list[str]:
    return [to_hex(color) for color in colormaps[name](np.linspace(0, 1, 256))]


def _summary(som: SOM, shown: int, distances: NDArray[np.float64]) -> str:
    grid = som.map_.grid
    live, unplaced = np.count_nonzero(som.map_.space.factors), np.isnan(distances).sum()
    parts = [
        f"{grid.shape[0]} × {grid.shape[1]} units, {grid.lattice}, {grid.boundary}",
        f"features: {live:,}" + (f" (the {shown:,} that vary most)" if shown < live else ""),
        f"rows: {len(distances):,}" + (f" ({unplaced:,} with no unit)" if unplaced else ""),
        f"quantization error: {np.nanmean(distances):.4g}",
    ]
    return " · ".join(parts)


def _labels(som: SOM, units: NDArray[Any], labels: Any) -> dict[str, Any]:
    """A measurement's mean by unit, or by unit: code, count, code, count, the commonest first."""
    title, size = name_of(labels) or "Labels", som.map_.grid.units
    if (values := measurements(labels, len(units))) is not None:
        known = (units >= 0) & ~np.isnan(values)
        totals = np.bincount(units[known], values[known], size)
        counts = np.bincount(units[known], minlength=size)
        return {
            "title": title,
            "means": rounded(totals / np.where(counts, counts, np.nan), _DIGITS),
            "measured": counts.tolist(),
        }
    categories = Categories.of(labels, len(units)).lumped(_MOST_LABELS)
    unit, code, counts = counts_by_label(som, units, categories)
    pairs = np.column_stack([code, counts])[np.lexsort((-counts, unit))]
    by_unit = np.split(pairs, np.searchsorted(unit, np.arange(1, size)))
    return {
        "title": title,
        "names": categories.names,
        "colors": categories.colors,
        "counts": [own.ravel().tolist() for own in by_unit],
    }
