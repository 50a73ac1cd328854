"""Find the header and the first row of data among the first rows of a table or a sheet."""

import math
import re
import warnings
from collections.abc import Collection
from functools import reduce
from itertools import islice, pairwise
from statistics import median_low
from typing import NamedTuple

from flashsom.messages import Message, Option, advice
from flashsom.readers.limits import MAX_TABLE_COLUMNS, MAX_TITLE_LINES
from flashsom.readers.options import Options
from flashsom.readers.tables.numerals import any_value, is_missing, is_number, is_value

HEAD_ROWS = 2 * MAX_TITLE_LINES + 50
# The layout of a wide table shows in its first columns.
_COLUMNS_SEEN = 64
_ROWS_SEEN = 30
_KEY_NAME = re.compile(
    r"(.*[ _.])?(id|name|key|label|date|time)"
    r"|gene|symbol|probe|protein|sample|subject|patient|station|site",
    re.IGNORECASE,
)


class Row(NamedTuple):
    """Stripped cells, and the number of lines above them in the file."""

    above: int
    cells: list[str]
    quoted: bool = False

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def reach(self) -> int:
        """The width without the empty cells at the end."""
        return next((j for j in range(len(self.cells), 0, -1) if self.cells[j - 1]), 0)


class TableHeader(NamedTuple):
    """The columns' names, if the table has any, and the first rows below them."""

    names: list[str] | None
    body: list[Row]


def find_header(head: list[Row], options: Options, *, spaced: bool = False) -> TableHeader:
    """`head` begins at the `header`, if that is given.

    `spaced` says that spaces separate the cells, so that a title has many of them.
    """
    rows = [row for row in head if row.filled]
    if isinstance(options.header, int) and (not rows or rows[0].above != options.header):
        problem = f"line {options.header + 1} holds nothing, so it cannot be the "
        raise ValueError(Message(problem, Option("header"), "."))
    if not rows:
        raise ValueError("it is empty.")
    if (width := max(len(row.cells) for row in rows)) > MAX_TABLE_COLUMNS:
        raise ValueError(f"it has {width:,} columns; the limit is {MAX_TABLE_COLUMNS:,}.")
    shape = _Shape(rows, options, spaced)
    if options.header == "auto":
        header, start = shape.header_and_start()
    elif options.header is None:
        header, start = None, shape.past_titles()
    else:
        header, start = 0, 1
        while start < len(rows) - 1 and shape.is_heading(start):
            start += 1
    # Below a line of units or types, a line with nothing for the numbers is one more such line.
    while header is not None and header + 1 < start < len(rows) - 1:
        if any(cell and is_value(cell) for cell in map(rows[start].cell, shape.numeric)):
            break
        start += 1
    if not (body := rows[start:]):
        raise ValueError("it has a header but no rows.")
    if header is None:
        return TableHeader(None, body)
    for row in rows[header + 1 : start]:
        warnings.warn(f"Line {row.above + 1} is skipped as a second header line.", stacklevel=2)
    names = rows[header].cells
    if names[0].startswith("#") and (names[0] != "#" or spaced):
        names = " ".join(names)[1:].split() if spaced else [names[0][1:].strip(), *names[1:]]
    if all(len(row.cells) == len(names) + 1 for row in body) and any(row.cells[-1] for row in body):
        names = _with_row_names(names, body, shape.numeric)
    return TableHeader(names, body)


def _with_row_names(names: list[str], body: list[Row], numeric: list[int]) -> list[str]:
    """R gives row names no cell in the header. A first name such as `Date` claims them itself."""
    keys = [row.cells[0] for row in body]
    claimed = _KEY_NAME.fullmatch(names[0]) and 0 not in numeric and 1 in numeric
    numbered = all(map(str.isdecimal, keys)) and len(set(keys)) == len(keys)
    if (claimed and not body[0].quoted) or (0 in numeric and not numbered):
        return names
    if claimed or not body[0].quoted:
        warnings.warn("The header is one name short, so the first column has none.", stacklevel=2)
    return ["", *names]


def _ordered(values: list[float]) -> bool:
    return len(values) > 1 and sorted(set(values)) in (values, values[::-1])


def _are_years(values: Collection[float]) -> bool:
    return all(1800 <= value <= 2200 and value.is_integer() for value in values)


def _gap(value: float, column: list[float]) -> float:
    """How far the value lies outside the column, in units of the column's range."""
    low, high = min(column, default=0), max(column, default=0)
    return max(low - value, value - high) / (high - low or abs(value) or 1) if column else math.inf


