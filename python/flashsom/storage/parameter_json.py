"""Parameters as JSON, with their arrays set aside. What JSON lacks is an object of one key."""

from collections.abc import Callable, Mapping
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
_MAKERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "dict": lambda *pairs: dict(pairs),
    **_SCHEDULES,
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
    if kind == "array" and isinstance(content, str) and content in arrays:
        return arrays[content]
    if kind not in _MAKERS or not isinstance(content, list):
        raise ValueError(f"it holds a parameter of an unknown form, {kind!r}")
    items = decode(content, arrays)
    try:
        return _MAKERS[kind](*items)
    except TypeError as error:
        raise ValueError(f"its {kind} has the wrong parts: {error}") from None
