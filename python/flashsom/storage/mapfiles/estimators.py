"""The part of a map file that makes it a clustering, a classifier or a regressor."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.storage.archive import Arrays, require_arrays, require_fields
from flashsom.storage.mapfiles.parameters import decode_parameters, encode_parameters
from flashsom.storage.mapfiles.stored import (
    KEPT_PARAMETERS,
    StoredEstimator,
    StoredMap,
    encode_labels,
)


def write_estimator(stored: StoredMap, arrays: Arrays) -> dict[str, Any] | None:
    """The estimator's record. Its arrays are added to `arrays`."""
    if (estimator := stored.estimator) is None:
        return None
    som, names = estimator.som_params, _KINDS[estimator.kind][0]
    return {
        "kind": estimator.kind,
        "parameters": encode_parameters(estimator.params, names, stored, arrays),
        "som": som and encode_parameters(som, KEPT_PARAMETERS, stored, arrays),
    } | {name: encode_labels(name, values, arrays) for name, values in estimator.learned.items()}


def read_estimator(record: Any, arrays: Arrays, shape: tuple[int, int]) -> StoredEstimator:
    require_fields(record, kind=str, parameters=dict, som=dict | None)
    if record["kind"] not in _KINDS:
        raise ValueError(f"it holds an estimator of an unknown kind, {record['kind']!r}")
    names, read = _KINDS[record["kind"]]
    return StoredEstimator(
        record["kind"],
        decode_parameters(record["parameters"], names, arrays),
        None
        if record["som"] is None
        else decode_parameters(record["som"], KEPT_PARAMETERS, arrays),
        read(record, arrays, shape),
    )


def _clustering(record: dict[str, Any], arrays: Arrays, shape: tuple[int, int]) -> Arrays:
    require_arrays(arrays, unit_codes=2)
    codes, names = arrays["unit_codes"], _distinct("cluster_names", record, arrays)
    if not names.dtype.hasobject and (names.dtype != np.int64 or (names < 0).any()):
        raise ValueError("its clusters' names are neither text nor whole numbers from 0")
    used = np.unique(codes[codes != -1])
    if codes.shape != shape or not np.array_equal(used, np.arange(len(names))):
        raise ValueError("its clusters do not fit its units, or their names")
    return {"unit_codes": codes.astype(np.int64), "cluster_names": names}


def _classifier(record: dict[str, Any], arrays: Arrays, shape: tuple[int, int]) -> Arrays:
    require_arrays(arrays, unit_proba=3, class_prior=1)
    classes = _distinct("classes", record, arrays)
    learned = {name: arrays[name].astype(np.float64) for name in ("unit_proba", "class_prior")}
    for shares, leading in zip(learned.values(), (shape, ()), strict=True):
        if shares.shape != (*leading, len(classes)):
            raise ValueError("its shares do not fit its units, or its classes")
        if not ((shares >= 0).all() and np.allclose(shares.sum(axis=-1), 1)):
            raise ValueError("its shares of the classes do not add up to 1")
    return learned | {"classes": classes}


def _regressor(record: dict[str, Any], arrays: Arrays, shape: tuple[int, int]) -> Arrays:
    require_arrays(arrays, unit_values=3 if np.ndim(arrays.get("unit_values", 0)) == 3 else 2)
    values = arrays["unit_values"].astype(np.float64)
    if values.shape[:2] != shape or not values.size or not np.isfinite(values).all():
        raise ValueError("its targets are not finite numbers for each unit")
    return {"unit_values": values}


def _distinct(name: str, record: dict[str, Any], arrays: Arrays) -> NDArray[Any]:
    """Labels as `encode_labels` wrote them, which are all text if they are clusters' names."""
    if name in arrays:
        labels = arrays[name]
    else:
        require_fields(record, **{name: list})
        allowed = str if name == "cluster_names" else str | int | float
        if not all(isinstance(label, allowed) for label in record[name]):
            raise ValueError(f"its field {name!r} holds a label of the wrong type")
        labels = np.array(record[name], dtype=object)
    if labels.ndim != 1 or labels.dtype.kind == "V" or len(set(labels.tolist())) != len(labels):
        raise ValueError(f"its field {name!r} is not a list of distinct labels")
    return labels


# Each kind's parameters, and the reader of what it has learned.
_KINDS: dict[str, tuple[tuple[str, ...], Callable[..., Arrays]]] = {
    "clustering": (("n_clusters", "method", "prefit", "random_state"), _clustering),
    "classifier": (("supervision", "random_state"), _classifier),
    "regressor": (("supervision", "random_state"), _regressor),
}
