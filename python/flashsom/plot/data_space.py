"""The map as a net in the space of the data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from flashsom.analysis.unit_graph import lattice_links
from flashsom.plot.annotations import labelled
from flashsom.plot.drawing.colors import INK, PALETTE
from flashsom.plot.drawing.dots import draw_dots, drawing_order
from flashsom.plot.drawing.geometry import Floats
from flashsom.plot.drawing.map_panel import MOST_VECTORS
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, shorten
from flashsom.plot.features import Features, choose_features, feature_names, weight_transform
from flashsom.som import SOM
from flashsom.som_access import (
    source_for,
)
from flashsom.wrapper import map_of

_MOST_DOTS = 20_000
_MOST_VALUES = 5_000_000

Projection = Callable[[NDArray[Any]], Floats]


def _principal_plane(som: SOM, columns: list[int]) -> Projection:
    """Onto the two main axes of the scaled weights. A missing cell is at the weights' mean."""
    factors = som.map_.space.factors[columns]
    weights = som.map_.flat_weights[:, columns].astype(float)
    mean = weights.mean(axis=0)
    spread = (weights - mean) * factors
    # A map of one unit has no axes of its own, and zeros give it some.
    spread = np.vstack([spread / (np.abs(spread).max() or 1), np.zeros(len(columns))])
    axes = randomized_svd(spread, 2, random_state=0)[2]
    return lambda rows: np.nan_to_num((rows[:, columns] - mean) * factors) @ axes.T


def mesh(
    som: SOM,
    X: Any = None,
    y: Any = None,
    *,
    features: Features | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the units where their weights are, joined as on the map, over a sample of the rows.

    The axes are the two `features`, or the two principal axes of the weights if there are more.
    A single feature is drawn against each unit's x on the map. `y` colours the rows.
    """
    som = map_of(som)
    X, y = labelled(som, X, y)
    grid, names = som.map_.grid, feature_names(som)
    columns = choose_features(som, features)
    count = len(columns)
    titles = [shorten(names[column]) for column in columns[:2]]
    titles = [weight_transform(som, title) or title for title in titles]
    if count > 2:
        place, titles = _principal_plane(som, columns), ["principal axis 1", "principal axis 2"]
    else:
        place = lambda rows: rows[:, columns].astype(float)  # noqa: E731
    nodes = place(som.map_.flat_weights)
    along = grid.positions().reshape(-1, 2)[:, int(grid.shape[0] > grid.shape[1])]
    if count == 1:
        nodes, titles = np.column_stack([nodes, along]), [*titles, "position on the map"]

    if X is not None:
        source = source_for(som, X)
        rows = drawing_order(len(source), min(_MOST_DOTS, 1 + _MOST_VALUES // len(names)))
        held = source.take(np.sort(rows)).rows(source.device, som.map_.space)
        # Rows as training sees them: under an angular metric they are directions, like weights.
        points = place(source.device.gather(held, rows.argsort().argsort()))
        if count == 1:
            points = np.column_stack([points, along[np.asarray(som.predict(X))[rows]]])
    panel = Panel(ax, 4.4, 4.0)
    if X is not None:
        draw_dots(panel, points, rows, y, len(source), PALETTE[4])

    links = lattice_links(grid).T
    links = links[grid.distance(*links.T) <= 1]
    fine = float(np.clip(panel.inches[0] * 3.5 / np.sqrt(grid.units), 0.15, 1))
    net = LineCollection(list(nodes[links]), colors=INK, linewidths=0.8 * fine, zorder=2)
    net.set_rasterized(len(links) > MOST_VECTORS)
    ax = panel.ax
    ax.add_collection(net)
    ax.plot(*nodes.T, "o", color=INK, ms=3 * fine, mew=0, rasterized=net.get_rasterized())
    if count > 2:
        ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(titles[0], fontsize=FONT_SIZE, **LITERAL)
    ax.set_ylabel(titles[1], fontsize=FONT_SIZE, **LITERAL)
    ax.tick_params(labelsize=FONT_SIZE - 1)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
