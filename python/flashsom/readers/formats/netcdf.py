"""netCDF files, opened as xarray's fields."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flashsom.readers.options import Options
from flashsom.storage.damage import parsing

# Types whose default fill value is never a measurement.
_FILLED = ("f4", "f8", "i2", "i4")


class FieldFile(NamedTuple):
    """xarray opens the file again for each run of rows, and `close` follows each."""

    data: Any
    close: Callable[[], None]


def read_netcdf(path: Path, options: Options) -> Iterator[FieldFile]:
    import netCDF4
    import xarray as xr

    with parsing():
        try:
            opened = xr.open_dataset(path, engine="netcdf4", decode_cf=False, cache=False)
        except OSError as error:
            # The library's own errors, numbered below zero, are damage and not the system's.
            raise OSError(error.strerror) if (error.errno or 0) < 0 else error from None
    with opened:
        _refuse_if_cut_short(path, opened.nbytes)
        for variable in opened.data_vars.values():
            # Unwritten cells hold the format's fill value, unless the variable has its own.
            kind = variable.dtype.str[1:]
            if kind in _FILLED and not variable.attrs.keys() & {"_FillValue", "missing_value"}:
                variable.attrs["_FillValue"] = variable.dtype.type(netCDF4.default_fillvals[kind])
        with parsing():
            data = xr.decode_cf(opened, decode_times=False, decode_timedelta=False)
        for name in [
            n for n in data.coords if " since " in str(data[n].attrs.get("units")).lower()
        ]:
            # Climatologies count from a year 0 that no calendar has. Their times stay numbers.
            with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
                data = data.assign_coords({name: xr.decode_cf(data[[name]])[name].variable})
        yield FieldFile(data, opened.close)


def _refuse_if_cut_short(path: Path, declared: int) -> None:
    """The classic format is not compressed, and the library gives zeros for what is lost of it."""
    with path.open("rb") as file:
        classic = file.read(3) == b"CDF"
    if classic and (size := path.stat().st_size) < declared:
        raise ValueError(
            f"it is cut short: it has {size:,} bytes, but its values need {declared:,}."
        )
