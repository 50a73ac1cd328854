"""Write a table in which no text runs as a formula when a spreadsheet opens it."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flashsom.storage.atomic import replace_whole

_FORMULA = re.compile(
    r"(?![-+][.,]?\d[\d., ]*([eEdD][-+]?\d+)?%?\Z)(\s*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r])"
)
_CELLS_AT_ONCE = 1 << 20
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
        column = column.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # Lists and records, from Parquet.
        return ["" if value is pd.NA else _cell(value) for value in column]
    # NumPy gives a float32 its own shortest digits, not those of the float64 that equals it.
    values = np.asarray(distinct).astype(str) if column.dtype == np.float32 else distinct
    show = str if column.dtype.kind in "iufb" else _cell
    # Each distinct value is formatted once. The last entry serves the code -1 of an empty cell.
    cells: list[str] = np.array([*map(show, values.tolist()), ""], object)[codes].tolist()
    return cells


def _cell(value: object) -> str:
    text = str(value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
