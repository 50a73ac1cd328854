"""Sort a table's columns into features and annotations."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.dataset import Dataset
from flashsom.readers import numerals
from flashsom.readers.columns import Columns
from flashsom.readers.options import Options
from flashsom.readers.values import prepared

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[Dd]")
_ROW_NUMBER_NAME = re.compile(
    r"#|key|index|idx|row|rownames|n[or]\.?|row[ _.]?(number|num|no|names)|unnamed: 0",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(
    r"[<>~≤≥]\s?[-+]?[\d.,]+|[-+]?[\d.,]+\s?[^\W\d_]{1,5}(/\w+)?|[-+]?[\d.,]+\s?°.?"
)
UNCHOSEN = "not among the columns"
_CELLS_SEEN = 300
# Fewer rows than this count 1, 2, 3... by chance too often.
_LEAST_COUNTED = 5


@dataclass
class Table:
    """Cells as a format's reader finds them.

    Attributes:
        frame: the columns in order. `place` turns a value of its index into words for a message.
        roles: the columns that the format itself sets aside, each with the reason.
        declared: whether the format says that all other columns are features.
        typed: whether the format gives each column a type, so that text of digits is still text.
        decimal: the decimal mark, when it is known; `usual_decimal` is the dialect's custom.
        aliases: a second name for each column.
        role_names: names for annotations in a file that names no columns.
    """

    frame: pd.DataFrame
    names: list[str] | None
    place: Callable[[int], str]
    roles: dict[int, str] = field(default_factory=dict)
    declared: bool = False
    typed: bool = False
    decimal: str | None = "."
    usual_decimal: str = "."
    aliases: list[str] = field(default_factory=list)
    role_names: dict[int, str] = field(default_factory=dict)


def to_dataset(table: Table, options: Options) -> Dataset:
    frame = table.frame.set_axis(range(table.frame.shape[1]), axis=1)
    columns = Columns(frame.shape[1], table.names, table.aliases, table.role_names)
    dtypes = list(frame.dtypes)
    unnamed = [j for j in range(len(dtypes)) if not (table.names and table.names[j])]
    void = set() if table.typed or table.declared else _void(frame, unnamed, table.names)
    reasons = dict(table.roles)
    if not table.declared:
        for j, dtype in enumerate(dtypes):
            if j not in void and (reason := _why_not_a_feature(frame, j, dtype, table, options)):
                reasons.setdefault(j, reason)
        numeric = [j for j in range(len(dtypes)) if j not in void and j not in reasons]
        reasons |= _keys(frame, numeric, table.names)
    usual = [j for j in range(len(dtypes)) if j not in void and j not in reasons]
    chosen = columns.choose(usual, options)
    taken = set(chosen) | void
    excluded = set(columns.find(options.exclude))
    aside = {
        j: "excluded" if j in excluded else reasons.get(j, UNCHOSEN)
        for j in range(len(dtypes))
        if j not in taken
    }
    for j in aside:
        if aside[j] == "numbers with units" and options.columns is None:
            warnings.warn(
                f"Column {columns.label(j)!r} is set aside: its numbers carry units or signs, as "
                f"in {frame[j].dropna().iloc[0]!r}. Remove those, or name it in `exclude`.",
                stacklevel=2,
            )
    features = frame[chosen]
    for j in chosen:
        if dtypes[j].kind not in "iufb":
            features = features.copy(deep=False)
            features[j] = _numbers(frame[j], columns.label(j), table, options)
    single = bool(chosen) and all(dtypes[j] == np.float32 for j in chosen)
    X = _row_major(features, np.float32 if single else np.float64)
    X = prepared(X, options)
    if np.isinf(X).any():
        row, col = np.argwhere(np.isinf(X))[0]
        raise ValueError(
            f"{table.place(frame.index[row])}, column {columns.label(chosen[col])!r}: the value is "
            "infinite. Give `missing='inf'` to leave such cells out."
        )
    annotations = pd.DataFrame(
        {columns.label(j): _annotation(frame[j]) for j in aside}, index=frame.index
    ).reset_index(drop=True)
    names = columns.feature_names(chosen)
    pinned = names or (chosen if chosen != list(range(len(dtypes) - len(void))) else None)
    return Dataset(
        X,
        names,
        annotations,
        options=options.kept(list(pinned) if pinned else None),
        set_aside={columns.label(j): reason for j, reason in aside.items()},
    )


def _void(frame: pd.DataFrame, unnamed: list[int], names: list[str] | None) -> set[int]:
    """Columns with no name and no values. Without a header, only those at either edge."""
    empty = {j for j in unnamed if pd.isna(frame.iat[0, j]) and not frame[j].count()}
    filled = [j for j in range(frame.shape[1]) if j not in empty]
    return {j for j in empty if names or not filled or not filled[0] < j < filled[-1]}


def _row_major(features: pd.DataFrame, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """Copied in runs of rows that stay in the cache."""
    if features.shape[1] > 256:
        return np.array(features.to_numpy(dtype, na_value=np.nan), order="C")
    X = np.empty(features.shape, dtype)
    arrays = [
        column.to_numpy()
        if isinstance(column.dtype, np.dtype)
        else column.to_numpy(dtype, na_value=np.nan)
        for _, column in features.items()
    ]
    step = max(1024, (1 << 16) // max(1, len(arrays)))
    for start in range(0, len(X), step):
        for j, array in enumerate(arrays):
            X[start : start + step, j] = array[start : start + step]
    return X


def _why_not_a_feature(
    frame: pd.DataFrame, j: int, dtype: Any, table: Table, options: Options
) -> str | None:
    if dtype.kind in "iuf":
        return None
    if dtype.kind in "bmM":
        return "true or false" if dtype.kind == "b" else "dates"
    if table.typed:
        return "text"
    column = frame[j]
    sample = column.iloc[:: max(1, len(column) // _CELLS_SEEN)].dropna()
    if len(sample) < _CELLS_SEEN // 10:
        sample = column.dropna()
        sample = sample.iloc[:: max(1, len(sample) // _CELLS_SEEN)]
    if len(sample) and all(isinstance(cell, date | time | timedelta) for cell in sample):
        return "dates"
    missing = options.missing_words
    cells = [c for c in map(str, sample) if c.strip() not in missing and not numerals.is_missing(c)]
    if len(sample) and not cells and not missing:
        return "text"
    numbers = sum(map(numerals.is_number, cells))
    # A column of numbers may hold one word many times, as with "n.d." below a detection limit.
    words = {cell for cell in cells if not numerals.is_number(cell)}
    if 2 * numbers >= len(cells) or len(set(cells) - words) > 2 * len(words):
        return None
    with_units = sum(bool(_WITH_UNIT.fullmatch(cell.strip())) for cell in cells)
    return "numbers with units" if with_units + numbers == len(cells) else "text"


def _keys(frame: pd.DataFrame, numeric: list[int], names: list[str] | None) -> dict[int, str]:
    """The numeric columns that only tell rows apart."""
    if len(numeric) < 2:
        return {}
    keys = {
        j: "an id"
        for j in numeric
        if names and _ID_NAME.fullmatch(names[j]) and _is_whole(frame[j])
    }
    first = numeric[0]
    leading = not any(frame[j].count() for j in range(first))
    if leading and first not in keys:
        column = frame[first]
        if names and not names[first] and any(names):
            keys[first] = "an unnamed index"
        elif _is_whole(column):
            values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
            counts = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
            padded = column.dtype.kind == "O" and column.is_unique
            if names and _ROW_NUMBER_NAME.fullmatch(names[first]):
                keys[first] = "an id"
            elif len(values) >= _LEAST_COUNTED and (
                counts or (padded and str(column.min())[0] == "0")
            ):
                keys[first] = "row numbers" if counts else "an id"
    return keys


def _is_whole(column: "pd.Series[Any]") -> bool:
    cells = column.iloc[:_CELLS_SEEN].dropna()
    if column.dtype.kind in "iuf":
        return len(cells) > 0 and all(float(cell).is_integer() for cell in cells)
    return len(cells) > 0 and not any(mark in str(cell) for cell in cells for mark in ".,")


def _numbers(
    column: "pd.Series[Any]", label: str, table: Table, options: Options
) -> NDArray[np.float64]:
    """A column that pandas left as text, converted one distinct cell at a time."""
    if column.dtype.kind in "mMc":
        raise ValueError(f"column {label!r} holds {column.dtype} values, not real numbers.")
    codes, distinct = pd.factorize(column.to_numpy(object))

    def refusal(position: int, problem: object) -> ValueError:
        place = table.place(column.index[int(np.argmax(codes == position))])
        return ValueError(f"{place}, column {label!r}: {problem}")

    cells = list(distinct)
    decimal = options.decimal or table.decimal
    if decimal is None:
        try:
            text = (cell for cell in cells if isinstance(cell, str))
            decimal = numerals.decimal_mark(text, table.usual_decimal) or table.usual_decimal
        except numerals.AmbiguousNumberError as error:
            raise refusal(cells.index(error.cell), error) from None
    missing = options.missing_words
    # The last entry serves the code -1 of an empty cell.
    values = np.full(len(cells) + 1, np.nan)
    for position, cell in enumerate(cells):
        if isinstance(cell, int | float | np.number):
            values[position] = cell
        elif (value := numerals.parse(cell := str(cell), decimal)) is not None:
            values[position] = value
        elif cell.strip() not in missing and not numerals.is_missing(cell):
            remedy = (
                f"Give `decimal` if the mark is not {decimal!r}"
                if numerals.is_number(cell)
                else f"Give `missing={cell.strip()[:40]!r}` if it stands for no value"
            )
            problem = f"{cell[:40]!r} is not a number. {remedy}, or `exclude={label!r}`."
            raise refusal(position, problem)
    return values[codes]


def _annotation(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Whole numbers stay whole beside gaps, and text that looks the same is the same."""
    if column.dtype == np.float64 and column.hasnans:
        values = column.dropna()
        if (values.abs() < 2**53).all() and (values == values.round()).all():
            return column.astype("Int64")
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    try:
        distinct = column.dropna().unique().tolist()
    except TypeError:  # Lists and records, from Parquet.
        return column
    tidy = {
        cell: clean or None
        for cell in distinct
        if isinstance(cell, str) and (clean := unicodedata.normalize("NFC", cell.strip())) != cell
    }
    return column.map(lambda cell: tidy.get(cell, cell)) if tidy else column
