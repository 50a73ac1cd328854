"""How the cells of a field lie on the page: which dimension runs which way, and its ticks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from flashsom.coordinates import Coordinate, Coordinates, is_latitude, is_longitude
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.text import FONT_SIZE, shorten
from flashsom.readers.columns import listed

_PRESSURE_UNITS = ("pa", "hpa", "mb", "mbar", "millibar", "millibars", "dbar")
_DOWNWARD = ("depth", "pressure", "plev", *_PRESSURE_UNITS)
_UPWARD = ("height", "altitude", "z", "lev", "level")
_MOST_NAMED_TICKS = 24


@dataclass(frozen=True)
class Side:
    """A dimension as an axis. The cell `order[i]` lies at `places[i]`, and those rise."""

    places: Floats
    order: NDArray[np.intp]
    kind: str = ""  # "longitude", "latitude", "across", "up", "down", or unknown
    title: str = ""
    names: list[str] | None = None  # of cells that have no numbers

    @classmethod
    def of(cls, name: str, coord: Coordinate | None, size: int) -> Self:
        count = np.arange(size)
        if coord is None:
            kind = {"x": "across", "y": "up"}.get(name.lower(), "")
            return cls(count.astype(float), count, kind, name)
        if coord.values.dtype.kind not in "iuf":
            values = coord.values
            names = np.datetime_as_string(values, "auto") if values.dtype.kind == "M" else values
            return cls(count.astype(float), count, "", name, [str(each) for each in names])
        places, kind = coord.values.astype(float), _kind(name, coord)
        places = _unbroken(places) if kind == "longitude" else places
        order = np.argsort(places, kind="stable")
        title = "" if kind in ("longitude", "latitude") else with_units(name, coord.attrs)
        return cls(places[order], order, kind, title)

    @property
    def edges(self) -> Floats:
        steps = np.diff(self.places) if len(self.places) > 1 else np.ones(1)
        before = np.append(steps[0], np.diff(self.places))
        edges = np.append(self.places - before / 2, self.places[-1] + steps[-1] / 2)
        return np.asarray(edges.clip(-90, 90) if self.kind == "latitude" else edges)

    def set_ticks(self, axis: Axis, inches: float) -> None:
        room = int(inches / (0.55 if axis.axis_name == "x" else 0.3))  # type: ignore[attr-defined]
        if self.names:
            step = -(-len(self.names) // min(_MOST_NAMED_TICKS, int(inches / 0.13) + 1))
            names = [shorten(name, 16) for name in self.names[::step]]
            turn = 90 * (axis.axis_name == "x")  # type: ignore[attr-defined]
            axis.set_ticks(self.places[::step], names, rotation=turn, parse_math=False)
        elif self.kind in ("longitude", "latitude"):
            span = np.ptp(self.places)
            steps = [3, 6, 9] if span > 270 else [1, 2, 3, 6] if span > 60 else [1, 2, 5]
            axis.set_major_locator(MaxNLocator(max(2, room), steps=steps, prune="both"))
            axis.set_major_formatter(FuncFormatter(lambda value, _: _degrees(value, self.kind)))
        else:
            whole = bool((self.places % 1 == 0).all())
            axis.set_major_locator(MaxNLocator(max(2, room), steps=[1, 2, 5], integer=whole))
        axis.get_offset_text().set_fontsize(FONT_SIZE - 2)


def with_units(name: str | None, attrs: dict[str, Any]) -> str:
    title = shorten(str(attrs.get("long_name") or name or ""))
    return f"{title} ({attrs['units']})".strip() if attrs.get("units") else title


def selected(
    patterns: NDArray[Any], cells: Coordinates, select: dict[str, Any]
) -> tuple[NDArray[Any], Coordinates]:
    """`(units, *dims)` without the dimensions that `select` fixes, nor those of one value."""
    if unknown := [dim for dim in select if dim not in cells.sizes]:
        raise ValueError(f"select names {unknown[0]!r}, but the field has {listed(cells.sizes)}.")
    index: dict[str, Any] = {dim: 0 for dim, size in cells.sizes.items() if size == 1}
    for dim, wanted in select.items():
        values = cells.coords[dim].values if dim in cells.coords else np.arange(cells.sizes[dim])
        if np.ndim(wanted) or isinstance(wanted, slice):
            raise ValueError(f"select takes one value of {dim!r}, not {wanted!r}.")
        dated = values.dtype.kind in "mM"
        found = np.flatnonzero(values == (np.array(wanted, values.dtype) if dated else wanted))
        if len(found) != 1:
            raise ValueError(f"{dim!r} has no value {wanted!r}. It has {listed(values.tolist())}.")
        index[dim] = found[0]

    def cut(dims: Any) -> tuple[Any, ...]:
        return tuple(index.get(dim, slice(None)) for dim in dims)

    coords = {
        name: Coordinate(dims, coord.values[cut(coord.dims)], coord.attrs)
        for name, coord in cells.coords.items()
        if (dims := tuple(dim for dim in coord.dims if dim not in index))
    }
    sizes = {dim: size for dim, size in cells.sizes.items() if dim not in index}
    kept = replace(cells, sizes=sizes or {"feature": 1}, coords=coords)
    return patterns[:, *cut(cells.sizes)].reshape(-1, *kept.sizes.values()), kept


def sides_of(cells: Coordinates) -> list[Side]:
    """One for each dimension. On a curved grid, they are turned so that north is up."""
    sides = [Side.of(dim, cells.coords.get(dim), size) for dim, size in cells.sizes.items()]
    for name, coord in cells.coords.items():
        if len(coord.dims) == 2 and is_latitude(name, coord):
            climbs = [np.nanmean(np.diff(coord.values, axis=axis)) for axis in (0, 1)]
            axis = int(np.argmax(np.abs(climbs)))
            place = list(cells.sizes).index(coord.dims[axis])
            rises = (climbs[axis] > 0) == (sides[place].order[0] < sides[place].order[-1])
            sides[place] = replace(sides[place], kind="up" if rises else "down")
    return sides


def stations_of(cells: Coordinates) -> list[Side] | None:
    """The longitudes and latitudes of a field that is a list of places."""
    found = {
        side.kind: side
        for name, coord in cells.coords.items()
        if len(cells.sizes) == 1 and (side := Side.of(name, coord, len(coord.values)))
    }
    return (
        [found["longitude"], found["latitude"]] if {"longitude", "latitude"} <= {*found} else None
    )


def _kind(name: str, coord: Coordinate) -> str:
    if is_longitude(name, coord):
        return "longitude"
    if is_latitude(name, coord):
        return "latitude"
    said = {key: str(value).lower() for key, value in coord.attrs.items()}
    if said.get("positive") in ("up", "down"):
        return said["positive"]
    if {name.lower(), said.get("units")} & {*_DOWNWARD}:
        return "down"
    axis = said.get("axis", name.lower())
    return "across" if axis == "x" else "up" if axis in ("y", *_UPWARD) else ""


def _unbroken(longitudes: Floats) -> Floats:
    """A region that the numbering cuts in two, as at the date line, joined again."""
    known = np.unique(longitudes)
    gaps = np.diff(known, append=known[0] + 360)
    if len(known) < 2 or gaps[:-1].max() <= 1.5 * max(gaps[-1], gaps[:-1].min()):
        return longitudes
    return np.where(longitudes <= known[gaps.argmax()], longitudes + 360, longitudes)


def _degrees(value: float, kind: str) -> str:
    value = round((value + 180) % 360 - 180, 6)
    letters = "EW" if kind == "longitude" else "NS"
    return f"{abs(value):g}°{'' if value % 180 == 0 else letters[int(value < 0)]}"
