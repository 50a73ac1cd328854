"""Tell a table's measurements from its text, dates and ids."""

import re
from contextlib import suppress
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from flashsom.readers.options import Options
from flashsom.readers.tables import numerals
from flashsom.readers.tables.table import Table

MIXED = "numbers mixed with text"

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|unnamed: 0(\.\d+)?)|.*[a-z]I[Dd]|I[Dd][A-Z][a-z].*"
)
# Such words end like an id, but name measurements.
_NO_WORD = r"(?!(?i:.*(ac|lip|flu|liqu|sol|hum|pa|val|cov|[bg]r|ero|[eo]no)id|a?b?id)$)"
_MAYBE_ID = re.compile(_NO_WORD + r".*(ID|[a-z]{3}id|[ _.][Nn][or]\.?)")
_MAYBE_CODE = re.compile(_NO_WORD + r".*((?i:id\d?|number|code|key|#)|[a-z]No)")
_ROW_NUMBER_NAME = re.compile(r"(?i)#|key|index|idx|n[or]\.?|row([ _.]?(number|num|no|names))?")
_WITH_UNIT = re.compile(
    r"[<>~≤≥]\s?[-+]?[\d.,]+|[-+]?[\d.,]+\s?[^\W\d_]{1,5}(/\w+)?|[-+]?[\d.,]+\s?°.?"
)
_MEASURED = re.compile(r"[<>≤≥].+|[-+]?\d*[.,]\d+( \S{1,5})?")
_DATE_NAME = re.compile(r"(.*[ _.])?(date|datum|datetime|timestamp|(?<!per.)day)", re.IGNORECASE)
_MOST_STRAY_WORDS = 3
# A spreadsheet's day number in 1954. Dates written 20240131, or in seconds, are larger still.
_LEAST_DATE = 20_000
_CELLS_SEEN = 300
# Fewer rows than this count 1, 2, 3... by chance too often.
_LEAST_COUNTED = 5
# Months, hours and days count up too, but not for longer than this.
_LONGEST_CYCLE = 31


def find_roles(
    frame: pd.DataFrame, table: Table, options: Options
) -> tuple[set[int], dict[int, str]]:
    """The columns that are only padding, and why each other column that is no feature is none."""
    if table.declared:
        return set(), table.roles
    names = table.names
    void = set() if table.typed else _void(frame, names)
    reasons = {
        j: reason
        for j, dtype in enumerate(frame.dtypes)
        if j not in void and dtype.kind not in "iuf"
        if (reason := _why_not_numbers(frame[j], table, options))
    } | table.roles
    numeric = [j for j in range(frame.shape[1]) if j not in void and j not in reasons]
    keys = _keys(frame, numeric, names)
    # A map with a feature for each unnamed column was trained on the later counters too.
    all_taken = not names and options.map_features == len(numeric) and numeric[0] not in keys
    return void, reasons if all_taken else reasons | keys


def _void(frame: pd.DataFrame, names: list[str] | None) -> set[int]:
    """Columns with no name and no values. Without a header, only those at either edge."""
    gaps = np.flatnonzero(frame.iloc[0].isna()).tolist()
    empty = {j for j in gaps if not (names and names[j]) and not frame[j].count()}
    filled = [j for j in range(frame.shape[1]) if j not in empty]
    return {j for j in empty if names or not filled or not filled[0] < j < filled[-1]}


