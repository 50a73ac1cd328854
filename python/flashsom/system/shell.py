"""The shell that starts the command: its patterns, its quotes, its pipes and its signals."""

import errno
import glob
import os
import shlex
import signal
import sys
from collections.abc import Iterable
from pathlib import Path

# What asks a program to stop, besides Ctrl-C. SIGBREAK is Ctrl-Break on Windows.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGBREAK") if hasattr(signal, name)]
# What a write to a pipe fails with once its reader has left.
CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def expanded(paths: Iterable[Path]) -> list[Path]:
    """Each `*` and `?` matched to files in sorted order, which the shells of Windows leave to us.

    A path that exists, or that matches nothing, stays as it is.
    """
    found: list[Path] = []
    for path in paths:
        pattern = str(path).replace("[", "[[]")
        matches = [] if os.path.lexists(path) else glob.glob(pattern)  # noqa: PTH207
        found += sorted(map(Path, matches)) or [path]
    return found


def quoted(word: str) -> str:
    """The word as it is typed. A lone mark is quoted too, to set it off from a sentence."""
    if shlex.quote(word) == word and word not in ".,":
        return word
    if sys.platform == "win32":
        return '"' + word.replace('"', '""') + '"'
    return repr(word) if word in ".," else shlex.quote(word)
