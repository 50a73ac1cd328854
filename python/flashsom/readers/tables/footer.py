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
NOTE = re.compile(r"[#!*†©(].*|(Source|Note)s?\b.*|.*: .*|\S+( \S+){4,}", re.DOTALL)
_MOST_ROWS = 12
_COLUMNS_SEEN = 50


def without_footer(table: Table) -> pd.DataFrame:
    """A note is a remark alone in its row. A total or mean is called so, and proves to be so."""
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
    end = _above_statistics(frame.iloc[:end, :_COLUMNS_SEEN], table)
    if end < len(frame):
        place = table.place(frame.index[end])
        warnings.warn(f"The notes or totals ({place}) and all below are left out.", stacklevel=2)
    return frame.iloc[:end]


def _above_statistics(frame: pd.DataFrame, table: Table) -> int:
    """The count of rows above the last total or mean, and above the statistics just before it."""
    top = max(2, len(frame) - _MOST_ROWS)
    rows = [[str(cell).strip(" :") for cell in row] for row in frame.iloc[top:].to_numpy(object)]
    totals = {i: cell for i, row in enumerate(rows) for cell in filter(_TOTAL.fullmatch, row)}
    others = [i for i, row in enumerate(rows) if not any(map(_STATISTIC.fullmatch, row))]
    last = max(totals, default=-1)
    closing = all(i < last for i in others)
    # A name that recurs among other rows is a class, such as Average between Poor and Good.
    if totals and (closing or frame.tail(1000).isin([totals[last]]).to_numpy().sum() <= 1):
        # SD may be South Dakota, and data may follow a subtotal, so the rows around need proof too.
        for first in range(max((i + 1 for i in others if i < last), default=0), last + 1):
            if _summarize(rows[first : last + 2 - closing], frame.iloc[: top + first], closing):
                return top + first
        place = table.place(frame.index[top + last])
        warnings.warn(f"A row ({place}) may be a total; it is read as data.", stacklevel=2)
    return len(frame)


def _summarize(rows: list[list[str]], above: pd.DataFrame, closing: bool) -> bool:
    """Whether most numbers of each row are their columns' statistics, or one closes as a total."""
    numbers = above.apply(pd.to_numeric, errors="coerce").astype(float)
    numbers.loc[:, numbers.isna().all()] = 0  # NumPy warns of the median of nothing.
    known = numbers.agg(["sum", "mean", "median", "min", "max", "std", "sem", "count"]).to_numpy()
    for cells in rows:
        values = np.array([numerals.any_value(cell) or np.nan for cell in cells])
        total = any(map(_TOTAL.fullmatch, cells))
        close = np.isclose(values, known[:2] if total else known[2:], 1e-2).any(axis=0).sum()
        exact = closing and total and np.isclose(values, known[:2], 1e-4).any()
        if not (exact or 2 * close > np.isfinite(values).sum()):
            return False
    return True
