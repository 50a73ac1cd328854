"""Tables in text: the dialect comes from the first lines, and pandas reads the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from flashsom.messages import Message, Option
from flashsom.readers.limits import MAX_LINE_CHARACTERS
from flashsom.readers.options import Options
from flashsom.readers.tables import blocks, numerals
from flashsom.readers.tables.footer import NOTE
from flashsom.readers.tables.header import HEAD_ROWS, Row, TableHeader, find_header
from flashsom.readers.tables.separators import NONE, SPACES, find_separator, split
from flashsom.readers.tables.table import Table
from flashsom.readers.text import lines, open_lines

_HEAD_CHARACTERS = 1 << 22
_CELLS_SEEN = 5000
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_CODE = re.compile(r"0\d+|\d{16,}")


def read_delimited(path: Path, options: Options) -> Iterator[Table]:
    with open_lines(path, options) as file:
        head = _head(file, max(options.lines_above, options.lines[0] - 1 if options.lines else 0))
    separator = options.separator or find_separator(head, options.decimal)
    rows = list(split(head, separator))
    header = find_header(rows, options, spaced=separator == SPACES)
    usual = "," if separator == ";" else "."
    decimal = options.decimal or _decimal(header, usual)
    body = _Body(path, options, separator, header.body[0].above)
    read = partial(body.read, header, decimal)
    yield Table(
        read(), header.names, body.place, decimal=decimal, usual_decimal=usual, written=read
    )


def _head(file: TextIO, above: int) -> list[str]:
    """The first lines, with blanks for those that are known to stand above the header."""
    rest = lines(file)
    head = ["\n" for _ in islice(rest, above)]
    size = 0
    for line in islice(rest, HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size > (_HEAD_CHARACTERS if len(head) >= above + 20 else 2 * MAX_LINE_CHARACTERS):
            break
    return head


def _decimal(header: TableHeader, usual: str) -> str | None:
    cells = chain.from_iterable(row.cells for row in header.body)
    try:
        mark = numerals.decimal_mark(islice(cells, _CELLS_SEEN), usual)
    except numerals.AmbiguousNumberError:
        # The rest of the file may settle it.
        return None
    if mark:
        _check_thousands(header, mark)
    return mark


def _check_thousands(header: TableHeader, mark: str) -> None:
    """In a column of 955 and 1.360, the mark may well group thousands, whatever it does nearby."""
    rows = header.body[: 1 + _CELLS_SEEN // len(header.body[0].cells)]
    for j in range(len(rows[0].cells)):
        cells = {
            r.cells[j]: r for r in rows if j < len(r.cells) and not numerals.is_missing(r.cells[j])
        }
        grouped = [cell for cell in cells if mark in cell and _THOUSANDS.fullmatch(cell)]
        plain = [cell for cell in cells if len(cell) == 3 and cell.isdecimal()]
        if grouped and plain and len(grouped) + len(plain) == len(cells):
            problem = numerals.AmbiguousNumberError(grouped[0])
            raise ValueError(
                Message(f"line {cells[grouped[0]].above + 1}, column {j + 1}: ", problem)
            )


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    path: Path
    options: Options
    separator: str
    above: int

    def rows(self) -> Iterator[Row]:
        """A slow pass, for the rare file that needs its lines looked at one by one."""
        with open_lines(self.path, self.options) as file:
            yield from split(islice(lines(file), self.above, None), self.separator, self.above)

    def place(self, index: int) -> str:
        return f"line {next(islice(self.rows(), index, None)).above + 1}"

    def read(
        self, header: TableHeader, decimal: str | None, verbatim: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The cells, indexed by their position among `rows`. Columns in `verbatim` stay text."""
        widths = sorted(len(row.cells) for row in header.body)
        width = widths[len(widths) // 2]
        if header.names is not None:
            width = len(header.names)
        # Rows may differ in their number of empty cells at the end.
        padded = max(width, widths[-1])
        frame, full = self._parse(header, padded, decimal, verbatim, whole=False)
        if frame is None or not full or frame.iloc[:, width:].notna().to_numpy().any():
            longest = self._check_widths(width, header, frame)
            if frame is None:
                frame, _ = self._parse(header, max(padded, longest), decimal, verbatim, whole=True)
                self._check_widths(width, header, frame)
        if frame is None:
            raise ValueError("a quote is opened and never closed.")
        return self._without_blank_rows(frame if frame.shape[1] == width else frame.iloc[:, :width])

    def _parse(
        self,
        header: TableHeader,
        width: int,
        decimal: str | None,
        verbatim: Sequence[int],
        whole: bool,
    ) -> blocks.Parsed:
        # pandas would drop the zeros of 007, and the last digits of a long id beside a gap.
        as_text = {
            j: object
            for row in header.body[: 1 + _CELLS_SEEN // width]
            for j, cell in enumerate(row.cells)
            if _CODE.fullmatch(cell)
        } | dict.fromkeys(verbatim, object)
        words = [word for word in self.options.missing_words if not numerals.is_number(word)]
        missing = [*numerals.MISSING, *words]
        with open_lines(self.path, self.options) as file:
            for _ in range(self.above):
                file.readline()
            return blocks.parse(
                file,
                self.separator,
                width,
                whole=whole,
                decimal=decimal or ("," if self.separator == ";" else "."),
                dtype=as_text or None,
                keep_default_na=False,
                na_values={j: [""] if j in verbatim else missing for j in range(width)}
                if verbatim
                else missing,
            )

    def _check_widths(self, width: int, header: TableHeader, frame: pd.DataFrame | None) -> int:
        """Refuse rows whose cells may have shifted. Gives the length of the longest row."""
        # A row may stop short of text columns at the end: a shift would show as text among numbers.
        numbers = [
            j
            for j in range(width)
            if any(j < len(row.cells) and numerals.is_number(row.cells[j]) for row in header.body)
            or (frame is not None and frame[j].dtype.kind in "iuf" and frame[j].count())
        ]
        least = width if self.separator == SPACES else 1 + max(numbers, default=0)
        # A header that no row fills may be shifted itself, by a separator inside a name.
        reach = Row(0, header.names or []).reach
        least = reach if all(len(row.cells) < reach for row in header.body) else least
        longest, note = 0, None
        for line in self.rows():
            longest = max(longest, len(line.cells))
            # A short note is a footer, unless a row follows it.
            if not line.filled or (len(line.cells) == 1 < width and NOTE.fullmatch(line.cells[0])):
                note = note or (line if line.filled else None)
                continue
            row, note = note if note and least > 1 else line, None
            if len(row.cells) != width and (
                row.reach > width or 0 < row.reach <= len(row.cells) < least
            ):
                mark = {SPACES: "spaces", "\t": "tabs", NONE: "nothing"}.get(self.separator)
                raise ValueError(
                    Message(
                        f"line {row.above + 1} has {len(row.cells)} cells where the table has "
                        f"{width} "
                        f"(split at {mark or repr(self.separator)}); it begins "
                        f"{row.cells[0][:40]!r}. "
                        "Mend or remove the line, or give ",
                        Option("separator"),
                        ", ",
                        Option("decimal"),
                        ", ",
                        Option("header"),
                        ", or the table's first and last ",
                        Option("lines"),
                        ".",
                    )
                )
        return longest

    def _without_blank_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Bare separators are no row, but a line of NAs is a row with nothing observed."""
        empty = np.flatnonzero(frame[0].isna())
        for j in range(1, min(frame.shape[1], 8)):
            empty = empty[frame[j].iloc[empty].isna()]
        if not len(empty) or not frame.iloc[empty].isna().to_numpy().all(axis=1).any():
            return frame
        return frame.drop(index=[i for i, row in enumerate(self.rows()) if not row.filled])
