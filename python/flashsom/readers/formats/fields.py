"""xarray's labelled arrays: a row for each time, and a feature for each cell."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.coordinates import Coordinate, Coordinates, is_latitude, is_longitude
from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.converted import ConvertedRows
from flashsom.readers.features.alignment import cell_order, coordinates_of
from flashsom.readers.options import Options
from flashsom.readers.values import changes_values, prepared
from flashsom.storage.damage import parsing

# The attributes by which a coordinate names a variable that is no field.
_BOUNDS = ("bounds", "climatology", "edges")
_TIMES = ("time", "valid_time")


class Field:
    """A DataArray, or chosen variables of a Dataset, with the dimension that rows run along.

    Attributes
    ----------
    data : xarray.DataArray or xarray.Dataset
        Several variables stay apart until rows are read, when they get the dimension `variable`.
    along : str or None
        The rows' dimension. `None` is a single field, which is one row.
    cells : Coordinates
        Those of a row, in the field's own order.
    order : ndarray or None
        The place of each of the map's cells in such a row, unless they lie so already.
    """

    def __init__(self, data: Any, options: Options) -> None:
        wanted, self.variables = options._coordinates, None
        if hasattr(data, "data_vars"):
            self.variables = _variables(data, options)
            data = data[self.variables if len(self.variables) > 1 else self.variables[0]]
        self.data, parts = data, list(getattr(data, "data_vars", {None: data}).values())
        if any(set(part.dims) != set(parts[0].dims) for part in parts):
            raise ValueError(f"the variables {listed(data)} do not have the same dimensions.")
        if 0 in parts[0].shape or not parts[0].ndim:
            raise ValueError(f"it holds no rows of numbers: its shape is {parts[0].shape}.")
        self.along: str | None = options._along
        if self.along not in parts[0].dims:
            self.along = _beside(parts[0], wanted) if wanted else _first_rows(parts[0])
        self.in_memory = all(part.variable._in_memory for part in parts)
        first = self.array(slice(0, 1))
        if first.dtype.kind not in "biuf":
            raise ValueError(f"it holds {first.dtype} values, not real numbers.")
        # A level or a member that the map lacks is no dimension if there is only one.
        lone = [d for d in first.dims if wanted and d not in (self.along, *wanted.sizes)]
        self.cells = coordinates_of(first.squeeze(lone), self.along)
        self.order = None if wanted is None else _aligned(wanted, self.cells)

    def __len__(self) -> int:
        return 1 if self.along is None else int(self.data.sizes[self.along])

    def array(self, rows: slice) -> Any:
        """These rows as one DataArray, with its dimensions as they were."""
        part = self.data if self.along is None else self.data.isel({self.along: rows})
        return part.to_dataarray().drop_attrs(deep=False) if hasattr(part, "data_vars") else part

    def assign(
        self, array: Any, cells: NDArray[Any], rows: Any, features: Any, values: Any
    ) -> None:
        """Set the map's `[rows, features]` in `cells`, which has the layout of `array`."""
        by_row = (
            cells[None]
            if self.along is None
            else np.moveaxis(cells, array.get_axis_num(self.along), 0)
        )
        places = features if self.order is None else self.order[features]
        by_row[rows, *np.unravel_index(places, by_row.shape[1:] or (1,))] = values

    def flattened(self, array: Any) -> NDArray[Any]:
        """`(rows, cells)` of what `array` gave."""
        with parsing():
            values = array.values
        if self.along is None:
            return np.asarray(values).reshape(1, -1)
        values = np.moveaxis(values, array.get_axis_num(self.along), 0)
        return np.asarray(values.reshape(len(values), math.prod(values.shape[1:])))


def to_dataset(data: Any, options: Options, close: Callable[[], None] = lambda: None) -> Dataset:
    if options.map_features is None:
        for name in ("columns", "exclude", "categorical", "log"):
            if getattr(options, name):
                problem = " does not apply to a field. Select or transform it with xarray first."
                raise ValueError(Message(Option(name), problem))
    field = Field(data, options)
    cells, rows = options._coordinates or field.cells, partial(_rows, field, options, close)
    whole = field.in_memory and field.order is None and not changes_values(options)
    key = field.along or _moment(field.data)
    notes = {
        str(name): coord.values.reshape(-1)
        for name, coord in field.data.coords.items()
        if coord.dims == (field.along,) or name == key
    }
    return Dataset(
        rows(slice(None)) if whole else ConvertedRows(len(field), rows, field.in_memory),
        annotations=pd.DataFrame(notes, index=pd.RangeIndex(len(field))),
        image_shape=tuple(cells.sizes.values()) if len(cells.sizes) > 1 else None,
        options=options.kept(None) | ({"variable": field.variables} if field.variables else {}),
        key=key if key in notes else None,
        coordinates=cells,
    )


