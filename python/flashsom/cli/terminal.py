"""Lines for the terminal."""

import ast
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import TextIO

# The library's messages write an option as `name` or `name=value`.
_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")


def say(line: str) -> None:
    _write(line, sys.stdout)


def complain(kind: str, message: object) -> None:
    text = " ".join(part.strip() for part in str(message).splitlines())
    _write(f"flashsom: {kind}: {_OPTION.sub(_as_flag, text)}", sys.stderr)


def _as_flag(option: re.Match[str]) -> str:
    name, value = option[1].replace("_", "-"), option[2]
    if value is None:
        return f"--{name}"
    if value == "False":
        return f"--no-{name}"
    with suppress(ValueError, SyntaxError):
        value = str(ast.literal_eval(value)) if value[0] in "'\"" else value.lower()
    # argparse takes any other value that begins with a dash for a flag.
    joint = "=" if value.startswith("-") and not re.fullmatch(r"-\d*\.?\d+", value) else " "
    return f"--{name}{joint}{repr(value) if value in '.,' else shlex.quote(value)}"


def _write(line: str, stream: TextIO) -> None:
    """Names from files may hold control characters, or letters that the terminal lacks."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = stream.encoding or "utf-8"
    try:
        print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        # A reader such as `head` has left; the work still has its file to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
