"""Open a file, compressed or not, as lines of text."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from flashsom.messages import Message, Option
from flashsom.readers.limits import MAX_LINE_CHARACTERS

_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
DOS_END = "\x1a"


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `DATA.CSV.gz`."""
    packed = path.suffix.lower() in (*_UNPACKERS, ".zip")
    return (path.with_suffix("") if packed else path).suffix.lower()


@contextmanager
def open_text(path: Path, encoding: str | None, errors: str = "strict") -> Iterator[TextIO]:
    """Every kind of line end comes out as a newline."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX/" not in n]
            if len(names) != 1:
                raise ValueError(f"the archive holds {len(names)} files, not one. Unpack it first.")
            source: Any = archive.open(names[0])
        else:
            source = _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
        try:
            yield stack.enter_context(io.TextIOWrapper(source, encoding or "utf-8", errors))
        except UnicodeError:
            raise ValueError(
                Message(
                    f"it is not {encoding or 'UTF-8'} text. Name its ",
                    Option("encoding"),
                    ": often ",
                    Option("encoding", "cp1252"),
                    " from Windows, or ",
                    Option("encoding", "utf-16"),
                    " for Excel's Unicode text.",
                )
            ) from None


def lines(file: TextIO) -> Iterator[str]:
    """The lines with their ends, without a byte-order mark or DOS's end-of-file byte."""
    number = 0
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            raise ValueError(
                f"line {number} is past the limit of {MAX_LINE_CHARACTERS:,} characters."
            )
        if "\0" in line:
            raise ValueError(
                Message(
                    f"line {number} holds a NUL byte: the file is damaged, is not text, or needs "
                    "its ",
                    Option("encoding"),
                    " named, such as ",
                    Option("encoding", "utf-16-le"),
                    ".",
                )
            )
        yield line.removeprefix("\ufeff").replace(DOS_END, "")
