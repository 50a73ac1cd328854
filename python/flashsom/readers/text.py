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
from flashsom.readers.options import Options
from flashsom.storage.damage import parsing

_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_PACKED = (*_UNPACKERS, ".zip")
DOS_END = "\x1a"


class _Unpacking(io.BufferedIOBase):
    """A compressed stream, whose damage shows only as it is read."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        with parsing():
            data: bytes = self._stream.read(size)
        return data

    read1 = read


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `DATA.CSV.gz`."""
    packed = path.suffix.lower() in _PACKED
    return (path.with_suffix("") if packed else path).suffix.lower()


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Every kind of line end comes out as a newline."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            with parsing():
                archive = stack.enter_context(zipfile.ZipFile(path))
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
            if len(names) != 1:
                raise ValueError(f"the archive holds {len(names)} files, not one. Unpack it first.")
            with parsing():
                source: Any = archive.open(names[0])
        else:
            source = _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
        if path.suffix.lower() in _PACKED:
            source = _Unpacking(stack.enter_context(source))
        try:
            yield stack.enter_context(io.TextIOWrapper(source, encoding or "utf-8"))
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


@contextmanager
def open_lines(path: Path, options: Options) -> Iterator[TextIO]:
    """The text within `options.lines`. Earlier lines are blank, so that all keep their numbers."""
    with open_text(path, options.encoding) as file:
        if options.lines is None:
            yield file
        else:
            numbered = zip(range(1, options.lines[1] + 1), lines(file), strict=False)
            yield io.StringIO("".join(t if n >= options.lines[0] else "\n" for n, t in numbered))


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
