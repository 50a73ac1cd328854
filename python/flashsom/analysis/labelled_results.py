"""Weights and composites as xarray's DataArrays, on the coordinates of their fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.coordinates import Coordinates
from flashsom.dataset import Dataset
from flashsom.readers import open_annotated
from flashsom.readers.options import Options
from flashsom.readers.values import in_file_units
from flashsom.sources import FeatureSchema


def weights_array(weights: NDArray[Any], schema: FeatureSchema) -> Any:
    """`(row, col, *dims)` for a map of fields, and otherwise `(row, col, feature)`."""
    if schema.coordinates:
        values = in_file_units(schema.options, "", weights.copy())
        return on_coordinates(values, ("row", "col"), schema.coordinates)
    array = on_coordinates(
        weights.copy(), ("row", "col"), Coordinates({"feature": schema.features}, {}, None, {})
    )
    names = np.arange(schema.features) if schema.names is None else schema.names.astype(str)
    return array.assign_coords(feature=names)


def on_coordinates(values: NDArray[Any], leading: tuple[str, ...], cells: Coordinates) -> Any:
    """`values`, whose `leading` axes are numbered from 0 and whose others hold the cells."""
    try:
        import xarray as xr
    except ModuleNotFoundError:
        raise ImportError("This needs xarray. Install it, or flashsom's extra 'xarray'.") from None

    # A field may have a row and a col of its own.
    dims = [f"map_{dim}" if {*leading} & {*cells.sizes, *cells.coords} else dim for dim in leading]
    shape = values.shape[: len(dims)]
    numbers = {dim: np.arange(size) for dim, size in zip(dims, shape, strict=True)}
    coords = {name: (c.dims, c.values.copy(), dict(c.attrs)) for name, c in cells.coords.items()}
    return xr.DataArray(
        values.reshape(*shape, *cells.sizes.values()),
        coords | numbers,
        [*dims, *cells.sizes],
        cells.name,
        dict(cells.attrs),
    )


def like_field(values: NDArray[Any], X: Any, schema: FeatureSchema) -> Any:
    """`(n, features)` on the coordinates of the field `X`. Cells that the map lacks are NaN."""
    from flashsom.readers.formats.fields import Field

    field = Field(X, Options.checked(schema.options | {"_coordinates": schema.coordinates}))
    array = field.array(slice(None))
    cells = np.full(array.shape, np.nan, values.dtype)
    rows, features = np.arange(len(values))[:, None], np.arange(schema.features)
    field.assign(array, cells, rows, features, in_file_units(schema.options, "", values))
    return array.copy(data=cells)


def beside_rows(data: Any, values: Any) -> Dataset:
    """The field `values` as rows. Its times must be those of `data`, where both have some."""
    along = data.key if isinstance(data, Dataset) and data.coordinates else None
    other = open_annotated(values, _along=along)
    if along and other.key:
        ours, theirs = data.annotations[along], other.annotations[other.key]
        if len(ours) != len(theirs):
            raise ValueError(
                f"values has {len(theirs):,} steps of {other.key!r}, but X has {len(ours):,}."
            )
        try:
            same = ours.to_numpy() == theirs.to_numpy()
        except TypeError:  # Dates of different calendars, or dates and numbers.
            same = ours.astype(str).to_numpy() == theirs.astype(str).to_numpy()
        if not same.all():
            row = int(same.argmin())
            raise ValueError(
                f"values and X differ in the coordinate {along!r}: row {row} has {theirs[row]} in "
                f"values, but {ours[row]} in X. Select the same times, or pass values.to_numpy()."
            )
    return other
