"""Tables in text: the dialect comes from the first lines, and pandas reads the rest."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd

from flashsom.messages import Message, Option, advice
from flashsom.readers.columns import listed
from flashsom.readers.limits import MAX_LINE_CHARACTERS
from flashsom.readers.options import Options
from flashsom.readers.tables import blocks, numerals
from flashsom.readers.tables.blocks import Parsed
from flashsom.readers.tables.footer import NOTE
from flashsom.readers.tables.header import HEAD_ROWS, Row, TableHeader, find_header
from flashsom.readers.tables.separators import NONE, SPACES, find_separator, split
from flashsom.readers.text import lines, open_lines

# A comment, unless it is the label of a row, as in `# 12,0.5`.
_REMARK = re.compile(r"#+\s(?!\d+[,;\t])")
_CELLS_SEEN = 5000
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_COMMENT = re.compile(r"#|[-=+_]{3,}$")
_CODE = re.compile(r"0\d+|\d{16,}")


def find_body(path: Path, options: Options) -> "Body":
    with open_lines(path, options) as file:
        head = _head(lines(file), options)
    separator = options.separator or find_separator(head, options.decimal)
    header = find_header(list(split(head, separator)), options, spaced=separator == SPACES)
    usual = "," if separator == ";" else "."
    width = len(header.names or ()) or median_high(len(row.cells) for row in header.body)
    decimal = options.decimal or _decimal(header, usual)
    return Body(path, options, separator, header, width, decimal, usual)


def _head(rest: Iterator[str], options: Options) -> list[str]:
    """The first lines. Those known to be above the header are blank: of comments, all but one."""
    above, size = max(options.lines_above, options.lines[0] - 1 if options.lines else 0), 0
    head = ["\n" for _ in islice(rest, above)]
    for line in rest:
        if len(head) - 1 == above != options.header and all(map(_REMARK.match, (head[-1], line))):
            head[-1], above = "\n", above + 1
        head.append(line)
        size, count = size + len(line), len(head) - above
        if count == HEAD_ROWS or size > (2 * MAX_LINE_CHARACTERS if count < 20 else 1 << 22):
            break
    return head


def _decimal(header: TableHeader, usual: str) -> str | None:
    rows, mark = header.body[: 1 + _CELLS_SEEN // len(header.body[0].cells)], None
    with suppress(numerals.AmbiguousNumberError):  # The rest of the file may settle it.
        mark = numerals.decimal_mark((c for row in rows for c in row.cells[:_CELLS_SEEN]), usual)
    # In a column of 955 and 1.360, the mark may well group thousands, whatever it does nearby.
    for j in range(len(rows[0].cells)) if mark else ():
        cells = {r.cell(j): r.above + 1 for r in rows if not numerals.is_missing(r.cell(j))}
        grouped = [cell for cell in cells if _THOUSANDS.fullmatch(cell) and cell[-4] == mark]
        plain = [cell for cell in cells if len(cell) == 3 and cell.isdecimal()]
        if grouped and plain and len(grouped) + len(plain) == len(cells):
            place = f"line {cells[grouped[0]]}, column {j + 1}: "
            raise ValueError(Message(place, numerals.AmbiguousNumberError(grouped[0])))
    return mark


@dataclass(frozen=True)
class Body:
    """The lines below the header. `notes` gathers the numbers of those that are no rows."""

    path: Path
    options: Options
    separator: str
    header: TableHeader
    width: int
    decimal: str | None
    usual_decimal: str
    notes: set[int] = field(default_factory=set)

    def rows(self) -> Iterator[Row]:
        """A slow pass, for the rare file that needs its lines looked at one by one."""
        above = self.header.body[0].above
        with open_lines(self.path, self.options) as file:
            rows = split(islice(lines(file), above, None), self.separator, above)
            yield from (row for row in rows if row.above + 1 not in self.notes)

    def place(self, index: int) -> str:
        return f"line {next(islice(self.rows(), index, None)).above + 1}"

    def read(self, verbatim: Sequence[int] = ()) -> pd.DataFrame:
        """The cells, indexed by their position among `rows`. Columns in `verbatim` stay text."""
        width, notes = self.width, len(self.notes)
        # Rows may differ in their number of empty cells at the end.
        padded = max(width, *(len(row.cells) for row in self.header.body))
        frame, full = self.parse(self.cut(padded), padded, verbatim, whole=False)
        if frame is None:
            padded = max(padded, self._check_widths(None))
            frame, full = self.parse(self.cut(padded, True), padded, verbatim, whole=True)[0], False
        if not full or frame is None or any(frame[j].count() for j in range(width, padded)):
            self._check_widths(frame)
        if len(self.notes) > notes:
            warnings.warn(f"Notes left out: line {listed(sorted(self.notes), 5)}.", stacklevel=2)
            return self.read(verbatim)
        if frame is None:
            raise ValueError("a quote is opened and never closed.")
        frame = frame.iloc[:, :width] if padded > width else frame
        # Bare separators are no row, but a line of NAs is a row with nothing observed.
        if (gaps := frame[0].isna()).any() and frame[gaps].isna().to_numpy().all(axis=1).any():
            return frame.drop(index=[i for i, row in enumerate(self.rows()) if not row.filled])
        return frame

    def cut(self, width: int, whole: bool = False) -> Iterator[str]:
        with open_lines(self.path, self.options) as file:
            kept = ("\n" if n in self.notes else line for n, line in enumerate(file, 1))
            text = io.StringIO("".join(kept)) if self.notes else file
            yield from blocks.cut(text, self.header.body[0].above, width, whole)

    def parse(self, text: Iterable[str], width: int, as_text: Sequence[int], whole: bool) -> Parsed:
        # pandas would drop the zeros of 007, and the last digits of a long id beside a gap.
        rows = self.header.body[: 1 + _CELLS_SEEN // width]
        codes = {j for row in rows for j, cell in enumerate(row.cells) if _CODE.fullmatch(cell)}
        words = [word for word in self.options.missing_words if not numerals.is_number(word)]
        missing: Any = [*numerals.MISSING, *words]
        if as_text:
            missing = {j: [""] if j in as_text else missing for j in range(width)}

        def settings(block: str) -> dict[str, Any]:
            return {
                "decimal": self.decimal or self.usual_decimal,
                "dtype": dict.fromkeys([*codes, *as_text], object) or None,
                "na_values": missing,
                # Skipping spaces costs a quarter more, and matters little where they are rare.
                "skipinitialspace": whole or f"{self.separator} " in block[: 1 << 16],
            }

        return blocks.parse(text, self.separator, width, settings)

    def _check_widths(self, frame: pd.DataFrame | None) -> int:
        """Refuse rows whose cells may have shifted. Gives the length of the longest row."""
        # A row may stop short of text columns at the end: a shift would show as text among numbers.
        head, width = self.header.body, self.width
        counts: Any = {} if frame is None else frame.count(numeric_only=True)
        numbers = [j for j in range(width) if any(numerals.is_number(row.cell(j)) for row in head)]
        numbers += [j for j, count in counts.items() if count and j < width]
        least = width if self.separator == SPACES else 1 + max(numbers, default=0)
        # A header that no row fills may be shifted itself, by a separator inside a name.
        reach = Row(0, self.header.names or []).reach
        least = reach if all(len(row.cells) < reach for row in head) else least
        longest, last, keyed = 0, [], NOTE.fullmatch(head[0].cell(0))
        for row in self.rows():
            longest, first = max(longest, len(row.cells)), row.cell(0)
            fits = row.reach <= width and len(row.cells) >= least
            remark = not (fits or keyed) and sum(map(numerals.is_number, row.cells)) < 2
            if (first == "#" and self.separator == SPACES) or (not fits and _COMMENT.match(first)):
                self.notes.add(row.above + 1)
            elif remark and NOTE.fullmatch(first):
                last.append(row)
            elif row.filled and (last or not fits):
                row = [*last, row][0]
                mark = {SPACES: "spaces", "\t": "tabs", NONE: "nothing"}.get(self.separator)
                problem = (
                    f"line {row.above + 1} has {len(row.cells)} cells where the table has {width} "
                    f"(split at {mark or repr(self.separator)}); it begins {row.cells[0][:40]!r}"
                )
                ways = map(Option, ("separator", "decimal", "header"))
                span = Message(Option("lines"), " (the table's first and last), or mend the line")
                raise ValueError(advice(problem, *ways, span))
        self.notes.update(row.above + 1 for row in last)
        if self.notes and not any(row.filled for row in self.rows()):
            raise ValueError("it holds comments but no rows.")
        return longest
