"""Split lines into cells, and choose the separator from a table's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median_low

from flashsom.messages import Message, Option, advice
from flashsom.readers.tables.header import Row
from flashsom.readers.tables.numerals import is_number, is_value, parse

SPACES = " "
# A table of one column is split at a control character that text does not hold.
NONE = "\x1f"
_DIGIT = re.compile(r"\d")
_ROWS_SEEN = 20
_CELLS_SEEN = 64


def split(
    lines: Iterable[str], separator: str, above: int = 0, *, trial: bool = False
) -> Iterator[Row]:
    """The rows as pandas sees them: lines of nothing but white space give none.

    A quote that swallows rows or never ends is refused, unless the separator is only on `trial`.
    """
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
            folded = reader.line_num > start + 1
            if folded and not trial and _swallows_rows(cells, separator):
                problem = "opens a quote that takes in the rows below it. Close or remove the quote"
                raise ValueError(f"line {above + start + 1} {problem}.")
            if folded or last.strip(blank):
                yield Row(above + start, [cell.strip() for cell in cells], last.startswith('"'))
            start = reader.line_num
    except csv.Error:
        if not trial:
            problem = f"an open quote, or a cell of more than {csv.field_size_limit():,} characters"
            raise ValueError(f"line {above + start + 1} has {problem}.") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether two of a row's lines would each be such a row, were its quotes not there.

    Real text of several lines leaves one at most: the first or the last, beside the other cells.
    """
    mark = " +" if separator == SPACES else re.escape(separator)
    text = "\0".join(re.sub(mark, "\0", cell) if "\n" in cell else cell for cell in cells)
    lines = [line for part in text.split("\n") if len(line := part.split("\0")) >= len(cells)]
    numeric = [j for j, cell in enumerate(cells) if cell and is_value(cell)]
    alike = [line for line in lines if all(is_value(line[j]) for j in numeric)]
    widths = Counter(map(len, alike))
    return any(widths[len(line)] > 1 and any(map(is_number, line)) for line in alike)


def find_separator(head: list[str], decimal: str | None) -> str:
    text = "".join(head)
    trials = {mark: _Trial(head if mark in text else [], mark) for mark in "\t;|,"}
    spaces, comma = _Trial(head, SPACES), trials[","]
    for mark in "\t;|":
        if trials[mark].numeric:
            return SPACES if mark == "\t" and _tabs_only_align(trials[mark], spaces) else mark
    # Rows in which a comma could be a decimal mark, were the cells split at spaces.
    doubtful = [(row, cell) for row in spaces.lower if (cell := _with_decimal_comma(row))]
    if comma.numeric and (2 * len(doubtful) <= len(spaces.lower) or comma.headed > spaces.headed):
        return ","
    if doubtful and spaces.even and (spaces.numeric or spaces.width == 1):
        other = SPACES if spaces.numeric else NONE
        better = spaces.all_numeric > comma.all_numeric or spaces.headed > comma.headed
        if better or not (comma.numeric and comma.even):
            return other
        if decimal is not None:
            return other if decimal == "," else ","
        row, cell = doubtful[0]
        ways = Message(Option("decimal", ","), " if it is one number"), Option("separator", ",")
        raise ValueError(advice(f"line {row.above + 1}: {cell!r} may be two cells", *ways))
    if comma.numeric or (comma.headed and comma.even and not spaces.headed):
        return ","
    if spaces.numeric:
        return SPACES
    return next((mark for mark in "\t;,|" if trials[mark].splits and trials[mark].even), NONE)


def _with_decimal_comma(row: Row) -> str | None:
    cells = (cell for cell in row.cells[:_CELLS_SEEN] if "," in cell[:-1])
    return next((cell for cell in cells if parse(cell, ",") is not None), None)


def _tabs_only_align(tabs: "_Trial", spaces: "_Trial") -> bool:
    if not (spaces.all_numeric and spaces.even):
        return False
    mixed = spaces.width > tabs.width and not tabs.all_numeric
    doubled = tabs.doubled and spaces.width == tabs.width and spaces.headed == tabs.headed
    return mixed or doubled or not tabs.even or spaces.headed > tabs.headed


class _Trial:
    """The first lines split at one separator. The lower half of them is past any title."""

    def __init__(self, head: list[str], separator: str) -> None:
        rows = [row for row in split(head, separator, trial=True) if row.filled]
        lower = rows[len(rows) // 2 :][-_ROWS_SEEN:]
        self.lower = [row for row in lower if any(map(_DIGIT.search, row.cells))] or lower
        widths = [len(row.cells) for row in self.lower]
        self.width = median_low(widths or [0])
        self.even = widths.count(self.width) > 0.9 * len(widths)
        self.doubled = any(row.reach > row.filled == self.width for row in rows)
        self.splits = 2 * sum(width > 1 for width in widths) > len(widths)
        kinds = [[is_value(cell) for cell in row.cells[:_CELLS_SEEN]] for row in self.lower]
        self.numeric = self.splits and 2 * sum(map(any, kinds)) > len(kinds)
        self.all_numeric = self.numeric and 2 * sum(map(all, kinds)) > len(kinds)
        upper = rows[len(rows) // 2 :: -1]
        header = next((r for r in upper if not any(map(is_value, filter(None, r.cells)))), None)
        self.headed = self.splits and header is not None and len(header.cells) == self.width
