"""Lines for the terminal."""

import os
import re
import shutil
import sys
from numbers import Real
from typing import Any, TextIO

from flashsom.messages import Message, Option
from flashsom.system import shell


def say(line: str) -> None:
    _write(line, sys.stdout)


def show(table: Any) -> None:
    """A DataFrame of text, indented, and continued below where the terminal is too narrow."""
    width = shutil.get_terminal_size((120, 0)).columns - 2
    if table.index.nlevels == 1:
        table = table.rename_axis(index=None, columns=table.index.name)
    for line in table.to_string(line_width=width, max_rows=100, max_cols=60).split("\n"):
        say(f"  {line}".rstrip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: object) -> str:
    """A number to four digits, but whole if it has more before the point. A gap is a dash."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    if 1e3 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.4g}" if number == number else "-"


def complain(kind: str, message: object) -> None:
    lines = Message(message).spelled(_as_flag).splitlines()
    _write(f"flashsom: {kind}: {' '.join(map(str.strip, lines))}", sys.stderr)


def _as_flag(option: Option) -> str:
    name = "clusters" if option.name == "n_clusters" else option.name.replace("_", "-")
    if option.value is ...:
        return f"--{name}"
    if option.value is False:
        return f"--no-{name}"
    if isinstance(option.value, dict):
        return _as_flag(Option(name, [f"{key}={value}" for key, value in option.value.items()]))
    if isinstance(option.value, list):
        if any(word.startswith("-") for word in option.value):
            return " ".join(_as_flag(Option(name, word)) for word in option.value)
        return " ".join([f"--{name}", *map(shell.quoted, option.value)])
    value = "none" if option.value is None else str(option.value)
    # argparse takes any other value that begins with a dash for a flag.
    joint = "=" if value.startswith("-") and not re.fullmatch(r"-\d*\.?\d+", value) else " "
    return f"--{name}{joint}{shell.quoted(value)}"


def _write(line: str, stream: TextIO) -> None:
    """Names from files may hold control characters, or letters that the terminal lacks."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = stream.encoding or "utf-8"
    try:
        print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        if error.errno not in shell.CLOSED_PIPE:
            raise
        # A reader such as `head` has left; the work still has its file to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
