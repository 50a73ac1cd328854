"""Limits on what a file may declare. Each is checked before the memory is taken."""

import os
import zipfile
from pathlib import Path

# The first lines of a table are held as Python strings, and a table's columns as pandas objects.
MAX_LINE_CHARACTERS = 1 << 26
MAX_TABLE_COLUMNS = 1 << 20
MAX_TITLE_LINES = 100

# The same as the core's.
MAX_UNITS = 1 << 24
MAX_FEATURES = 1 << 27


def declared(text: str, what: str, limit: int) -> int:
    """A count from a file's header."""
    if not (text.isascii() and text.isdigit() and text.strip("0")):
        raise ValueError(f"the number of {what} must be a whole number above 0, not {text[:40]!r}.")
    if len(text) > 20 or int(text) > limit:
        raise ValueError(f"it declares {text[:40]} {what}; the limit is {limit:,}.")
    return int(text)


def check_memory(size: int, what: str) -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if size > memory:
        raise ValueError(
            f"{what} would take {size / 1e9:,.1f} GB, and this machine has {memory / 1e9:,.1f} GB."
        )


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_memory(sum(member.file_size for member in archive.infolist()), "unpacked, it")
