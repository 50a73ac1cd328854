"""The part of a map file that describes the features: names, reading options and coordinates."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.coordinates import Coordinate, Coordinates
from flashsom.readers.values import indicator_names
from flashsom.sources import FeatureSchema
from flashsom.spaces import by_feature
from flashsom.storage.archive import Arrays, require_fields


def encode_features(schema: FeatureSchema, arrays: Arrays) -> dict[str, Any]:
    """The record's fields. The coordinates' values are added to `arrays`."""
    record = {
        "feature_names": None if schema.names is None else schema.names.tolist(),
        "image_shape": schema.image_shape and list(map(int, schema.image_shape)),
        "read_options": schema.options,
    }
    if field := schema.coordinates:
        coords = field.coords.items()
        arrays |= {f"coordinate_{i}": coord.values for i, (_, coord) in enumerate(coords)}
        record["coordinates"] = vars(field) | {
            "coords": {name: {"dims": coord.dims, "attrs": coord.attrs} for name, coord in coords}
        }
    return record


def stored_scale(scale: Any, schema: FeatureSchema) -> Any:
    """A DataArray as one divisor per feature, which needs no xarray to be read."""
    return by_feature(scale, schema) if schema.coordinates and hasattr(scale, "dims") else scale


def decode_features(record: dict[str, Any], arrays: Arrays, weights: NDArray[Any]) -> FeatureSchema:
    """Raises `ValueError` for damage. Versions 1 and 2 have no coordinates."""
    require_fields(record, feature_names=list | None, image_shape=list | None, read_options=dict)
    names, image_shape = record["feature_names"], record["image_shape"]
    if not all(type(side) is int for side in image_shape or ()):
        raise ValueError("its image shape is not whole numbers")
    _check_transforms(record["read_options"], names or [])
    features, field = weights.shape[2], record.get("coordinates")
    return FeatureSchema(
        features,
        weights.dtype,
        None if names is None else np.array(names, dtype=object).reshape(features),
        None if image_shape is None else weights[0, 0].reshape(image_shape).shape,
        dict(record["read_options"]),
        coordinates=None if field is None else _decode_coordinates(field, arrays, features),
    )


def _check_transforms(options: dict[str, Any], names: list[Any]) -> None:
    kept: dict[str, Any] = {"categorical": {}, "log": {}} | options
    require_fields(kept, categorical=dict, log=dict)
    for name, levels in kept["categorical"].items():
        own = indicator_names(name, levels) if isinstance(levels, list) else []
        if not own or own[0] not in names or names[names.index(own[0]) :][: len(own)] != own:
            raise ValueError(f"the categories of {name!r} are not among its features")
    for name, unit in kept["log"].items():
        if name not in names or not (isinstance(unit, int | float) and 0 < unit < math.inf):
            raise ValueError(f"the logarithm of {name!r} does not fit its features")


def _decode_coordinates(field: Any, arrays: Arrays, features: int) -> Coordinates:
    require_fields(field, sizes=dict, coords=dict, name=str | None, attrs=dict)
    sizes, coords = field["sizes"], {}
    require_fields(sizes, **dict.fromkeys(sizes, int))
    if math.prod(sizes.values()) != features:
        raise ValueError("its dimensions do not fit its features")
    for i, (name, coord) in enumerate(field["coords"].items()):
        require_fields(coord, dims=list, attrs=dict)
        dims, values = tuple(map(str, coord["dims"])), arrays.get(f"coordinate_{i}")
        if values is None or values.shape != tuple(map(sizes.get, dims)):
            raise ValueError(f"its coordinate {name!r} does not fit its dimensions")
        coords[name] = Coordinate(dims, values, coord["attrs"])
    return Coordinates(sizes, coords, field["name"], field["attrs"])