def _rows(field: Field, options: Options, close: Callable[[], None], rows: slice) -> NDArray[Any]:
    try:
        values = field.flattened(field.array(rows))
    finally:
        close()
    return prepared(values if field.order is None else values.take(field.order, axis=1), options)


def _variables(data: Any, options: Options) -> list[str]:
    known = [str(name) for name in data.data_vars]
    if options.variable:
        if absent := [name for name in options.variable if name not in known]:
            raise ValueError(f"it has no variable {absent[0]!r}. It has {listed(known) or 'none'}.")
        return list(options.variable)
    if options._coordinates and options._coordinates.name in known:
        return [str(options._coordinates.name)]
    bounds = {coord.attrs.get(key) for coord in data.coords.values() for key in _BOUNDS}
    fields = [name for name in known if name not in bounds and data[name].ndim > 1]
    if len(fields) != 1:
        raise ValueError(
            Message(
                f"it holds the variables {listed(fields or known) or '(none)'}. Name one or more, "
                "as in ",
                Option("variable", (fields or known or ["sst"])[0]),
                ".",
            )
        )
    return fields


def _first_rows(array: Any) -> str | None:
    """The dimension of training rows: time, or else the first. A map at one time is one row."""
    if along := _time(array, array.dims):
        return along
    first = str(array.dims[0])
    coord = Coordinate((first,), array[first].values, array[first].attrs)
    if not (is_latitude(first, coord) or is_longitude(first, coord)):
        return first
    if _moment(array):
        return None
    warnings.warn(
        f"The field has no time, so each value of its first dimension, {first!r}, is a row. For "
        "other rows, put their dimension first with transpose.",
        stacklevel=2,
    )
    return first


def _time(array: Any, dims: Sequence[Any]) -> str | None:
    """Time, by its name or else by CF's marks. A stacked dimension may carry it."""
    named = [dim for dim in dims if str(dim).lower() in _TIMES]
    carried = [
        c.dims[0] for name, c in array.coords.items() if str(name).lower() in _TIMES and c.ndim == 1
    ]
    marked = [dim for dim in dims if _is_time(array[dim])]
    return next((str(dim) for dim in [*named, *marked, *carried] if dim in dims), None)


def _moment(array: Any) -> str | None:
    """The coordinate that says when a single field is."""
    scalars = [name for name, coord in array.coords.items() if not coord.dims]
    named = [name for name in scalars if str(name).lower() in _TIMES]
    marked = [name for name in scalars if _is_time(array[name])]
    return next(map(str, [*named, *marked]), None)


def _is_time(coord: Any) -> bool:
    dates = coord.dtype.kind == "M" or hasattr(coord.values.flat[0], "calendar")
    marks = coord.attrs.get("axis") == "T" or coord.attrs.get("standard_name") == "time"
    return bool(dates or marks or " since " in str(coord.attrs.get("units", "")).lower())


def _beside(array: Any, wanted: Coordinates) -> str | None:
    """The one dimension that the map's cells lack, if there is one."""
    others = [str(dim) for dim in array.dims if dim not in wanted.sizes]
    long = [dim for dim in others if array.sizes[dim] > 1]
    if len(long) > 1:
        raise ValueError(
            f"it has the dimensions {listed(array.dims)}, but the map takes {listed(wanted.sizes)} "
            f"and one more for the rows. Rename, select or stack {listed(long)}."
        )
    return (_time(array, long or others) or (long or others)[0]) if others else None


def _aligned(wanted: Coordinates, found: Coordinates) -> NDArray[np.intp] | None:
    if absent := [dim for dim, size in wanted.sizes.items() if dim not in found.sizes and size > 1]:
        raise ValueError(f"it lacks the map's dimension {absent[0]!r}.")
    ours, theirs = wanted.attrs.get("units"), found.attrs.get("units")
    if ours and theirs and str(ours).lower() != str(theirs).lower():
        warnings.warn(f"The field is in {theirs!r}, but the map is in {ours!r}.", stacklevel=2)
    order = cell_order(wanted, found, "it")
    return None if np.array_equal(order, np.arange(math.prod(found.sizes.values()))) else order
