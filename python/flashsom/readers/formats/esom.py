"""Databionic ESOM's files, which somoclu shares: `%` lines of sizes, then the rows."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom._core import MAX_FEATURES, MAX_HELD_ROWS, MAX_UNITS
from flashsom.readers.formats.records import (
    Line,
    cells_of,
    numbered_lines,
    numbers_of,
    place_of,
    plain_frame,
    plain_matrix,
)
from flashsom.readers.limits import declared
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table

_ROLES = {"9": "the key", "0": "marked to be ignored", "3": "the class"}


class Sections:
    """A file's comments and `%` lines, and its rows when they are asked for."""

    def __init__(self, path: Path, options: Options, *expected: str) -> None:
        """`expected` describes the `%` lines that must be there."""
        self.path, self.options = path, options
        self.comments: list[str] = []
        self.header: list[str] = []
        self._first: list[Line] = []
        self._rest = numbered_lines(path, options, self.comments)
        for number, line in self._rest:
            if not line.startswith("%"):
                self._first.append((number, line))
                break
            self.header.append(line[1:].strip())
        if len(self.header) < len(expected):
            raise ValueError(f"the header lacks its line '% {expected[len(self.header)]}'.")

    @cached_property
    def body(self) -> list[Line]:
        return [*self._first, *self._rest]

    def grid(self) -> tuple[int, int]:
        sides = self.header[0].split()
        if len(sides) != 2:
            raise ValueError(f"the header must begin '% rows cols', not {self.header[0][:40]!r}.")
        rows, cols = (declared(side, "units", MAX_UNITS) for side in sides)
        declared(str(rows * cols), "units", MAX_UNITS)
        return rows, cols

    def cells(self, count: int, width: int) -> Iterator[tuple[int, list[str]]]:
        if len(self.body) != count:
            raise ValueError(f"its header declares {count:,} rows, but it has {len(self.body):,}.")
        for number, line in self.body:
            cells = line.split()
            if len(cells) != width and len(cells := cells_of(line, width)) != width:
                raise ValueError(f"line {number} has {len(cells)} values, not {width}.")
            yield number, cells

    def matrix(self, count: int, width: int, options: Options) -> NDArray[np.float64]:
        if len(self.body) == count and (plain := plain_matrix(self.body, width)) is not None:
            return plain
        values = array("d")
        for number, cells in self.cells(count, width):
            values.extend(numbers_of(cells, number, options))
        return np.frombuffer(values).reshape(count, width)

    def table(self, frame: pd.DataFrame, names: list[str] | None, roles: dict[int, str]) -> Table:
        place = place_of(self.path, self.options, len(self.header))
        return Table(frame, names, place, roles, declared=True)

    def typed_table(
        self, count: str, types: list[str], names: list[str] | None, options: Options
    ) -> Table:
        roles = {j: _ROLES[kind] for j, kind in enumerate(types) if kind != "1"}
        rows = declared(count, "rows", MAX_HELD_ROWS)
        frame = None
        if self._first and not options.verbatim:
            keys = dict.fromkeys(roles, np.int64)
            frame = plain_frame(self.path, options, self._first[0][0], len(types), keys)
        if frame is None or len(frame) != rows:
            frame = self._typed_frame(rows, types, options)
        table = self.table(frame, names, roles)
        return replace(table, key=types.index("9") if "9" in types else None)

    def _typed_frame(self, rows: int, types: list[str], options: Options) -> pd.DataFrame:
        """Line by line, for files with gaps, text or faults."""
        notes: dict[int, list[str]] = {j: [] for j, kind in enumerate(types) if kind != "1"}
        values = plain_matrix(self.body, len(types)) if len(self.body) == rows else None
        if values is None:
            numbers = array("d")
            for number, cells in self.cells(rows, len(types)):
                for j, column in notes.items():
                    column.append(cells[j])
                    cells[j] = "0"
                numbers.extend(numbers_of(cells, number, options))
            values = np.frombuffer(numbers).reshape(rows, -1)
        else:
            notes = {j: [line.split(maxsplit=j + 1)[j] for _, line in self.body] for j in notes}
        frame = pd.DataFrame(values, copy=False)
        for j, column in notes.items():
            frame[j] = column if options.verbatim else _typed(column)
        return frame


def _typed(cells: list[str]) -> "pd.Series[str] | pd.Series[int]":
    with suppress(ValueError, OverflowError):
        return pd.Series([int(cell) for cell in cells], dtype=np.int64)
    return pd.Series(cells)


def read_lrn(path: Path, options: Options) -> Iterator[Table]:
    file = Sections(path, options, "rows", "columns", "types")
    width, types = declared(file.header[1], "columns", MAX_FEATURES), file.header[2].split()
    if unknown := set(types) - {"1", *_ROLES}:
        raise ValueError(f"the column type {min(unknown)[:40]!r} is none of 9, 1, 0 and 3.")
    # somoclu leaves the key out of the count.
    if width not in (len(types), len(types) - types.count("9")):
        raise ValueError(f"its header declares {width} columns, but gives {len(types)} types.")
    names = cells_of(file.header[3], len(types)) if len(file.header) > 3 else None
    if names is not None and len(names) != len(types):
        raise ValueError(f"its header gives {len(names)} names for {len(types)} columns.")
    yield file.typed_table(file.header[0], types, names, options)


def read_cls(path: Path, options: Options) -> Iterator[Table]:
    file = Sections(path, options, "rows")
    yield file.typed_table(file.header[0], ["9", "3"], ["key", "class"], options)


def read_bm(path: Path, options: Options) -> Iterator[Table]:
    file = Sections(path, options, "rows cols", "n")
    yield file.typed_table(file.header[1], ["9", "0", "0"], ["key", "row", "col"], options)


def read_umx(path: Path, options: Options) -> Iterator[Table]:
    file = Sections(path, options, "rows cols")
    yield file.table(pd.DataFrame(file.matrix(*file.grid(), options)), None, {})


def read_weights(
    path: Path, options: Options
) -> tuple[Sections, NDArray[np.float64], list[str] | None]:
    """A `.wts` file, its weights as (rows, cols, features), and the features' names."""
    file = Sections(path, options, "rows cols", "features")
    (rows, cols), width = file.grid(), declared(file.header[1], "features", MAX_FEATURES)
    weights = file.matrix(rows * cols, width, options).reshape(rows, cols, width)
    more = [cells_of(line, width) for line in file.header[2:]]
    typed = more and set(more[0]) <= {"1", *_ROLES}
    if typed and set(more.pop(0)) != {"1"}:
        raise ValueError("its line of types marks columns that are not weights.")
    return file, weights, more[0] if more and len(more[0]) == width else None


def read_units(path: Path, options: Options) -> Iterator[Table]:
    file, weights, names = read_weights(path, options)
    yield file.table(pd.DataFrame(weights.reshape(-1, weights.shape[2])), names, {})
