"""Write a table in which no text runs as a formula when a spreadsheet opens it."""

import re
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.storage.atomic import replace_whole

_FORMULA = re.compile(
    r"(?![-+][.,]?\d[\d., ]*([eEdD][-+]?\d+)?%?\Z)(\s*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r])"
)
# A line that is not empty, and begins neither as a word nor as a negative number.
_DOUBTFUL = re.compile(r"\n(?![\w.\n]|-\d[\d.]*(?:[eE][-+]?\d+)?\n|\Z)")
_HAS_ARROW = find_spec("pyarrow") is not None
_CELLS_AT_ONCE = 1 << 18
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_table(
    path: Path, parts: Iterable[pd.DataFrame], separator: str = ",", rounded: Collection[str] = ()
) -> int:
    """`write`, which replaces the file whole or not at all."""
    with replace_whole(path) as temporary:
        return write(temporary, parts, separator, rounded)


def write(
    path: Path, parts: Iterable[pd.DataFrame], separator: str, rounded: Collection[str]
) -> int:
    """The parts have the same columns; those in `rounded` get 7 digits. Gives the row count."""
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(parts):
            if not number:
                file.write(separator.join(map(_cell, part.columns)) + "\n")
            step = max(1, _CELLS_AT_ONCE // part.shape[1])
            for start in range(0, len(part), step):
                rows = part.iloc[start : start + step]
                columns = [_cells(column, name in rounded) for name, column in rows.items()]
                file.write("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n")
            count += len(part)
    return count


def _cells(column: "pd.Series[Any]", rounded: bool) -> list[str]:
    if rounded:
        return ["" if value != value else f"{value:.7g}" for value in column.tolist()]
    if column.dtype.kind == "f":
        dtype: Any = getattr(column.dtype, "numpy_dtype", column.dtype)
        return _shortest_digits(column.to_numpy(np.result_type(dtype, np.float32), na_value=np.nan))
    if column.dtype == object or isinstance(column.dtype, pd.StringDtype):
        cells: list[str] = column.to_numpy(object, na_value="").tolist()
        if _are_plain(cells):
            return cells
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # Lists and records, from Parquet.
        return ["" if value is pd.NA else _cell(value) for value in column]
    show = str if column.dtype.kind in "iub" else _cell
    # Each distinct value is formatted once. The last entry serves the code -1 of an empty cell.
    shown: list[str] = np.array([*map(show, distinct.tolist()), ""], object)[codes].tolist()
    return shown


def _shortest_digits(values: NDArray[Any]) -> list[str]:
    """Those that give each value back in its own precision. Arrow is several times as quick."""
    if not _HAS_ARROW:
        return ["" if digits == "nan" else digits.removesuffix(".0") for digits in map(str, values)]
    import pyarrow as pa

    digits = pa.array(values, from_pandas=True).cast(pa.string()).fill_null("")
    cells: list[str] = digits.to_numpy(zero_copy_only=False).tolist()
    return cells


def _are_plain(cells: list[Any]) -> bool:
    """One look at a whole column, which spares most the look at each cell."""
    try:
        text = "\n".join(["", *cells, ""])
    except TypeError:
        return False
    quoted = text.count("\n") > len(cells) + 1 or any(mark in text for mark in '",;\t\r')
    return not (quoted or _DOUBTFUL.search(text))


def _cell(value: object) -> str:
    text = str(value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
