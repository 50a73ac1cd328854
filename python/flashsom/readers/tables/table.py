"""What the reader of a table's format hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Table:
    """Cells as a format's reader finds them.

    Attributes:
        frame: the columns in order. `place` turns a value of its index into words for a message.
        roles: the columns that the format itself sets aside, each with the reason.
        key: the column that the format declares to identify the rows.
        declared: whether the format says that all other columns are features.
        typed: whether the format gives each column a type, so that text of digits is still text.
        decimal: the decimal mark, when it is known; `usual_decimal` is the dialect's custom.
        aliases: a second name for each column.
        role_names: names for annotations in a file that names no columns.
        written: gives `frame` with these columns as the file spells them, where that may differ.
        cells: gives the text of one row after another. `frame` is indexed by their positions.
    """

    frame: pd.DataFrame
    names: list[str] | None
    place: Callable[[int], str]
    roles: dict[int, str] = field(default_factory=dict)
    declared: bool = False
    typed: bool = False
    decimal: str | None = "."
    usual_decimal: str | None = "."
    aliases: list[str] = field(default_factory=list)
    role_names: dict[int, str] = field(default_factory=dict)
    written: Callable[[list[int]], pd.DataFrame] | None = None
    cells: Callable[[], Iterator[list[str]]] | None = None
    key: int | None = None
    compensated: bool | None = None
