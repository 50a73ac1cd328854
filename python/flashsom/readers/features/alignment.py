"""Find a map's cells in another field, by the names of dimensions and by coordinates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.coordinates import Coordinate, Coordinates, is_longitude
from flashsom.readers.columns import listed

# Coordinates agree if they do in float32, with a few roundings to spare.
_PRECISION = 4 * float(np.finfo(np.float32).eps)
_FULL_CIRCLE = 360.0


def coordinates_of(cells: Any, without: str | None = None) -> Coordinates:
    """Of a DataArray, leaving out one dimension and the coordinates along it."""
    # The levels of a stacked dimension are coordinates of their own.
    stacked = [dim for dim in cells.dims if getattr(cells.indexes.get(dim), "nlevels", 1) > 1]
    coords = {
        str(name): Coordinate(tuple(map(str, c.dims)), _plain(c.values), _plain_attrs(c.attrs))
        for name, c in cells.coords.items()
        if c.dims and without not in c.dims and name not in stacked
    }
    sizes = {str(dim): int(size) for dim, size in cells.sizes.items() if dim != without}
    name = None if cells.name is None else str(cells.name)
    return Coordinates(sizes, coords, name, _plain_attrs(cells.attrs))


def cell_order(wanted: Coordinates, found: Coordinates, what: str) -> NDArray[np.intp]:
    """For each wanted cell, its place among those found, flattened.

    `found` is repeated along any dimension that it lacks. `what` names it in a refusal.
    """
    if others := [dim for dim in found.sizes if dim not in wanted.sizes]:
        raise ValueError(
            f"{what} has the dimension {others[0]!r}, but the map's are {listed(wanted.sizes)}."
        )
    places = {}
    for axis, dim in enumerate(wanted.sizes):
        if dim in found.sizes:
            along = _places(dim, wanted, found, what)
            places[dim] = along.reshape(-1, *[1] * (len(wanted.sizes) - axis - 1))
    for name in sorted(wanted.coords.keys() & found.coords.keys() - wanted.sizes.keys()):
        ours, theirs = wanted.coords[name], found.coords[name]
        if set(ours.dims) == set(theirs.dims):
            aligned = theirs.values[np.ix_(*(places[dim].ravel() for dim in theirs.dims))]
            aligned = aligned.transpose([theirs.dims.index(dim) for dim in ours.dims])
            if _agree(name, ours, aligned).all():
                continue
        raise ValueError(f"{what} differs from the map in the coordinate {name!r}.")
    order = np.zeros(tuple(wanted.sizes.values()), np.intp)
    for dim, size in found.sizes.items():
        order = order * size + places[dim]
    return order.ravel()


def _places(dim: str, wanted: Coordinates, found: Coordinates, what: str) -> NDArray[np.intp]:
    count, ours, theirs = wanted.sizes[dim], wanted.coords.get(dim), found.coords.get(dim)
    if ours is None or theirs is None:
        if found.sizes[dim] != count:
            raise ValueError(
                f"{what} has {found.sizes[dim]} values of {dim!r}, but the map has {count}."
            )
        return np.arange(count)
    values = theirs.values
    if len(values) == count and _agree(dim, ours, values).all():
        return np.arange(count)
    places = _nearest(ours.values, values, is_longitude(dim, ours))
    if not (agree := _agree(dim, ours, values[places])).all():
        raise ValueError(
            f"{what} lacks the map's {dim} = {ours.values[agree.argmin()]}. Its coordinate {dim!r} "
            f"has {_span(values)}, and the map's has {_span(ours.values)}. Regrid it first."
        )
    return places


def _nearest(ours: NDArray[Any], theirs: NDArray[Any], circular: bool) -> NDArray[np.intp]:
    if not _are_numbers(ours, theirs):
        known = {value: place for place, value in enumerate(_as_text(theirs))}
        return np.array([known.get(value, 0) for value in _as_text(ours)], np.intp)
    a, b = ours.astype(np.float64), theirs.astype(np.float64)
    if circular:
        a, b = a % _FULL_CIRCLE, b % _FULL_CIRCLE
    order = np.argsort(b, kind="stable")
    after = np.searchsorted(b, a, sorter=order)
    sides = order[np.stack([after - 1, after]) % len(b)]
    return np.asarray(sides[_gap(a, b[sides], circular).argmin(axis=0), np.arange(len(a))])


def _agree(name: str, ours: Coordinate, theirs: NDArray[Any]) -> NDArray[np.bool_]:
    if not _are_numbers(ours.values, theirs):
        return np.asarray(_as_text(ours.values) == _as_text(theirs))
    a, b = ours.values.astype(float), theirs.astype(float)
    circular = is_longitude(name, ours)
    margin = _PRECISION * (_FULL_CIRCLE if circular else np.fmax.reduce(abs(a), None, initial=0))
    if ours.values.dtype.kind != "f":
        margin = min(margin, 1e-3)
    if a.ndim == 1 and len(steps := np.diff(np.unique(a))):
        margin = np.fmin(margin, np.fmin.reduce(steps) / 4)
    return np.asarray((_gap(a, b, circular) <= margin) | (np.isnan(a) & np.isnan(b)))


def _gap(a: NDArray[Any], b: NDArray[Any], circular: bool) -> NDArray[np.float64]:
    half = _FULL_CIRCLE / 2
    return np.asarray(abs((a - b + half) % _FULL_CIRCLE - half if circular else a - b))


def _are_numbers(*arrays: NDArray[Any]) -> bool:
    return all(array.dtype.kind in "iuf" for array in arrays)


def _as_text(values: NDArray[Any]) -> NDArray[np.str_]:
    """Dates and durations in one unit, so that equal ones read the same."""
    kind = values.dtype.kind
    return (values.astype(f"{kind}8[us]") if kind in "mM" else values).astype(str)


def _span(values: NDArray[Any]) -> str:
    return f"{len(values)} values from {values[0]} to {values[-1]}"


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    return np.array(values, dtype=str if values.dtype.hasobject else None)


def _plain_attrs(attrs: dict[Any, Any]) -> dict[str, Any]:
    """Those that JSON holds."""
    values = {str(k): v.item() if isinstance(v, np.generic) else v for k, v in attrs.items()}
    return {
        key: value
        for key, value in values.items()
        if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    }
