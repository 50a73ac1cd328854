"""Put the file's name on each refusal to read it. Any other exception is a bug, and passes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flashsom.messages import Message
from flashsom.storage.damage import DamagedFileError

_EXTRAS = {
    "anndata": "anndata",
    "h5py": "anndata",
    "netCDF4": "xarray",
    "openpyxl": "excel",
    "pyarrow": "parquet",
    "xarray": "xarray",
}


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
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
    except DamagedFileError as error:
        raise DamagedFileError(
            f"{path}: it is damaged, or not what its suffix says ({error})."
        ) from error
    except ValueError as error:
        raise ValueError(Message(f"{path}: ", error)) from error
