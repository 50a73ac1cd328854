"""Renaming over a file that may be open."""

import errno
import sys
import time
from pathlib import Path

# A virus scanner or an indexer holds a new file for a moment. The waits add up to 2.5 seconds.
_WAITS = [0.01 * 2**attempt for attempt in range(8)]


def rename_over(source: Path, target: Path) -> None:
    """Windows refuses while either file is open or mapped, so there this waits, then says why."""
    if sys.platform != "win32":
        source.replace(target)
        return
    for wait in _WAITS:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(wait)
    raise PermissionError(
        errno.EACCES,
        "Permission denied. Close the file if a program has it open, or choose another name",
        str(target),
    )
