"""Numbers as short JSON."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def rounded(values: ArrayLike, digits: int) -> list[float | None]:
    """Values to `digits` significant digits, and more where they differ only in later ones.

    Whole numbers stay as they are, and what is not finite becomes `None`.
    """
    array = np.asarray(values, dtype=float).ravel()
    finite = array[np.isfinite(array)]
    if len(finite) and np.ptp(finite):
        digits += max(0, int(np.log10(np.abs(finite).max() / np.ptp(finite))))
    return [_short(value, digits) if math.isfinite(value) else None for value in array.tolist()]


def _short(value: float, digits: int) -> float:
    if 10**digits <= abs(value) < 1e15:
        return round(value)
    short = float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def to_json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