def _why_not_numbers(column: "pd.Series[Any]", table: Table, options: Options) -> str | None:
    if column.dtype.kind in "bmM":
        return "true or false" if column.dtype.kind == "b" else "dates"
    if table.typed:
        return "text"
    sample = (column := column.dropna()).iloc[:: max(1, len(column) // _CELLS_SEEN)]
    if len(column) > _CELLS_SEEN and sample.nunique() <= _MOST_STRAY_WORDS:
        # A few words, such as <LOD, may hide rare numbers.
        closer = column.iloc[:: max(1, len(column) // _CELLS_SEEN**2)].drop_duplicates()
        sample = pd.concat([sample, closer.iloc[:_CELLS_SEEN]])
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
    measured = [cell for cell in cells if _MEASURED.fullmatch(cell.strip())]
    # Limits alone (<18, >65) and values that mostly repeat (0.5 mg, 1.0 mg) are classes.
    flagged = {cell for cell in measured if cell.strip()[0] not in "<>≤≥"}
    exact = numbers or 2 * len(flagged) > len(measured)
    if measured and exact and len(words.difference(measured)) <= _MOST_STRAY_WORDS:
        return None
    with_units = sum(bool(_WITH_UNIT.fullmatch(cell.strip())) for cell in cells)
    mixed = 5 * numbers >= len(cells) or (numbers and len(words) == 1)
    return MIXED if mixed or with_units + numbers == len(cells) else "text"


def _keys(frame: pd.DataFrame, numeric: list[int], names: list[str] | None) -> dict[int, str]:
    """The numeric columns that only tell rows apart or date them."""
    if len(numeric) < 2:
        return {}
    keys = {}
    for j, name in ((j, names[j]) for j in numeric) if names else ():
        # A name that merely ends like an id needs values that tell the rows apart.
        is_id = _ID_NAME.fullmatch(name) or (_MAYBE_ID.fullmatch(name) and frame[j].is_unique)
        if is_id and _is_whole(frame[j]):
            keys[j] = "an id"
        elif frame[j].dtype.kind == "O" and _is_padded(frame[j]):
            keys[j] = "codes with leading zeros"
        elif _DATE_NAME.fullmatch(name) and frame[j].dtype.kind in "iuf":
            keys |= {j: "dates"} if frame[j].astype(float).min() >= _LEAST_DATE else {}
    for j in numeric[:-1]:
        name, first = names[j] if names else "", not any(frame[k].count() for k in range(j))
        if first and not name and any(names or ()):
            keys[j] = "an unnamed index"
        elif j in keys or (_is_whole(frame[j]) and _is_leading_id(frame[j], name, first)):
            keys.setdefault(j, "an id")
        else:
            break
    top = frame.iloc[:2].to_numpy(object)
    for place, j in enumerate(numeric if len(frame) >= _LEAST_COUNTED else ()):
        if j not in keys and _counts(top[:, j]) and len(keys) < len(numeric) - 1:
            leads = all(earlier in keys for earlier in numeric[:place])
            if (leads or len(frame) > _LONGEST_CYCLE) and _counts(frame[j].to_numpy()):
                keys[j] = "row numbers"
    return keys


def _is_leading_id(column: "pd.Series[Any]", name: str, first: bool) -> bool:
    """Whether whole numbers before the measurements are there to tell the rows apart."""
    if first and _ROW_NUMBER_NAME.fullmatch(name):
        return column.head(_LEAST_COUNTED).is_monotonic_increasing or column.is_unique
    if len(column) < _LEAST_COUNTED or not (column.head(5000).is_unique and column.is_unique):
        return False
    if column.dtype.kind not in "iuf":
        return first and str(column.astype(str).min())[0] == "0"
    low, high, count = float(column.min()), float(column.max()), len(column)
    # So many measurements within that range would repeat ten times, unless they are even steps.
    crowded = count > _LONGEST_CYCLE and count**2 > 20 * (high - low) and column.diff().std() > 0
    return bool(name and (crowded or (_MAYBE_CODE.fullmatch(name) and high < 10 * low)))


def _counts(cells: Any) -> bool:
    """Whether whole numbers rise by one."""
    with suppress(ValueError, TypeError, OverflowError):
        values = np.asarray(cells, float)
        return bool(values[0].is_integer() and (values[1:] == values[:-1] + 1).all())
    return False


def _is_padded(column: "pd.Series[Any]") -> bool:
    """Five digits or more, always as many and some from 0, as in postal codes."""
    cells = column.iloc[:_CELLS_SEEN].dropna().astype(str)
    return bool(cells.str.fullmatch(r"0\d{4,}").any() and cells.str.len().nunique() == 1)


def _is_whole(column: "pd.Series[Any]") -> bool:
    cells = column.iloc[:_CELLS_SEEN].dropna()
    if column.dtype.kind in "iuf":
        return len(cells) > 0 and all(float(cell).is_integer() for cell in cells)
    return len(cells) > 0 and not any(mark in str(cell) for cell in cells for mark in ".,")
