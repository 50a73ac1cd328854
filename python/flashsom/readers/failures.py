"""Give every failure to read a file the file's name, and one of the usual types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flashsom.messages import Message

_EXTRAS = {"flowio": "fcs", "openpyxl": "excel", "pyarrow": "parquet"}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        raise ImportError(
            f"Reading {path} needs {error.name}. Install it, or flashsom's extra "
            f"'{_EXTRAS[error.name]}'."
        ) from None
    except MemoryError as error:
        raise MemoryError(
            f"{path}: {str(error) or 'there is not enough memory to read it.'}"
        ) from None
    except Exception as error:
        if isinstance(error, Warning) or (isinstance(error, OSError) and error.filename):
            raise
        if type(error) is ValueError:
            raise ValueError(Message(f"{path}: ", error)) from None
        # The libraries behind the binary formats meet damage with exceptions of every type.
        raise DamagedFileError(
            f"{path}: it is damaged, or not what its suffix says ({type(error).__name__}: {error})."
        ) from error


class DamagedFileError(ValueError):
    pass
