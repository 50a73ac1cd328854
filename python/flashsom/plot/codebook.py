"""Each unit's weights as a small chart in its cell."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from flashsom.plot.drawing.colors import INK, PALETTE, Categories
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, format_numbers, format_range, shorten
from flashsom.plot.features import (
    Features,
    choose_features,
    feature_names,
    feature_title,
    weight_transform,
)
from flashsom.plot.glyphs import RADIUS, draw_wedges
from flashsom.plot.help_text import documented
from flashsom.plot.unit_values import Clusters
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_WEDGES = 10
# The sizes of fewer features often rise or fall steadily by chance.
_LEAST_STEADY = 5
_MOST_LINE_POINTS = 500_000
# Half the width and half the height of a line's chart, in cells.
_ACROSS, _UP = 0.38, 0.3


@documented
def codes(
    som: SOM,
    features: Features | None = None,
    *,
    kind: str | None = None,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw each unit's weights as a small chart in its cell.

    For many features in different units, choose some with `features`, or use `plot.components`.

    Parameters
    ----------
    $som
    $features
    kind : {"wedges", "lines"}, optional
        Lines have one vertical axis for all features and units. Wedges share one scale too, unless
        the features differ widely in size: then each spans its own range, which the legend gives.
        Wedges are the default up to 10 features, and up to 20 that differ so.
    $ax
    $borders
    $tile

    Returns
    -------
    Axes

    Notes
    -----
    Lines are in the data's units, whatever the map's `scale`, so a falling series falls. The
    bottom left cell shows their axes, and a grey line marks zero. Runs of features are averaged
    if there would be over 500,000 points.

    Features differ widely in size if each is on average more than twice or less than half as large
    as the next, and they do not rise or fall at a steady rate, as a decay of five or more steps
    does.
    """
    som = map_of(som)
    columns = choose_features(som, features)
    count = len(columns)
    weights = som.map_.flat_weights[:, columns].astype(float)
    alike = count > len(PALETTE) or _alike_in_size(weights)
    kind = kind or ("lines" if alike and count > _MOST_WEDGES else "wedges")
    if kind not in ("wedges", "lines"):
        raise ValueError(f"kind must be 'wedges' or 'lines', not {kind!r}.")
    if kind == "wedges" and count > len(PALETTE):
        raise ValueError(
            f"Wedges tell at most {len(PALETTE)} features apart, not {count}. "
            "Choose some with features=, or use kind='lines'."
        )
    every, logged = feature_names(som), som.read_options_.get("log", ())
    # A transform of all the features is named once.
    names = [feature_title(som, j) if every[j] in logged else every[j] for j in columns]
    panel = MapPanel(som, ax, borders, tile, detailed=True)
    panel.backdrop()
    if kind == "wedges":
        _wedges(panel, weights, names, alike, weight_transform(som))
    else:
        _lines(panel, weights, names, weight_transform(som))
    return panel.ax


def _alike_in_size(weights: Floats) -> bool:
    """Whether the features' sizes run on as those of a series do.

    Each is on average within a factor of two of the last, or of where the last two were heading.
    """
    sizes = np.abs(weights).max(axis=0)
    steps = np.diff(np.log2(sizes[sizes > 0]))
    steady = len(sizes) >= _LEAST_STEADY and np.abs(np.diff(steps)).sum() <= len(steps) - 1
    return bool(steady or np.abs(steps).sum() <= len(steps))


def _shares(values: Any, low: Any, high: Any) -> Floats:
    """0 at `low` and 1 at `high`, and one half where those are the same."""
    shares: Floats = (values - low + (high == low) / 2) / np.where(high == low, 1, high - low)
    return shares


def _wedges(
    panel: MapPanel, weights: Floats, names: list[str], alike: bool, transform: str | None
) -> None:
    low, high = (end.reduce(weights, None if alike else 0) for end in (np.fmin, np.fmax))
    units, slots = np.indices(weights.shape).reshape(2, -1)
    key = Categories.named(slots, names)
    radii = RADIUS * (0.15 + 0.85 * _shares(weights, low, high).ravel())
    draw_wedges(panel, units, np.column_stack([slots, slots + 1]) / len(names), radii, key.rgba())
    title = f"radius: {format_range(low, high) if alike else 'own range'}"
    panel.legend(
        [Patch(fc=color) for color in key.colors],
        names,
        title + (f"\n{transform}" if transform else ""),
        None if alike else list(map(format_range, low, high)),
    )


def _lines(panel: MapPanel, weights: Floats, names: list[str], transform: str | None) -> None:
    geometry, count = panel.geometry, len(names)
    # Cells too small to show every feature show the means of runs of them.
    points = min(count, max(8, _MOST_LINE_POINTS // geometry.units.size))
    starts = np.arange(points) * count // points
    means = np.add.reduceat(weights, starts, axis=1) / np.diff(starts, append=count)
    low, high = np.nanmin(means), np.nanmax(means)

    def height(values: Any) -> Floats:
        return _UP * (1 - 2 * _shares(values, low, high))

    if low < 0 < high:
        zero = geometry.centers[:, None] + [(x, height(0)) for x in (-_ACROSS, _ACROSS)]
        # One path with gaps is far quicker to draw than a line for each cell.
        panel.ax.plot(*np.insert(zero, 2, np.nan, 1).reshape(-1, 2).T, c="#aaa", lw=0.4, zorder=1.5)
    x, y = np.broadcast_arrays(np.linspace(-_ACROSS, _ACROSS, max(points, 2)), height(means))
    lines = geometry.centers[:, None] + geometry.per_cell(np.stack([x, y], axis=-1))
    width = float(np.clip(panel.cell_points / 35, 0.2, 1.2))
    panel.add(LineCollection(list(lines), colors=PALETTE[0], linewidths=width))
    _label_corner_cell(panel, [names[0], names[-1]], format_numbers([low, high]), transform)


def _label_corner_cell(
    panel: MapPanel, across: list[str], up: list[str], transform: str | None
) -> None:
    """Give the bottom left cell the two axes that every cell has."""
    x, y = panel.geometry.centers[-panel.geometry.units.shape[1]]
    left, bottom = panel.geometry.bounds[0, 0], panel.geometry.bounds[1, 1]
    xs, ys = (x - _ACROSS, x + _ACROSS), (y + _UP, y - _UP)
    panel.ax.plot([xs[0], *xs], [ys[1], ys[0], ys[0]], color=INK, lw=0.6, zorder=1.5)
    # Beside a small cell the two labels of an axis turn away from each other.
    roomy = panel.cell_points > 20
    for place, word, side in zip(ys, up, ("top", "bottom"), strict=True):
        panel.write_beside((left, place), word, (-3, 0), "right", "center" if roomy else side)
    for place, name, side in zip(xs, across, ("right", "left"), strict=True):
        side = "center" if roomy else side
        panel.write_beside((place, bottom), shorten(name, 20), (0, -3), side, "top", 90)
    if transform:
        panel.ax.set_ylabel(transform, fontsize=FONT_SIZE, **LITERAL)
