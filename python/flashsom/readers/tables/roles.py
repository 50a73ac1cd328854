"""Tell a table's measurements from its text, dates, ids and totals."""

import re
import warnings
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from flashsom.readers.options import Options
from flashsom.readers.tables import numerals
from flashsom.readers.tables.table import Table

MIXED = "numbers mixed with text"

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[Dd]")
_ROW_NUMBER_NAME = re.compile(
    r"#|key|index|idx|row|rownames|n[or]\.?|row[ _.]?(number|num|no|names)|unnamed: 0",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(
    r"[<>~≤≥]\s?[-+]?[\d.,]+|[-+]?[\d.,]+\s?[^\W\d_]{1,5}(/\w+)?|[-+]?[\d.,]+\s?°.?"
)
_DATE_NAME = re.compile(r"(.*[ _.])?(date|day|datum|datetime|timestamp)", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|mean|average", re.IGNORECASE)
# A spreadsheet's day number in 1954. Dates written 20240131, or in seconds, are larger still.
_LEAST_DATE = 20_000
_CELLS_SEEN = 300
# Fewer rows than this count 1, 2, 3... by chance too often.
_LEAST_COUNTED = 5


def without_totals(table: Table) -> pd.DataFrame:
    """The frame without last rows that are called totals or means and prove to be so."""
    frame = table.frame
    while len(frame) > 2 and not (table.typed or table.declared):
        last, rest = [str(cell).strip(" :") for cell in frame.iloc[-1, :50]], frame.iloc[:-1, :50]
        if not any(map(_TOTAL.fullmatch, last)):
            break
        place = table.place(frame.index[-1])
        if not any(_sums_up(cell, rest.iloc[:, j]) for j, cell in enumerate(last)):
            warnings.warn(
                f"The last row ({place}) may be a total; it is read as data.", stacklevel=2
            )
            break
        warnings.warn(f"The row of totals ({place}) is left out.", stacklevel=2)
        frame = frame.iloc[:-1]
    return frame


def _sums_up(cell: str, column: "pd.Series[Any]") -> bool:
    value = numerals.any_value(cell)
    if not value:
        return False
    values = pd.to_numeric(column, errors="coerce")
    return bool(np.isclose(value, [values.sum(), values.mean()], 1e-4).any())


def find_roles(
    frame: pd.DataFrame, table: Table, options: Options
) -> tuple[set[int], dict[int, str]]:
    """The columns that are only padding, and why each other column that is no feature is none."""
    if table.declared:
        return set(), table.roles
    names = table.names
    unnamed = [j for j in range(frame.shape[1]) if not (names and names[j])]
    void = set() if table.typed else _void(frame, unnamed, names)
    reasons = {
        j: reason
        for j, dtype in enumerate(frame.dtypes)
        if j not in void and dtype.kind not in "iuf"
        if (reason := _why_not_numbers(frame[j], table, options))
    } | table.roles
    numeric = [j for j in range(frame.shape[1]) if j not in void and j not in reasons]
    return void, reasons | _keys(frame, numeric, names)


def _void(frame: pd.DataFrame, unnamed: list[int], names: list[str] | None) -> set[int]:
    """Columns with no name and no values. Without a header, only those at either edge."""
    empty = {j for j in unnamed if pd.isna(frame.iat[0, j]) and not frame[j].count()}
    filled = [j for j in range(frame.shape[1]) if j not in empty]
    return {j for j in empty if names or not filled or not filled[0] < j < filled[-1]}


def _why_not_numbers(column: "pd.Series[Any]", table: Table, options: Options) -> str | None:
    if column.dtype.kind in "bmM":
        return "true or false" if column.dtype.kind == "b" else "dates"
    if table.typed:
        return "text"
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
    return MIXED if 5 * numbers >= len(cells) or with_units + numbers == len(cells) else "text"


def _keys(frame: pd.DataFrame, numeric: list[int], names: list[str] | None) -> dict[int, str]:
    """The numeric columns that only tell rows apart or date them."""
    if len(numeric) < 2:
        return {}
    keys = {
        j: "an id"
        for j in numeric
        if names and _ID_NAME.fullmatch(names[j]) and _is_whole(frame[j])
    }
    for j in numeric:
        dated = names and _DATE_NAME.fullmatch(names[j]) and frame[j].dtype.kind in "iuf"
        if dated and frame[j].count() and frame[j].min() >= _LEAST_DATE:
            keys[j] = "dates"
    first = numeric[0]
    leading = not any(frame[j].count() for j in range(first))
    if leading and first not in keys:
        column = frame[first]
        if names and not names[first] and any(names):
            keys[first] = "an unnamed index"
        elif _is_whole(column):
            # As text, a whole number past float64 is infinite, where an int would overflow.
            cells = column.astype(str) if column.dtype == object else column
            values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
            counts = bool((np.diff(values) == 1).all())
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
