"""What SOM_PAK's and ESOM's files share: `#` comments, then numbers split at white space."""

import csv
import math
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.messages import Message, Option
from flashsom.readers.options import Options
from flashsom.readers.tables import blocks, numerals
from flashsom.readers.tables.separators import SPACES
from flashsom.readers.text import lines, open_text

# NumPy is quicker than pandas on wider rows.
_MOST_PLAIN_COLUMNS = 256
_AS_ZEROS = str.maketrans("123456789", "0" * 9, ".")
_LARGE_EXPONENT = re.compile(r"e[-+]?0*[1-9][0-9]")
Line = tuple[int, str]
# SOM Toolbox's line of names only looks like a comment.
NAMES = re.compile(r"#n\s")


def numbered_lines(path: Path, options: Options, comments: list[str]) -> Iterator[Line]:
    """The lines that hold something, from 1. Comments go to `comments`."""
    with open_text(path, options.encoding) as file:
        for number, line in enumerate(lines(file), 1):
            line = line.strip()
            if line.startswith("#"):
                comments.append(line)
            elif line:
                yield number, line


def cells_of(line: str, count: int) -> list[str]:
    """Split at tabs if that gives `count` cells, which lets names hold spaces."""
    tabbed = line.split("\t")
    return [cell.strip() for cell in tabbed] if len(tabbed) == count else line.split()


def plain_matrix(body: list[Line], width: int) -> NDArray[np.float64] | None:
    """The lines at NumPy's speed, if each is `width` plain numbers and no more."""
    try:
        values = np.loadtxt([line for _, line in body], comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(body), width) else None


def plain_frame(
    path: Path, options: Options, first: int, width: int, kinds: dict[int, Any]
) -> pd.DataFrame | None:
    """The lines from number `first` on at pandas's speed, or None unless they are all plain.

    Each has `width` cells at most. `kinds` has the type of the columns that are not floats.
    """
    if width > _MOST_PLAIN_COLUMNS:
        return None

    def settings(block: str) -> dict[str, Any]:
        return {
            "sep": _separator(block),
            "dtype": dict.fromkeys(range(width), float) | kinds,
            "na_values": {j: ["x", "NaN"] for j in range(width) if j not in kinds},
            "quoting": csv.QUOTE_NONE,
            **_exact(block),
        }

    with open_text(path, options.encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # From casting a fraction to a key.
        try:
            return blocks.parse(blocks.cut(file, first - 1, width, False), SPACES, width, settings)[
                0
            ]
        except (ValueError, OverflowError):
            return None


def _separator(block: str) -> str:
    """pandas splits twice as quickly at one character as at any white space.

    A doubled separator further down makes an empty cell, which is no number and so is not plain.
    """
    mark, other = ("\t", " ") if "\t" in block else (" ", "\t")
    start = mark + block[: 1 << 16].replace("\n", mark)
    return r"\s+" if other in block or 2 * mark in start else mark


def _exact(block: str) -> dict[str, Any]:
    """What pandas needs to round the block's numbers correctly, which from 3.1 on is nothing.

    Before, it scales the digits by a power of ten. Both are exact for 13 digits and an exponent
    of 9 at most, which spares most files a parser that takes three times as long.
    """
    if pd.__version__ >= "3.1":
        return {}
    long = "0" * 14 in block.translate(_AS_ZEROS) or _LARGE_EXPONENT.search(block.lower())
    return {"float_precision": "round_trip"} if long else {}


def place_of(path: Path, options: Options, above: int) -> Callable[[int], str]:
    """A row's line for a message, where `above` lines that hold something come before the rows."""
    return lambda row: (
        f"line {next(islice(numbered_lines(path, options, []), above + row, None))[0]}"
    )


def numbers_of(cells: list[str], number: int, options: Options) -> list[float]:
    try:
        return list(map(float, cells))
    except ValueError:
        return [_number(cell, number, j, options) for j, cell in enumerate(cells, 1)]


def _number(cell: str, number: int, column: int, options: Options) -> float:
    if cell in ("x", "X") or cell in options.missing_words or numerals.is_missing(cell):
        return math.nan
    value = numerals.parse(cell, ",") if options.decimal == "," else None
    try:
        return float(numerals.with_e(cell)) if value is None else value
    except ValueError:
        remedy = (
            Option("decimal", ",") if numerals.is_number(cell) else Option("missing", cell[:40])
        )
        raise ValueError(
            Message(
                f"line {number}, column {column}: {cell[:40]!r} is not a number. ",
                "Mend it, or give ",
                remedy,
                ".",
            )
        ) from None
