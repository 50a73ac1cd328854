"""What a map keeps of a labelled field, in plain arrays, so that it opens without xarray."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray


class Coordinate(NamedTuple):
    """In the order that xarray's constructors take."""

    dims: tuple[str, ...]
    values: NDArray[Any]
    attrs: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Where a field's cells lie. A row's features are these cells, flattened in C order.

    Attributes
    ----------
    sizes : dict
        The length of each dimension but that of the rows, in order.
    coords : dict
        Each `Coordinate` on those dimensions, by name. A dimension need not have one.
    name : str or None
        The field's name.
    attrs : dict
        Its attributes that are text or numbers, such as `units`.
    """

    sizes: dict[str, int]
    coords: dict[str, Coordinate]
    name: str | None
    attrs: dict[str, Any]


def is_longitude(name: str, coord: Coordinate) -> bool:
    """By CF's units and standard name, or by the usual names."""
    return _is_angle(name, coord, "longitude", "east")


def is_latitude(name: str, coord: Coordinate) -> bool:
    return _is_angle(name, coord, "latitude", "north")


def _is_angle(name: str, coord: Coordinate, kind: str, way: str) -> bool:
    units = str(coord.attrs.get("units", "")).lower().replace("_", "")
    named = name.lower() in (kind[:3], kind) or coord.attrs.get("standard_name") == kind
    return named or units.replace("degrees", "degree") in (f"degree{way}", f"degree{way[0]}")
