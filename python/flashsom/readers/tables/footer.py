"""Leave out the notes and summary statistics below a table's rows."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.readers.tables import numerals
from flashsom.readers.tables.table import Table

NOTE = re.compile(r"(?s)[#!*†©(].*|(Source|Note)s?\b.*|END|End of .*|.*:( .*)?|\S+( \S+){4,}")
_STATISTIC = re.compile(
    r"(?i)(?P<sum>(grand )?totals?|sum|summe|gesamt)|(?P<mean>mean|average|avg)|(?P<median>median)"
    r"|(?P<min>min(imum)?)|(?P<max>max(imum)?)|(?P<std>s\.?d\.?|st(d|d?[ .]*dev)\.?)"
    r"|(?P<sem>sem?)|(?P<count>count|n)"
)
_MOST_ROWS = 12
_COLUMNS_SEEN = 50
# Only tables this short are added up on the chance that a row of any other name is a total.
_SHORT = range(5, 2000)


def without_footer(table: Table) -> pd.DataFrame:
    """A note is a remark without numbers. A statistic proves to be that of the rows above."""
    frame, end = table.frame, len(table.frame)
    if table.typed or table.declared or frame.shape[1] < 2:
        return frame
    for top in range(end - 1, 0, -1):
        cells = frame.iloc[top].dropna().astype(str)
        alone = len(cells) == 1 or (len(cells) == 2 and cells.iloc[0].endswith(":"))
        if not alone or any(map(numerals.is_number, cells)):
            break
        text, first = cells.iloc[0], str(frame[cells.index[0]].iloc[0])
        lone = cells.index.tolist() == [0] and numerals.is_number(first)
        end = top if lone or (NOTE.fullmatch(text) and not NOTE.fullmatch(first)) else end
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of empty columns.
        end = _above_statistics(frame.iloc[:end, :_COLUMNS_SEEN], table)
    if end < len(frame):
        place = table.place(frame.index[end])
        warnings.warn(f"The notes or totals ({place}) and all below are left out.", stacklevel=2)
    return frame.iloc[:end]


def named_statistics(frame: pd.DataFrame) -> dict[int, str | None]:
    """The last rows that name one. A name that recurs is a class, as in Poor, Average and Good."""
    top = max(2, len(frame) - _MOST_ROWS)
    return {
        top + i: name.lastgroup
        for (i, _), cell in np.ndenumerate(frame.iloc[top:].to_numpy(object))
        if (name := _STATISTIC.fullmatch(str(cell).strip(" :")))
        if frame.tail(1000).isin([cell]).to_numpy().sum() == 1
    }


def _above_statistics(frame: pd.DataFrame, table: Table) -> int:
    """The count of rows above the first proven statistic, if most rows below it are such too."""
    if not (kinds := named_statistics(frame)) and len(frame) not in _SHORT:
        return len(frame)
    X = np.column_stack([_numbers(column, table.decimal or ".") for _, column in frame.items()])
    for i in range(max(2, len(X) - _MOST_ROWS), len(X)):
        if (i in kinds and _is_statistic(X[i], X[:i], kinds[i])) or _sums_up(X[i], X[:i]):
            below = [k for k in range(i + 1, len(X)) if np.isfinite(X[k]).any()]
            votes = [k in kinds or _is_statistic(X[k], X[:i], None) for k in below]
            if 2 * sum(votes) >= len(votes):
                return i
    for i in [i for i, kind in kinds.items() if kind in ("sum", "mean")][-1:]:
        place = table.place(frame.index[i])
        warnings.warn(f"A row ({place}) may be a total; it is read as data.", stacklevel=2)
    return len(frame)


def _numbers(column: "pd.Series[Any]", decimal: str) -> NDArray[np.float64]:
    if column.dtype.kind == "O" and any(map(numerals.is_number, map(str, column.tail(_MOST_ROWS)))):
        return np.array([numerals.parse(str(cell), decimal) for cell in column], float)
    return column.to_numpy(float) if column.dtype.kind in "iuf" else np.full(len(column), np.nan)


def _is_statistic(row: NDArray[Any], above: NDArray[Any], kind: str | None) -> bool:
    """Whether most numbers but zeros are that statistic, or any, to 1% or as they are rounded."""
    wanted: Any = [kind] if kind else [*_STATISTIC.groupindex]
    known, row = pd.DataFrame(above).agg(wanted).to_numpy(), np.where(row, row, np.nan)
    close = np.isclose(row, [known.round(digits) for digits in (0, 1, 2, 15)], 1e-2).any(axis=0)
    # A total adds up the amounts alone, and may hold averages or rates beside them.
    exact = kind in ("sum", "mean") and np.isclose(row, known, 1e-4).any()
    return bool(exact or 2 * close.sum(axis=1).max() > np.isfinite(row).sum())


def _sums_up(row: NDArray[Any], above: NDArray[Any]) -> bool:
    """Whether all numbers past the first column are sums or means, more closely than by chance."""
    gaps, slack = np.isnan(row), np.minimum(np.nanstd(above, 0), abs(row) / 2) / 100
    labelled_mean = gaps.any() & (abs(row - np.nanmean(above, 0)) < slack)
    close = labelled_mean | np.isclose(row, np.nansum(above, 0), 1e-4, 0)
    new = close & (above != row).all(axis=0)
    return bool(len(above) >= _SHORT[0] and (close | gaps)[1:].all() and new.sum() > 1)
