"""A panel for each unit of a map of fields, on the field's own coordinates."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from flashsom.coordinates import Coordinate, Coordinates
from flashsom.messages import Message, Option
from flashsom.plot.drawing.color_limits import color_limits
from flashsom.plot.drawing.colors import PALETTE, SEQUENTIAL
from flashsom.plot.drawing.text import FONT_SIZE, format_share
from flashsom.plot.drawing.unit_panels import UnitPanels
from flashsom.plot.features import feature_names, feature_title, has_directions
from flashsom.plot.field_axes import Side, selected, sides_of, stations_of, with_units
from flashsom.plot.help_text import documented
from flashsom.readers.columns import listed
from flashsom.readers.features.alignment import coordinates_of
from flashsom.readers.objects import is_field
from flashsom.readers.values import in_file_units
from flashsom.som import SOM
from flashsom.som_access import schema_of
from flashsom.wrapper import map_of

_MOST_PANELS = 400
_ANOMALIES = "RdBu_r"
# Darker than any pale middle of a diverging scale.
_GAP = "#b4b4b4"
# The share of the cells that may pass each end of the colour scale.
_PASSING = 0.01
# Values are anomalies if the lesser sign reaches this share of the greater. Sea temperatures in
# °C, which just pass zero, are not.
_BOTH_SIGNS = 0.15


@documented
def fields(
    som: SOM,
    X: Any = None,
    *,
    values: Any = None,
    select: dict[str, Any] | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    label: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw each unit's pattern on its coordinates, under its number and its frequency.

    North is up, and a region across the date line is whole. Cells without a value, such as land,
    are grey. A field of one dimension, such as a profile or a spectrum, is a line over the mean
    pattern, and one of stations with latitudes and longitudes is drawn as dots.

    All panels share one colour scale, which 1% of the cells may pass at each end. If the values
    have both signs, and the lesser reaches 15% of the greater, they are taken for anomalies: the
    scale runs from blue through white at zero to red. A curved grid is drawn on its own rows and
    columns. The map can have 400 units.

    Parameters
    ----------
    $som
    X : array-like of shape (n_samples, n_features), optional
        The fields whose frequencies are given. By default they are those of training.
    values : DataArray or array-like, optional
        Another field with the times of `X`. Each panel then shows its mean over the unit's
        times: a composite.
    select : dict, optional
        A coordinate's value for each dimension past the two that are drawn, such as
        `{"level": 500}` or `{"variable": "UWND"}`.
    $colors
    label : str, optional
        What the values are. By default it is the field's name and units.
    $panels

    Returns
    -------
    Figure
        Its first Axes are the units', in the order of their numbers.
    """
    som = map_of(som)
    grid = som.map_.grid
    if grid.units > _MOST_PANELS:
        raise ValueError(
            f"A map of {grid.units:,} units is too large for a panel each: at most {_MOST_PANELS} "
            "can be read. Use plot.images or plot.codes."
        )
    patterns, cells = _weights(som) if values is None else _composites(som, X, values)
    patterns, cells = selected(patterns.reshape(-1, *cells.sizes.values()), cells, select or {})
    if len(cells.sizes) > 2:
        dim = min(cells.sizes, key=cells.sizes.__getitem__)
        first = cells.coords[dim].values[0].item() if dim in cells.coords else 0
        raise ValueError(
            Message(
                f"A panel shows two dimensions, but the field has {listed(cells.sizes)}. ",
                "Choose a slice, as with ",
                Option("select", {dim: first}),
                ".",
            )
        )
    if np.isnan(patterns).all():
        raise ValueError("No cell has a value, so there is nothing to draw.")
    if label is None:
        chosen = [f"{dim} = {value}" for dim, value in (select or {}).items()]
        normalised = ["rows normalised"] if values is None and has_directions(som) else []
        name = with_units(cells.name, cells.attrs)
        parts = [name if values is None else f"mean {name}".strip(), *chosen, *normalised]
        label = ", ".join(filter(None, parts))

    sides, stations = sides_of(cells), stations_of(cells)
    if len(sides) == 1 and not stations:
        panels = _lines(som, ax, patterns[:, sides[0].order], sides[0], (vmin, vmax), label)
    else:
        scale, extend = _color_scale(patterns, cmap, vmin, vmax)
        if stations:
            panels = _dots(som, ax, patterns, stations, scale)
        else:
            panels = _maps(som, ax, patterns, sides, scale)
        panels.colorbar(scale, label, extend)
    hits = som.map_.hits if X is None else som.hits(X)
    shares = None if hits is None or not hits.any() else hits.ravel() / hits.sum()
    for unit, own in enumerate(panels.axes):
        # With a given y, Matplotlib need not measure every Axes to place its title.
        style: dict[str, Any] = {"fontsize": FONT_SIZE, "pad": 3, "y": 1}
        own.set_title(str(unit), loc="left", weight="bold", **style)
        own.set_title("" if shares is None else format_share(shares[unit]), loc="right", **style)
    return panels.figure


