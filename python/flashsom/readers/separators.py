"""Split lines into cells, and choose the separator from a table's first lines."""

import csv
from collections.abc import Iterable, Iterator
from statistics import median_low

from flashsom.readers import numerals
from flashsom.readers.layout import Row

SPACES = " "
# A table of one column is split at a control character that text does not hold.
NONE = "\x1f"
_ROWS_SEEN = 40
_CELLS_SEEN = 64


def split(lines: Iterable[str], separator: str, above: int = 0) -> Iterator[Row]:
    """The rows as pandas sees them: lines of nothing but white space give none."""
    last = ""

    def feed() -> Iterator[str]:
        nonlocal last
        for last in lines:
            yield last.replace("\t", " ").strip(" \n") + "\n" if separator == SPACES else last

    blank = " \n" if separator == "\t" else " \t\n"
    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if last.strip(blank) or reader.line_num > start + 1:
                yield Row(above + start, [cell.strip() for cell in cells])
            start = reader.line_num
    except csv.Error:
        raise OverlongCellError(
            f"line {above + start + 1} has an open quote, or a cell of more than "
            f"{csv.field_size_limit():,} characters."
        ) from None


class OverlongCellError(ValueError):
    pass


def find_separator(head: list[str], decimal: str | None) -> str:
    trials = {mark: _Trial(head, mark) for mark in ("\t", ";", "|", ",", SPACES)}
    spaces, comma = trials[SPACES], trials[","]
    for mark in "\t;|":
        if trials[mark].numeric:
            mixed = mark == "\t" and spaces.all_numeric and not trials[mark].all_numeric
            return SPACES if mixed and spaces.width > trials[mark].width else mark
    # When every comma stands inside a number, it may be a decimal mark.
    commas = [cell for row in spaces.lower for cell in row.cells if "," in cell]
    quoted = any('"' in line for line in head[len(head) // 2 :])
    if commas and not quoted and all(map(numerals.is_number, commas)) and not comma.headed:
        if spaces.numeric and (spaces.headed or not comma.all_numeric):
            return SPACES
        if spaces.width == 1 and all(cell.count(",") == 1 for cell in commas):
            if decimal is None and not comma.numeric:
                return NONE
            if decimal is None:
                row = next(row for row in spaces.lower if "," in row.cells[0])
                raise ValueError(
                    f"line {row.above + 1}: {row.cells[0]!r} is one number with `decimal=','`, "
                    "or two with `separator=','`. Give one."
                )
            return NONE if decimal == "," else ","
    if comma.numeric:
        return ","
    if spaces.numeric and not (comma.splits and comma.headed):
        return SPACES
    return next((mark for mark in "\t;,|" if trials[mark].splits), NONE)


class _Trial:
    """The first lines split at one separator."""

    def __init__(self, head: list[str], separator: str) -> None:
        try:
            rows = [row for row in split(head, separator) if row.filled]
        except OverlongCellError:
            rows = []
        lower = rows[len(rows) // 2 :][-_ROWS_SEEN:]
        self.lower = [
            row for row in lower if any(map(str.isdigit, "".join(row.cells[:_CELLS_SEEN])))
        ] or lower
        self.width = median_low([len(row.cells) for row in self.lower] or [0])
        self.splits = 2 * sum(len(row.cells) > 1 for row in self.lower) > len(self.lower)
        kinds = [[_is_value(cell) for cell in row.cells[:_CELLS_SEEN]] for row in self.lower]
        self.numeric = self.splits and 2 * sum(map(any, kinds)) > len(kinds)
        self.all_numeric = self.numeric and 2 * sum(map(all, kinds)) > len(kinds)
        self.headed = self.splits and any(
            len(row.cells) == self.width and not any(map(numerals.is_number, row.cells))
            for row in rows[: len(rows) // 2 + 1]
        )


def _is_value(cell: str) -> bool:
    return numerals.is_number(cell) or numerals.is_missing(cell)