class _Shape:
    """What the lower half of the first rows, which is past any title, says of the table."""

    def __init__(self, rows: list[Row], options: Options, spaced: bool) -> None:
        self.rows, self.missing, self.spaced = rows, options.missing_words, spaced
        named = any(isinstance(column, str) for column in options.columns or ())
        self.for_unnamed_map = options.map_features is not None and not named
        # In a very short table the lower half may still hold the header.
        half = rows[len(rows) // 2 :]
        self.lower = ([row for row in half if any(map(is_number, row.cells))] or half)[-_ROWS_SEEN:]
        self.width = median_low(len(row.cells) for row in self.lower)
        self.used = sorted({j for row in self.lower for j, cell in enumerate(row.cells) if cell})
        columns = ((j, [c for row in self.lower if (c := self._cell(row, j))]) for j in self.used)
        numeric = (j for j, cells in columns if 2 * sum(map(is_number, cells)) >= len(cells) > 0)
        self.numeric = list(islice(numeric, _COLUMNS_SEEN))

    def _cell(self, row: Row, j: int) -> str:
        return "" if (cell := row.cell(j)) in self.missing or is_missing(cell) else cell

    def numbers(self, row: Row) -> dict[int, float]:
        values = {j: any_value(self._cell(row, j)) for j in self.numeric}
        return {j: value for j, value in values.items() if value is not None}

    def words(self, row: Row) -> list[str]:
        """Text in the numeric columns."""
        return [c for j in self.numeric if (c := self._cell(row, j)) and not is_number(c)]

    def is_wordy(self, row: Row) -> bool:
        """Whether the row has the breadth of a header, and text where the numbers belong."""
        if self.spaced:
            commented = row.cells[0] == "#"
            broad = self.width - len(row.cells) + commented in ((0,) if commented else (0, 1))
            return broad and len(self.words(row)) > commented
        row_names = len(row.cells) == self.width - 1 and 0 not in self.numeric[:1]
        broad = 2 * (row.filled + (not row.cells[0])) > len(self.used) or row_names
        return broad and bool(self.words(row) or (row_names and not any(map(is_value, row.cells))))

    def is_heading(self, index: int) -> bool:
        """Whether the row is names or units. Words that come again below are cells of data."""
        row = self.rows[index]
        if not self.is_wordy(row) or self.numbers(row):
            return False
        below = {word for other in self.lower if self.numbers(other) for word in self.words(other)}
        return below.isdisjoint(self.words(row))

    def _is_title(self, row: Row) -> bool:
        if row.cells[0].startswith(("#", "%")) and not self.numbers(row):
            return True
        if self.spaced:
            return len(row.cells) != self.width and not is_number(row.cells[0])
        text = not is_value(next(filter(None, row.cells)))
        if len(self.used) > 1 and row.filled == 1:
            return text and (len(row.cells) < self.width or bool(self.words(row)))
        return text and 2 * row.filled <= len(self.used) and bool(self.words(row))

    def past_titles(self) -> int:
        return next((i for i, row in enumerate(self.rows) if not self._is_title(row)), 0)

    def header_and_start(self) -> tuple[int | None, int]:
        """The positions in `rows` of the header, if there is one, and of the first data."""
        rows, top = self.rows, self.past_titles()
        if not self.numeric:
            pairs = (zip(rows[top].cells, row.cells, strict=False) for row in rows[top + 1 :])
            repeats = any(a and a == b for pair in pairs for a, b in pair)
            return (None, top) if repeats else (top, top + 1)
        # Above the first heading, a row that mixes numbers and words may still be a title.
        wordy: list[int] = []
        data: list[int] = []
        for i, row in enumerate(rows):
            if self.is_heading(i):
                wordy, data = [*wordy, i], []
            elif self._is_data(row):
                data.append(i)
                if wordy or not self.words(row):
                    break
        first = data[0] if data else len(rows) - 1
        wordy = wordy or [i for i in range(first) if self.is_wordy(rows[i])][:1]
        adjoining = wordy and rows[wordy[-1]].above + 1 == rows[first].above
        if not adjoining and self._names_are_numbers(first):
            return first, first + 1
        if not wordy:
            return None, top
        block = [i for k, i in enumerate(wordy[::-1]) if rows[i].above + k == rows[wordy[-1]].above]
        return reduce(self._choose, block[:3]), block[0] + 1

    def _is_data(self, row: Row) -> bool:
        fits = len(row.cells) == self.width if self.spaced else len(row.cells) > self.numeric[-1]
        count = len(self.numbers(row))
        note = row.cells[0].startswith(("#", "%")) and (self.spaced or 0 in self.numeric)
        sparse_note = self.words(row) and 2 * row.filled <= len(self.used)
        return fits and count > 0 and count >= len(self.words(row)) and not (note or sparse_note)

    def _choose(self, lower: int, upper: int) -> int:
        """Of two header lines, the names: group names above them and units below them repeat."""
        top, bottom = self.rows[upper], self.rows[lower]
        paired = bottom.cells[0].startswith("#") and top.cells[0].split(" ")[0] != "#"
        remark = top.cells[0].startswith(("#", "sep=")) and not paired
        if remark or len(top.cells) < len(bottom.cells):
            return lower
        bracketed = all(word[0] in "[(" for word in self.words(bottom))
        if bracketed or (paired and "/" in "".join(bottom.cells)):
            return upper
        above, below = (len(set(row.cells) - {""}) for row in (top, bottom))
        if above != below:
            return upper if above > below else lower
        problem = f"line {top.above + 1} or line {bottom.above + 1} could be the header"
        raise ValueError(advice(problem, *(Option("header", row.above) for row in (top, bottom))))

    def _heads_keys(self, row: Row, rest: list[Row]) -> bool:
        """Whether the row is like `gene,0,15,30`: a name for the keys, then times or doses."""
        name, keys = row.cells[0], {other.cells[0] for other in rest}
        if 0 in self.numeric or not self._cell(row, 0) or name in keys:
            return False
        traits = (len, str.islower, str.isalpha, lambda key: not re.search(r"\d", key))
        odd = any(len(t := set(map(trait, keys))) == 1 and trait(name) not in t for trait in traits)
        odd = odd and not re.search(r"\d", name) and min(len(keys), len(self.numeric)) > 2
        return odd or bool(_KEY_NAME.fullmatch(name))

    def _names_are_numbers(self, index: int) -> bool:
        """Whether a first row with numbers in it is a header, as years and wavelengths are."""
        row, rest = self.rows[index], self.rows[index + 1 :][:_ROWS_SEEN]
        numbers, words = self.numbers(row), self.words(row)
        values, below = list(numbers.values()), [self.numbers(other) for other in rest]
        if not rest or not values:
            return False
        columns = [[other[j] for other in below if j in other] for j in numbers]
        gap, count = min(map(_gap, values, columns)), len(values)
        whole = all(row.cells[j].isdecimal() for j in numbers)
        fractions = whole and all(any(v % 1 for v in c) for c in columns)
        years = whole and _are_years(values) and not all(_are_years(o.values()) for o in below)
        counted = whole and values == list(range(count))
        distinct, ordered = len(set(values)) == count > 1, _ordered(values)
        # The steps are taken over the whole row, since some of its columns may be empty.
        run = [value for value in map(any_value, row.cells[:256]) if value is not None]
        steps = [{round(b - a, 6) for a, b in pairwise(v)} for v in (values, run) if len(v) > 2]
        even = any(len(step) == 1 and 0 not in step for step in steps)
        # pandas and R leave the cell above the row names empty, and pandas counts columns from 0.
        keys = [other.cells[0] for other in rest]
        corner = not row.cells[0] and row.filled == len(self.used) - 1 and all(keys)
        named_rows = 0 not in self.numeric or keys == [*map(str, range(len(keys)))]
        if words and ((years and (ordered or count == 1)) or (whole and ordered and gap > 0)):
            return True
        if not words and counted and (corner or (ordered and fractions)):
            return True
        # A row of data lies apart, or is in order, by chance only among few numbers.
        apart = distinct and len(rest) > 1 and gap > (1 if len(rest) > 4 and count > 2 else 10)
        regular = years or count > 5 or (even and (fractions or count + counted > 4))
        alone = ordered and 2 * sum(_ordered([*o.values()]) for o in below) <= len(below)
        if words:
            doubt = f"mixes numbers with the text {words[0]!r}"
        elif (years and even) or (apart and ordered and gap > 5 and len(rest) > 4 and count > 2):
            warnings.warn(f"The numbers in line {row.above + 1} are taken as names.", stacklevel=2)
            return True
        elif corner and named_rows and len(set(keys)) == len(keys) > 2:
            doubt = "has no row name, unlike the rows below"
        elif distinct and self._heads_keys(row, rest):
            doubt = f"begins with {row.cells[0][:40]!r}, which could name the keys below it"
        elif apart and self.for_unnamed_map:
            warnings.warn(f"Line {row.above + 1} is unlike the rest, but is read.", stacklevel=2)
            return False
        elif apart or (regular and alone) or (years and ordered and gap > 1):
            doubt = "holds numbers unlike those of the rows below"
        else:
            return False
        named = Message(Option("header", row.above), " if it names the columns")
        unnamed = Message(Option("header", None), " if it is data")
        raise ValueError(advice(f"line {row.above + 1} {doubt}", named, unnamed))
