"""Tell a damaged file from a bug: only a library that is parsing its bytes can find damage."""

from collections.abc import Iterator
from contextlib import contextmanager


class DamagedFileError(ValueError):
    """A library could not parse a file's bytes."""


@contextmanager
def parsing() -> Iterator[None]:
    """For a block of library calls on a file's bytes, with as little of our code as can be.

    The libraries behind the binary formats meet damage with exceptions of every type.
    """
    try:
        yield
    except (ImportError, MemoryError, Warning):
        raise
    except Exception as error:
        # A plain ValueError says what is wrong already, and the system names a file it cannot open.
        if type(error) is ValueError or (isinstance(error, OSError) and error.filename):
            raise
        raise DamagedFileError(f"{type(error).__name__}: {error}") from error
