"""Replace a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flashsom.system.renaming import rename_over


@contextmanager
def replace_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file beside `path`, and rename it over `path` if the block succeeds.

    The file ends in the target's suffix, for writers that choose a format by it. A replaced file
    keeps its permissions, a new one follows the umask, and a symbolic link is written through.
    """
    target = Path(os.path.realpath(path))
    if target.exists():
        if not target.is_file():
            raise OSError(errno.EINVAL, "Not a regular file, so it is not replaced", str(path))
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    temporary = target.with_name(f".partial-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        _sync(temporary, os.O_RDWR)
        rename_over(temporary, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, temporary, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()
    # Windows and some file systems cannot sync a folder; the file is already in place.
    with suppress(OSError):
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
