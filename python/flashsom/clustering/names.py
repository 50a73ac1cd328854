"""The names of clusters: all whole numbers from 0, as int64, or all text, as objects."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.readers.columns import listed


def named(names: NDArray[Any], codes: NDArray[np.integer]) -> NDArray[Any]:
    """The name for each code. That of code -1 is -1 among numbers, and None among text."""
    return np.append(names, np.array([None if names.dtype.hasobject else -1])).take(codes)


def renamed(names: NDArray[Any], mapping: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct new names, and each old cluster's place among them.

    Numbers are sorted, and text keeps the order of the old clusters.
    """
    import pandas as pd

    if not hasattr(mapping, "items") or isinstance(mapping, pd.DataFrame):
        raise TypeError(
            "mapping must be a dict or a Series from clusters to their new names, but got "
            f"{type(mapping).__name__}."
        )
    # As text, 3 and "3" are one cluster, so a number still finds it once others have words.
    new: dict[str, int | str] = {str(name): name for name in names.tolist()}
    given: dict[str, int | str] = {}
    for key, value in mapping.items():
        old, name = str(_plain(key)), _plain(value)
        if old not in new:
            raise ValueError(
                f"There is no cluster {_plain(key)!r}. The clusters are {listed(list(new), 40)}."
            )
        if not (name.strip() if isinstance(name, str) else type(name) is int and 0 <= name < 2**63):
            raise ValueError(
                f"Cluster {old} is given {name!r}, but a name is text or a whole number from 0."
            )
        name = name.strip() if isinstance(name, str) else name
        if given.setdefault(old, name) != name:
            raise ValueError(f"Cluster {old} is given two names, {given[old]!r} and {name!r}.")
    chosen = list((new | given).values())
    if all(isinstance(name, int) for name in chosen):
        return np.unique(np.array(chosen, np.int64), return_inverse=True)
    places, words = pd.factorize(np.array(list(map(str, chosen)), object))
    return words, places


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and 3.0 as 3, since a table's numbers are often floats."""
    value = value.item() if isinstance(value, np.generic) else value
    whole = isinstance(value, Real) and not isinstance(value, int) and float(value).is_integer()
    return int(value) if whole else value
