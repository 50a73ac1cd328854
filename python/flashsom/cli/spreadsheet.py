"""Write a table in which no text runs as a formula when a spreadsheet opens it."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flashsom.readers.columns import listed
from flashsom.storage.atomic import replace_whole

_FORMULA = re.compile(
    r"(?![-+][.,]?\d[\d., ]*([eEdD][-+]?\d+)?%?\Z)(\s*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r])"
)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_table(
    path: Path, parts: Iterable[pd.DataFrame], separator: str, rounded: set[str]
) -> int:
    """The first part sets the columns; those in `rounded` get 7 digits. Gives the row count."""
    count = 0
    names: list[str] = []
    with (
        replace_whole(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        for part in parts:
            if not names:
                names = list(part.columns)
                file.write(separator.join(map(_cell, names)) + "\n")
            if extra := [name for name in part.columns if name not in names]:
                warnings.warn(
                    f"Not written, as the first file lacks them: {listed(extra)}.", stacklevel=1
                )
            columns = [
                _cells(part[name], name in rounded) if name in part else [""] * len(part)
                for name in names
            ]
            file.write("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n")
            count += len(part)
    return count


def _cells(column: "pd.Series[Any]", rounded: bool) -> list[str]:
    """Each distinct value is formatted once, which is several times faster than `to_csv`."""
    if rounded:
        return ["" if value != value else f"{value:.7g}" for value in column.tolist()]
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Lists and records, from Parquet.
        return [_cell(value) for value in column]
    # NumPy gives a float32 its own shortest digits, not those of the float64 that equals it.
    values = np.asarray(distinct).astype(str) if column.dtype == np.float32 else distinct
    show = str if column.dtype.kind in "iufb" else _cell
    # The last entry serves the code -1 of an empty cell.
    cells: list[str] = np.array([*map(show, values.tolist()), ""], object)[codes].tolist()
    return cells


def _cell(value: object) -> str:
    text = str(value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
