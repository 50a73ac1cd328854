"""The labels of the rows that each unit wins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.explorer.numbers import DIGITS, rounded
from flashsom.plot.drawing.colors import Categories, measurements
from flashsom.plot.drawing.text import name_of
from flashsom.plot.unit_values import counts_by_label
from flashsom.som import SOM

_MOST_LABELS = 1_000


def label_content(som: SOM, units: NDArray[Any], labels: Any, groups: Categories) -> dict[str, Any]:
    """Classes counted by unit, or a measurement's mean by unit and by cluster."""
    name = name_of(labels) or "Labels"
    if (values := measurements(labels, len(units))) is None:
        classes = Categories.of(labels, len(units)).lumped(_MOST_LABELS)
        return {"name": name, **counted_by_unit(som, units, classes)}
    known = (units >= 0) & ~np.isnan(values)
    totals = np.bincount(units[known], values[known], som.map_.grid.units)
    counts = np.bincount(units[known], minlength=len(totals))
    by_cluster = (
        np.bincount(groups.codes + 1, sums, len(groups.names) + 1)[1:] for sums in (totals, counts)
    )
    return {
        "name": name,
        "means": _means(totals, counts),
        "measured": counts.tolist(),
        "clusterMeans": _means(*by_cluster),
    }


def counted_by_unit(som: SOM, units: NDArray[Any], classes: Categories) -> dict[str, Any]:
    """`counts` holds, for each unit: code, count, code, count, the commonest first."""
    unit, code, counts = counts_by_label(som, units, classes)
    pairs = np.column_stack([code, counts])[np.lexsort((-counts, unit))]
    by_unit = np.split(pairs, np.searchsorted(unit, np.arange(1, som.map_.grid.units)))
    return {
        "names": classes.names,
        "colors": classes.colors,
        "counts": [own.ravel().tolist() for own in by_unit],
    }


def _means(totals: NDArray[Any], counts: NDArray[Any]) -> list[float | None]:
    return rounded(totals / np.where(counts, counts, np.nan), DIGITS)
