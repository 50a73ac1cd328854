"""Have pandas parse a table's lines, in blocks and on several threads.

pandas pads a short row, cuts a cell at a NUL, and drops the end of a long row where it starts a new
buffer, all without a word. A block is one buffer, and its cells are counted.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any, TextIO

import numpy as np
import pandas as pd

from flashsom.readers.limits import MAX_LINE_CHARACTERS
from flashsom.readers.tables.separators import SPACES
from flashsom.readers.text import DOS_END
from flashsom.system.devices import thread_count

BLOCK_CHARACTERS = 1 << 22
# pandas's cost for each column of a block is that of parsing a few thousand characters.
_CHARACTERS_PER_COLUMN = 1 << 13
# Part of the work holds the GIL, so more threads only add memory.
_MOST_THREADS = 4
_PART = 1 << 18

Parsed = tuple[pd.DataFrame | None, bool]
# Further arguments of `pandas.read_csv`, which may depend on the block.
Settings = Callable[[str], dict[str, Any]]


def parse(blocks: Iterable[str], separator: str, width: int, settings: Settings) -> Parsed:
    """The cells, if pandas takes them; and whether each row is one full line."""
    threads, futures = min(_MOST_THREADS, thread_count(None)), []
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            futures.append(pool.submit(_parse_block, block, separator, width, settings))
            # Text that is read far ahead only takes memory.
            wait(futures[-threads - 2 : -threads - 1])
    frames, full = zip(*(future.result() for future in futures), strict=True)
    if any(frame is None for frame in frames):
        return None, False
    return pd.concat([f for f in frames if len(f)] or frames, ignore_index=True), all(full)


def cut(file: TextIO, above: int, width: int, whole: bool) -> Iterator[str]:
    """Blocks that end at a line's end, outside quotes. `whole` makes one, for unpaired quotes."""
    for _ in range(above):
        file.readline()
    size = -1 if whole else max(BLOCK_CHARACTERS, width * _CHARACTERS_PER_COLUMN)
    while text := file.read(size) + file.readline(MAX_LINE_CHARACTERS):
        # Looking for a character is ten times as quick as counting or replacing it.
        parts, quotes = [text], '"' in text and text.count('"')
        while quotes % 2 and (line := file.readline(MAX_LINE_CHARACTERS)):
            parts.append(line)
            quotes += line.count('"')
        text = "".join(parts).replace("\ufeff", "")
        yield text.replace(DOS_END, "") if DOS_END in text else text


def _parse_block(block: str, separator: str, width: int, settings: Settings) -> Parsed:
    if "\0" in block:
        return None, False
    # The least that pandas takes for a file. A StringIO would copy it at four bytes a character.
    parts = (block[start : start + _PART] for start in range(0, len(block), _PART))
    source: Any = SimpleNamespace(read=lambda _: next(parts, ""), __iter__=None)
    sep = r"\s+" if separator == SPACES else separator
    given: dict[str, Any] = {"sep": sep, "keep_default_na": False} | settings(block)
    try:
        frame = pd.read_csv(source, names=range(width), low_memory=False, **given)
    except pd.errors.ParserError:
        return None, False
    if not len(frame):
        return frame, True
    # The first cells of a first row that is too long become the index.
    first = block[: block.find("\n") + 1]
    if not isinstance(frame.index, pd.RangeIndex) or _count(first, separator, 1) > width:
        return None, False
    # With fewer rows than lines, a stray quote may have swallowed some.
    folded = '"' in block and block.rstrip("\n").count("\n") >= len(frame)
    if folded or (separator == SPACES and "#" in block):
        return frame, False
    return frame, not frame[width - 1].hasnans or _count(block, separator, len(frame)) == frame.size


def _count(block: str, separator: str, rows: int) -> int:
    """The cells in a block of so many rows. `str.split` would take thirty times as long."""
    data = np.frombuffer(block.encode(), np.uint8)
    if separator == SPACES:
        spaces = np.concatenate([[True], data <= ord(" ")])
        marks, count = spaces[:-1] > spaces[1:], 0
    else:
        marks, count = data == ord(separator), rows
    if '"' in block and len(starts := np.flatnonzero(data[:-1] == ord('"')) + 1):
        # Sums from just past each quote to the next; every other one is inside quotes.
        count -= int(np.add.reduceat(marks, starts, dtype=np.int32)[::2].sum())
    return count + int(np.count_nonzero(marks))
