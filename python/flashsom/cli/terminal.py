"""Lines for the terminal."""

import os
import re
import sys
from typing import TextIO

from flashsom.messages import Message, Option
from flashsom.system import shell


def say(line: str) -> None:
    _write(line, sys.stdout)


def complain(kind: str, message: object) -> None:
    lines = Message(message).spelled(_as_flag).splitlines()
    _write(f"flashsom: {kind}: {' '.join(map(str.strip, lines))}", sys.stderr)


def _as_flag(option: Option) -> str:
    name = option.name.replace("_", "-")
    if option.value is ...:
        return f"--{name}"
    if option.value is False:
        return f"--no-{name}"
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
