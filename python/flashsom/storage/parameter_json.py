"""Parameters as JSON, with their arrays set aside. What JSON lacks is an object of one key."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from flashsom import schedules
from flashsom.storage.archive import Arrays

_SCHEDULES = {
    kind.__name__: kind
    for kind in (
        schedules.Exponential,
        schedules.Geometric,
        schedules.InverseTime,
        schedules.Linear,
        schedules.Piecewise,
    )
}


def encode(value: Any, arrays: Arrays) -> Any:
    """The JSON form of `value`. Its arrays are added to `arrays`."""
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": encode([list(item) for item in value.items()], arrays)}
    if type(value) in _SCHEDULES.values():
        return {type(value).__name__: encode(list(vars(value).values()), arrays)}
    if (array := np.asarray(value)).dtype.kind in "biuf":
        name = f"parameter_{len(arrays)}"
        arrays[name] = array
        return {"array": name}
    raise ValueError(
        f"A file cannot hold the parameter {value!r}. Use numbers, arrays or flashsom.schedules."
    )


def decode(form: Any, arrays: Arrays) -> Any:
    if isinstance(form, list):
        return [decode(item, arrays) for item in form]
    if not isinstance(form, dict):
        return form
    ((kind, content),) = form.items()
    if kind == "array":
        return arrays[content]
    items = decode(content, arrays)
    if kind in _SCHEDULES:
        return _SCHEDULES[kind](*items)
    return {"tuple": tuple, "dict": dict}[kind](items)
