"""Temporary files, in which rows wait during training."""

import tempfile
from typing import IO


def append(file: IO[bytes], data: bytes | memoryview) -> int:
    """Write the bytes through, and give their offset. A full disk is named, with the way out."""
    offset = file.tell()
    try:
        file.write(data)
        file.flush()
    except OSError as error:
        raise OSError(
            error.errno,
            f"{error.strerror} in {tempfile.gettempdir()}, where rows wait during training. "
            "Set TMPDIR to a larger disk.",
        ) from None
    return offset
