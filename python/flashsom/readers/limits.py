"""Limits on what a file may declare. Each is checked before the memory is taken."""

import zipfile
from pathlib import Path

from flashsom.storage.damage import parsing
from flashsom.system.memory import require_memory

# The first lines of a table are held as Python strings, and a table's columns as pandas objects.
MAX_LINE_CHARACTERS = 1 << 26
MAX_TABLE_COLUMNS = 1 << 20
MAX_TITLE_LINES = 100


def declared(text: str, what: str, limit: int) -> int:
    """A count from a file's header."""
    if not (text.isascii() and text.isdigit() and text.strip("0")):
        raise ValueError(f"the number of {what} must be a whole number above 0, not {text[:40]!r}.")
    if len(text) > 20 or int(text) > limit:
        raise ValueError(f"it declares {text[:40]} {what}; the limit is {limit:,}.")
    return int(text)


def check_archive(path: Path) -> None:
    with parsing(), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(size, "Unpacked, it", "A .npy or Parquet file is read a part at a time.")
