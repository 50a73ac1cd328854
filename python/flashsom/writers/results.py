"""What a model says of each row, as columns that go beside the row's own."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.wrapper import map_of


def verdicts(model: Any) -> dict[str, Any]:
    """`cluster` or `prediction` for each unit, and a last entry for unit -1, as `predict` gives.

    Text is a Categorical. Several targets are `prediction_0`, `prediction_1`, and so on.
    """
    if hasattr(model, "cluster_names_"):
        return {"cluster": _named(model.cluster_names_, np.append(model.unit_codes_, -1))}
    if hasattr(model, "classes_"):
        likeliest = np.append(model.unit_proba_.argmax(axis=2), model.class_prior_.argmax())
        return {"prediction": _named(model.classes_, likeliest)}
    if not hasattr(model, "unit_values_"):
        return {}
    values = model.unit_values_.reshape(map_of(model).map_.grid.units, -1)
    targets = [np.append(target, np.nan) for target in values.T]
    if len(targets) == 1:
        return {"prediction": targets[0]}
    return {f"prediction_{j}": target for j, target in enumerate(targets)}


def by_row(by_unit: dict[str, Any], distances: Any, units: Any) -> dict[str, Any]:
    """The columns of `annotate`, given the `verdicts`."""
    return {"unit": units, "distance": distances} | {n: own[units] for n, own in by_unit.items()}


def _named(names: NDArray[Any], codes: NDArray[Any]) -> Any:
    if names.dtype.kind in "OUS":
        return pd.Categorical.from_codes(codes, pd.Index(names))
    return names[codes] if codes.min() >= 0 else np.append(names, -1)[codes]


class Results:
    """The columns that an export adds. All but `distance` and `observed` follow from the unit."""

    def __init__(self, model: Any) -> None:
        som = map_of(model)
        units = np.arange(som.map_.grid.units + 1)
        places = np.divmod(units, som.weights_.shape[1])
        self._row, self._col = (pd.arrays.IntegerArray(a, units == units[-1]) for a in places)
        self._used = som.map_.space.factors > 0
        self._by_unit = verdicts(model)
        if som.unit_labels_ is not None:
            labels = np.append(som.unit_labels_.astype(object), np.array([None]))
            self._by_unit["unit_label"] = pd.Categorical(labels)

    def of(self, X: Any, distances: NDArray[Any], units: NDArray[Any]) -> pd.DataFrame:
        columns = {"unit": units, "row": self._row[units], "col": self._col[units]}
        columns |= {"distance": distances, "observed": self._used.sum() - _gaps(X, self._used)}
        columns |= {name: table[units] for name, table in self._by_unit.items()}
        return pd.DataFrame(columns, copy=False)


def _gaps(X: Any, used: NDArray[np.bool_]) -> Any:
    if isinstance(X, np.ndarray):
        missing = np.isnan(X)
        return missing[:, used].sum(axis=1) if missing.any() else np.zeros(len(X), np.int64)
    before = np.concatenate([[0], np.cumsum(np.isnan(X.data) & used[X.indices])])
    return np.diff(before[X.indptr])


def repeated(theirs: Any, ours: dict[str, Any]) -> list[str]:
    """Those of our columns that the user's data holds already, as it does after `annotate`."""

    def same(a: Any, b: Any) -> bool:
        a, b = np.asarray(a).ravel(), np.asarray(b).ravel()
        known = pd.notna(a)
        return np.array_equal(known, pd.notna(b)) and np.array_equal(a[known], b[known])

    return [name for name, column in ours.items() if same(theirs[name], column)]


def giving_way(theirs: Collection[Any], ours: Collection[str]) -> dict[str, str]:
    """New names for the user's columns that are called like ours: `unit` becomes `data_unit`."""
    renamed = {}
    for name in [name for name in ours if name in theirs]:
        renamed[name] = f"data_{name}"
        while renamed[name] in theirs:
            renamed[name] = f"data_{renamed[name]}"
    return renamed
