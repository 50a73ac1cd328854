"""Numbers and the cells of tables as short JSON."""

import json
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
    size = np.abs(array)
    with np.errstate(all="ignore"):
        power = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(size)), 0, 23)
        short = np.rint(array * power) / power
        # Past these limits, a float cannot hold the power of ten or the digits exactly.
        exact = (size == 0) | ((power <= 1e22) & (size * power < 1e15))
    result, whole = short.astype(object), exact & (short == np.floor(short))
    result[whole] = short[whole].astype(np.int64)
    result[~exact] = [float(f"{value:.{digits}g}") for value in array[~exact].tolist()]
    result[~np.isfinite(array)] = None
    return list(result)


def cells(values: "pd.Series[Any]", digits: int, longest: int = sys.maxsize) -> list[Any]:
    """Fractions as rounded numbers, and all else as text of up to `longest` characters."""
    if getattr(values.dtype, "categories", values).dtype.kind == "f":
        return rounded(values.astype(float), digits)
    words = zip(values.astype(object), values.isna(), strict=True)
    return [None if missing else shorten(str(word), longest) for word, missing in words]


def to_json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
