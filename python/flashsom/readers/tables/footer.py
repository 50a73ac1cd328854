"""Leave out the notes and summary statistics below a table's rows."""

import re
import warnings

import numpy as np
import pandas as pd

from flashsom.readers.tables import numerals
from flashsom.readers.tables.table import Table

_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|mean|average|avg", re.IGNORECASE)
_STATISTIC = re.compile(
    rf"{_TOTAL.pattern}|median|min(imum)?|max(imum)?|s\.?d\.?|st(d|d?[ .]*dev)\.?|sem?|count|n",
    re.IGNORECASE,
)
NOTE = re.compile(r"[#!*†(].*|.*: .*|\S+( \S+){4,}", re.DOTALL)
_MOST_ROWS = 20
_COLUMNS_SEEN = 50


def without_footer(table: Table) -> pd.DataFrame:
    """A note is a remark alone in its row. A statistic is called so, and proves to be so."""
    frame = table.frame
    if table.typed or table.declared or frame.shape[1] < 2:
        return frame
    end = top = len(frame)
    lone, first = frame.iloc[:, 0], str(frame.iat[0, 0])
    while top > 1 and isinstance(lone.iat[top - 1], str) and frame.iloc[top - 1].count() == 1:
        top -= 1
        text = str(lone.iat[top])
        remark = NOTE.fullmatch(text) and not NOTE.fullmatch(first)
        if remark or (numerals.is_number(first) and not numerals.is_number(text)):
            end = top
    rows: list[list[str]] = []
    for i in range(end - 1, max(1, end - _MOST_ROWS), -1):
        cells = [str(cell).strip(" :") for cell in frame.iloc[i, :_COLUMNS_SEEN]]
        if not any(map(_STATISTIC.fullmatch, cells)):
            break
        rows.insert(0, cells)
    # SD may be South Dakota, so statistics count only beside a total or a mean.
    while any(_TOTAL.fullmatch(cell) for cells in rows for cell in cells):
        if _summarize(rows, frame.iloc[: end - len(rows), :_COLUMNS_SEEN]):
            end -= len(rows)
            break
        if any(map(_TOTAL.fullmatch, rows[0])):
            place = table.place(frame.index[end - len(rows)])
            warnings.warn(f"A last row ({place}) may be a total; it is read as data.", stacklevel=2)
        rows.pop(0)
    if end < len(frame):
        place = table.place(frame.index[end])
        warnings.warn(f"The notes or totals ({place}) and all below are left out.", stacklevel=2)
    return frame.iloc[:end]


def _summarize(rows: list[list[str]], above: pd.DataFrame) -> bool:
    """Whether half of each row's numbers are statistics of their columns, or one is a total."""
    numbers = above.apply(pd.to_numeric, errors="coerce").astype(float)
    numbers.loc[:, numbers.isna().all()] = 0  # NumPy warns of the median of nothing.
    known = numbers.agg(["sum", "mean", "median", "min", "max", "std", "sem", "count"]).to_numpy()
    for cells in rows:
        values = np.array([numerals.any_value(cell) or np.nan for cell in cells])
        total = any(map(_TOTAL.fullmatch, cells))
        close = np.isclose(values, known[:2] if total else known[2:], 1e-2).any(axis=0).sum()
        exact = total and np.isclose(values, known[:2], 1e-4).any()
        if not (exact or 2 * close > np.isfinite(values).sum()):
            return False
    return True