def _weights(som: SOM) -> tuple[NDArray[Any], Coordinates]:
    weights, schema = som.map_.flat_weights, schema_of(som)
    if schema.coordinates:
        return in_file_units(schema.options, "", weights), schema.coordinates
    if som.image_shape_ or schema.names is None:
        return weights, _plain_cells(som.image_shape_ or (schema.features,))
    try:
        places = np.array(feature_names(som), float)
        weights = np.column_stack(
            [
                in_file_units(schema.options, *pair)
                for pair in zip(schema.names, weights.T, strict=True)
            ]
        )
    except ValueError:
        places = np.array([feature_title(som, j) for j in range(schema.features)])
    return weights, Coordinates({"": len(places)}, {"": Coordinate(("",), places, {})}, None, {})


def _composites(som: SOM, X: Any, values: Any) -> tuple[NDArray[Any], Coordinates]:
    if X is None:
        raise ValueError("values needs X, the fields that decide which times each unit has.")
    means = som.aggregate(X, values)
    if is_field(means):
        return means.to_numpy(), coordinates_of(means[0, 0])
    return means, _plain_cells(means.shape[2:] or (1,))


def _plain_cells(shape: tuple[int, ...]) -> Coordinates:
    """Those of an array, whose first line is on top, as in a picture."""
    sizes = {f"axis {axis}": size for axis, size in enumerate(shape, 1)}
    if len(shape) == 1:
        return Coordinates({"feature": shape[0]}, {}, None, {})
    down = Coordinate(("axis 1",), np.arange(shape[0]), {"positive": "down"})
    return Coordinates(sizes, {"axis 1": down}, None, {})


def _color_scale(
    patterns: NDArray[Any], cmap: str | Colormap | None, vmin: float | None, vmax: float | None
) -> tuple[ScalarMappable, str]:
    """The scale, and the ends of its bar that some values pass."""
    lows, highs = np.fmin.reduce(patterns).ravel(), np.fmax.reduce(patterns).ravel()
    whole = np.nanmin(lows), np.nanmax(highs)
    low = np.nanquantile(lows, _PASSING, method="higher")
    high = np.nanquantile(highs, 1 - _PASSING, method="lower")
    low, high = (low, high) if low < high else whole
    if cmap is None:
        start, end = low if vmin is None else vmin, high if vmax is None else vmax
        cmap = _ANOMALIES if min(-start, end) > _BOTH_SIGNS * max(-start, end) else SEQUENTIAL
    cmap = colormaps.get_cmap(cmap)
    low, high = color_limits(np.array([low, high]), cmap, vmin, vmax)
    extend = ("neither", "min", "max", "both")[int(whole[0] < low) + 2 * int(whole[1] > high)]
    return ScalarMappable(Normalize(low, high), cmap), extend


