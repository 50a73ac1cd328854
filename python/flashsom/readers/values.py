"""Missing-value codes and the arcsinh transform."""

import re
import warnings
from ast import literal_eval
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.options import Options

_CELLS_SEEN = 1 << 15
_LEAST_ROWS_SEEN = 200
# A sensor that saturates repeats a value too, but with all its digits.
_ROUND = re.compile(r"-?\d+(\.\d\d?)?|.*e\+\d+")
_NINES = re.compile(r"-?9{3,}(\.9*)?|-99(\.9*)?")


def changes_values(options: Options) -> bool:
    return bool(options.missing_codes) or options.cofactor is not None


def prepared(X: NDArray[Any], options: Options, *, copy: bool = True) -> NDArray[Any]:
    """`X` with NaN for the codes in `missing`, then arcsinh(x / cofactor)."""
    if not changes_values(options):
        return X
    result = X.astype(np.result_type(X.dtype, np.float32), copy=copy)
    for code in options.missing_codes:
        # A code such as -99.9 matches at the precision in which the file holds it.
        with np.errstate(over="ignore"):
            result[np.equal(X, X.dtype.type(code) if X.dtype.kind == "f" else code)] = np.nan
        if np.isinf(code):
            result[np.isinf(result)] = np.nan
    if options.cofactor is not None:
        np.arcsinh(np.divide(result, options.cofactor, out=result), out=result)
    return result


def transform_name(kept: dict[str, Any], name: str) -> str | None:
    """What the options that a Dataset or map has kept did to a feature, as a formula."""
    return f"arcsinh({name} / {kept['cofactor']:g})" if "cofactor" in kept else None


def warn_of_codes(X: NDArray[Any], names: list[str] | None) -> None:
    """Point out extreme values that repeat far from the rest of their columns."""
    sample = np.sort(
        X[:: max(1, min(X.size // _CELLS_SEEN, len(X) // _LEAST_ROWS_SEEN))].T.astype(float)
    )
    low, high = _extremes(X)
    suspects = defaultdict(list)
    for ends, sign in ((low, 1), (high, -1)):
        rest = sign * np.where(sample == ends[:, None], np.nan, sample)
        nearest, farthest = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
        with np.errstate(all="ignore"):
            ratio = (nearest - sign * ends) / (farthest - nearest)
        for j in np.flatnonzero(ratio > 0.1):
            code = str(ends[j]).removesuffix(".0")
            far = (ratio[j] > 1 and _ROUND.fullmatch(code)) or _NINES.fullmatch(code)
            varied = len(np.unique(rest[j][~np.isnan(rest[j])])) >= 5
            if far and varied and np.count_nonzero(X[:, j] == ends[j]) >= 2:
                suspects[code].append(names[j] if names else f"column {j + 1}")
    for code, columns in suspects.items():
        warnings.warn(
            Message(
                f"The value {code} repeats far from the rest in {listed(columns, 5)}. "
                "If it stands for no value, give ",
                Option("missing", literal_eval(code)),
                ".",
            ),
            stacklevel=2,
        )


def _extremes(X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each column's least and greatest value. NumPy reduces long rows far faster than short."""
    fold = max(1, min(len(X), 4096 // X.shape[1]))
    whole = len(X) - len(X) % fold
    folded = X[:whole].reshape(-1, fold * X.shape[1])
    low, high = (
        end.reduce(np.vstack([end.reduce(folded).reshape(fold, -1), X[whole:]]))
        for end in (np.fmin, np.fmax)
    )
    return low, high
