"""Missing-value codes and the arcsinh transform."""

import re
import warnings
from ast import literal_eval
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.options import Options

# -999.25 is the null of well logs.
_NEGATIVE_NINES = re.compile(r"-9{2,}(\.9+)?|-999\.25")
# Nines, negative hundreds or repeated digits, the least 16-bit number, and netCDF's fill values.
_CODE = re.compile(r"9{3,}(\.9+)?|(99|-9)\.9+|-[1-9]0{2,}|-(\d)\2{2,}|-3276[78]|.*e\+\d+")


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


def logged(values: NDArray[Any], unit: Any) -> NDArray[Any]:
    """log(1 + x / unit), mirrored below zero. It keeps 0 at 0 and can be undone."""
    return np.asarray(np.copysign(np.log1p(np.abs(values) / unit), values))


def in_file_units(kept: dict[str, Any], name: str, values: NDArray[Any]) -> NDArray[Any]:
    """A feature's values, with the transform undone that a Dataset or map has kept."""
    if unit := kept.get("log", {}).get(name):
        return np.asarray(np.copysign(np.expm1(np.abs(values)) * unit, values))
    return np.sinh(values) * kept["cofactor"] if "cofactor" in kept else values


def indicator_names(name: str, levels: list[Any]) -> list[str]:
    """The features that stand for a category column."""
    return [f"{name}={level}" for level in levels]


def transform_name(kept: dict[str, Any], name: str) -> str | None:
    """What the options that a Dataset or map has kept did to a feature, as a formula."""
    if unit := kept.get("log", {}).get(name):
        return f"log(1 + {name})" if unit == 1 else f"log(1 + {name} / {unit:g})"
    categories = kept.get("categorical", {}).items()
    if "cofactor" not in kept or any(name in indicator_names(*each) for each in categories):
        return None
    return f"arcsinh({name} / {kept['cofactor']:g})"


def refuse_codes(X: NDArray[Any], label: Callable[[int], str], options: Options) -> None:
    """Refuse an extreme value that is written like a code for no value, and lies apart.

    A trained map only warns, since it may have been trained on that very value.
    """
    suspects = defaultdict(list)
    for ends in _extremes(X):
        for value in np.unique(ends[(ends >= 99) | (ends <= -9)]):
            code = str(value).removesuffix(".0")
            least = 1 if _NEGATIVE_NINES.fullmatch(code) else 2 if _CODE.fullmatch(code) else 0
            if least and float(code) not in options.real:
                for j in np.flatnonzero(ends == value):
                    if _lies_apart(X[:, j], value, least):
                        suspects[code].append(label(int(j)))
    for code, columns in suspects.items():
        problem = Message(
            f"value {code} lies far from the rest in {listed(columns, 5)}. Give ",
            Option("missing", literal_eval(code)),
            " if it stands for no value, or ",
            Option("real", literal_eval(code)),
            " if it was measured.",
        )
        if options.map_features is None:
            raise ValueError(Message("the ", problem))
        warnings.warn(Message("The ", problem), stacklevel=2)


def _lies_apart(column: NDArray[Any], value: Any, least_count: int) -> bool:
    """Whether it is the only negative value, or further from the others than they are spread."""
    same = column == value
    rest = column[~same & ~np.isnan(column)]
    if not len(rest) or np.count_nonzero(same) < least_count:
        return False
    code, low, high = float(value), float(rest.min()), float(rest.max())
    return code < 0 <= low or max(low - code, code - high) > high - low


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
