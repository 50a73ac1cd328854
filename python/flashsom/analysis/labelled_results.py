"""Weights and composites as xarray's DataArrays, on the coordinates of their fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.coordinates import Coordinates
from flashsom.dataset import Dataset
from flashsom.readers import open_annotated
from flashsom.readers.features.alignment import coordinates_of
from flashsom.readers.objects import is_field
from flashsom.readers.options import Options
from flashsom.readers.values import in_file_units
from flashsom.sources import FeatureSchema
from flashsom.sources.row_labels import require_same_times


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


def weights_schema(weights: Any, flat: NDArray[Any]) -> FeatureSchema:
    """The features of weights that a user gives. Those of `weights_array` keep their labels."""
    image_shape = np.shape(weights)[2:] if np.ndim(weights) > 3 else None
    schema = FeatureSchema(flat.shape[2], flat.dtype, None, image_shape)
    if is_field(weights) and weights.dims[2:] != ("feature",):
        schema.coordinates = coordinates_of(weights[0, 0])
    elif is_field(weights) and weights["feature"].dtype.kind in "OU":
        schema.names = weights["feature"].values.astype(object)
    return schema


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
    """A field, an AnnData or files as rows. A field's times must be those of `data`."""
    along = data.key if isinstance(data, Dataset) and data.coordinates else None
    if not isinstance(values, Dataset):
        values = open_annotated(values, _along=along, _annotated=False)
    if values.coordinates and values.key:
        require_same_times(data, values.annotations[values.key])
    return values  # type: ignore[no-any-return]
