"""Tables in text: the dialect comes from the first lines, and pandas reads the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import Any, TextIO

import pandas as pd

from flashsom.messages import Message, Option
from flashsom.readers.limits import MAX_LINE_CHARACTERS
from flashsom.readers.options import Options
from flashsom.readers.tables import blocks, numerals
from flashsom.readers.tables.footer import NOTE
from flashsom.readers.tables.header import HEAD_ROWS, Row, TableHeader, find_header
from flashsom.readers.tables.separators import NONE, SPACES, find_separator, split
from flashsom.readers.tables.table import Table, advice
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
    body = _Body(path, options, separator, header, decimal or usual)
    table = Table(body.read(), header.names, body.place, written=body.read)
    yield replace(table, decimal=decimal, usual_decimal=usual)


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
        cells = {r.cell(j): r.above + 1 for r in rows if not numerals.is_missing(r.cell(j))}
        grouped = [cell for cell in cells if mark in cell and _THOUSANDS.fullmatch(cell)]
        plain = [cell for cell in cells if len(cell) == 3 and cell.isdecimal()]
        if grouped and plain and len(grouped) + len(plain) == len(cells):
            place = f"line {cells[grouped[0]]}, column {j + 1}: "
            raise ValueError(Message(place, numerals.AmbiguousNumberError(grouped[0])))


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    path: Path
    options: Options
    separator: str
    header: TableHeader
    decimal: str

    def rows(self) -> Iterator[Row]:
        """A slow pass, for the rare file that needs its lines looked at one by one."""
        above = self.header.body[0].above
        with open_lines(self.path, self.options) as file:
            yield from split(islice(lines(file), above, None), self.separator, above)

    def place(self, index: int) -> str:
        return f"line {next(islice(self.rows(), index, None)).above + 1}"

    def read(self, verbatim: Sequence[int] = ()) -> pd.DataFrame:
        """The cells, indexed by their position among `rows`. Columns in `verbatim` stay text."""
        widths = [len(row.cells) for row in self.header.body]
        width = len(self.header.names or ()) or median_high(widths)
        # Rows may differ in their number of empty cells at the end.
        padded = max(width, *widths)
        frame, full = self._parse(padded, verbatim, whole=False)
        if frame is None:
            padded = max(padded, self._check_widths(width, None))
            frame, full = self._parse(padded, verbatim, whole=True)[0], False
        if not full or frame is None or any(frame[j].count() for j in range(width, padded)):
            self._check_widths(width, frame)
        if frame is None:
            raise ValueError("a quote is opened and never closed.")
        frame = frame.iloc[:, :width] if padded > width else frame
        # Bare separators are no row, but a line of NAs is a row with nothing observed.
        if (gaps := frame[0].isna()).any() and frame[gaps].isna().to_numpy().all(axis=1).any():
            return frame.drop(index=[i for i, row in enumerate(self.rows()) if not row.filled])
        return frame

    def _parse(self, width: int, verbatim: Sequence[int], whole: bool) -> blocks.Parsed:
        # pandas would drop the zeros of 007, and the last digits of a long id beside a gap.
        rows = self.header.body[: 1 + _CELLS_SEEN // width]
        codes = {j for row in rows for j, cell in enumerate(row.cells) if _CODE.fullmatch(cell)}
        words = [word for word in self.options.missing_words if not numerals.is_number(word)]
        missing: Any = [*numerals.MISSING, *words]
        if verbatim:
            missing = {j: [""] if j in verbatim else missing for j in range(width)}

        def settings(block: str) -> dict[str, Any]:
            return {
                "decimal": self.decimal,
                "dtype": dict.fromkeys([*codes, *verbatim], object) or None,
                "na_values": missing,
                # Skipping spaces costs a quarter more, and matters little where they are rare.
                "skipinitialspace": whole or f"{self.separator} " in block[: 1 << 16],
            }

        with open_lines(self.path, self.options) as file:
            above = self.header.body[0].above
            return blocks.parse(file, above, self.separator, width, settings, whole=whole)

    def _check_widths(self, width: int, frame: pd.DataFrame | None) -> int:
        """Refuse rows whose cells may have shifted. Gives the length of the longest row."""
        # A row may stop short of text columns at the end: a shift would show as text among numbers.
        numbers = [
            j
            for j in range(width)
            if any(numerals.is_number(row.cell(j)) for row in self.header.body)
            or (frame is not None and frame[j].dtype.kind in "iuf" and frame[j].count())
        ]
        least = width if self.separator == SPACES else 1 + max(numbers, default=0)
        # A header that no row fills may be shifted itself, by a separator inside a name.
        reach = Row(0, self.header.names or []).reach
        least = reach if all(len(row.cells) < reach for row in self.header.body) else least
        longest, note = 0, None
        for line in self.rows():
            longest = max(longest, len(line.cells))
            # A short note is a footer, unless a row follows it.
            if not line.filled or (len(line.cells) == 1 < width and NOTE.fullmatch(line.cells[0])):
                note = note or (line if line.filled else None)
                continue
            row, note = note if note and least > 1 else line, None
            if row.reach > width or len(row.cells) < least:
                mark = {SPACES: "spaces", "\t": "tabs", NONE: "nothing"}.get(self.separator)
                problem = (
                    f"line {row.above + 1} has {len(row.cells)} cells where the table has {width} "
                    f"(split at {mark or repr(self.separator)}); it begins {row.cells[0][:40]!r}"
                )
                ways = map(Option, ("separator", "decimal", "header"))
                span = Message(Option("lines"), " (the table's first and last), or mend the line")
                raise ValueError(advice(problem, *ways, span))
        return longest