def _panels(som: SOM, ax: Any, x: Side, y: Side, limits: Any) -> UnitPanels:
    """Panels in which the globe keeps its shape at the middle latitude."""
    aspect = 0.75
    if (x.kind, y.kind) == ("longitude", "latitude"):
        aspect = np.ptp(limits[1]) / np.ptp(limits[0]) / np.cos(np.radians(np.mean(limits[1])))
    elif all(np.array_equal(side.places, np.arange(len(side.places))) for side in (x, y)):
        aspect = len(y.places) / len(x.places)
    panels = UnitPanels(som.map_.grid, ax, float(np.clip(aspect, 0.25, 2)), bool(x.names), bar=True)
    panels.frame(limits[0], limits[1][:: -1 if y.kind == "down" else 1], x, y)
    return panels


def _maps(
    som: SOM, ax: Any, patterns: NDArray[Any], sides: list[Side], scale: ScalarMappable
) -> UnitPanels:
    upright = [{"up": 2, "down": 2, "latitude": 1, "": 0}.get(side.kind, -1) for side in sides]
    if upright[1] > upright[0]:
        patterns, sides = patterns.swapaxes(1, 2), sides[::-1]
    y, x = sides
    panels = _panels(som, ax, x, y, [x.edges[[0, -1]], y.edges[[0, -1]]])
    colors: dict[str, Any] = {"cmap": scale.cmap, "norm": scale.norm, "rasterized": True}
    for own, pattern in zip(panels.axes, patterns, strict=True):
        own.set_facecolor(_GAP)
        own.pcolormesh(x.edges, y.edges, pattern[np.ix_(y.order, x.order)], **colors)
    return panels


def _dots(
    som: SOM, ax: Any, patterns: NDArray[Any], sides: list[Side], scale: ScalarMappable
) -> UnitPanels:
    margin = 0.05 * max(np.ptp(side.places) for side in sides) or 1
    limits = [side.places[[0, -1]] + (-margin, margin) for side in sides]
    panels = _panels(som, ax, sides[0], sides[1], limits)
    x, y = (side.places[np.argsort(side.order)] for side in sides)
    size = np.clip(1_500 * np.prod(panels.inches) / len(x), 2, 40)
    colors: dict[str, Any] = {"cmap": scale.cmap, "norm": scale.norm}
    for own, pattern in zip(panels.axes, patterns, strict=True):
        own.set_facecolor(_GAP)
        own.scatter(x, y, size, pattern, linewidths=0, **colors)
    return panels


def _lines(
    som: SOM, ax: Any, patterns: NDArray[Any], side: Side, given: tuple[Any, Any], label: str
) -> UnitPanels:
    low, high = np.nanmin(patterns), np.nanmax(patterns)
    margin = 0.05 * (high - low) or 1
    ends = zip(given, (low - margin, high + margin), strict=True)
    reach = np.array([own if end is None else end for end, own in ends])
    measure = Side(reach, np.arange(2), title=label)
    along = side.places[[0, -1]] if len(side.places) > 1 and not side.names else side.edges[[0, -1]]
    upright = side.kind in ("up", "down")
    panels = UnitPanels(som.map_.grid, ax, 1.1 if upright else 0.65, bool(side.names), bar=False)
    if upright:
        panels.frame(reach, along[:: -1 if side.kind == "down" else 1], measure, side)
    else:
        panels.frame(along, reach, side, measure)
    mean = np.ma.masked_invalid(patterns).mean(axis=0)

    def draw(own: Axes, line: Any, **style: Any) -> None:
        own.plot(*((line, side.places) if upright else (side.places, line)), **style)

    marker = "o" if len(side.places) <= 30 else ""
    for own, pattern in zip(panels.axes, patterns, strict=True):
        if low < 0 < high:
            (own.axvline if upright else own.axhline)(0, color="#dddddd", lw=0.6)
        draw(own, mean, color=_GAP, lw=0.9)
        draw(own, pattern, color=PALETTE[0], lw=1.3, marker=marker, ms=2.5)
    return panels
