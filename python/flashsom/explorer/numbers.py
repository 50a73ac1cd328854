"""Numbers and the cells of tables as short JSON."""

import json
import math
import sys
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from flashsom.plot.drawing.text import shorten

DIGITS = 4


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


def cells(values: "pd.Series[Any]", digits: int, longest: int = sys.maxsize) -> list[Any]:
    """Fractions as rounded numbers, and all else as text of up to `longest` characters."""
    if getattr(values.dtype, "categories", values).dtype.kind == "f":
        return rounded(values.astype(float), digits)
    words = zip(values.astype(object), values.isna(), strict=True)
    return [None if missing else shorten(str(word), longest) for word, missing in words]


def to_json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
