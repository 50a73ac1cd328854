"""The map as a net in the space of the data."""

from typing import Any

from matplotlib.axes import Axes

from flashsom.plot.annotations import labelled
from flashsom.plot.data_plane import Net, Plane, panel_with_rows
from flashsom.plot.drawing.colors import INK
from flashsom.plot.drawing.text import FONT_SIZE
from flashsom.plot.features import Features
from flashsom.plot.help_text import documented
from flashsom.som import SOM
from flashsom.wrapper import map_of

_MOST_DOTS = 20_000
_MOST_NUMBERS = 100


@documented
def mesh(
    som: SOM,
    X: Any = None,
    y: Any = None,
    *,
    features: Features | None = None,
    projection: str = "pca",
    numbers: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the units where their weights are, joined as on the map, over a sample of the rows.

    A net that crosses itself shows a twisted map, and long links show gaps in the data.

    Parameters
    ----------
    $som
    X : array-like of shape (n_samples, n_features), optional
        The rows, of which a fixed random sample of at most 20,000 is drawn as dots.
    $y
        It colours the dots.
    $features
        Two are the axes, and a single one is drawn against each unit's place on the map.
    projection : {"pca", "sammon"}
        `"pca"` draws more than two features on the two principal axes of the scaled weights.
        `"sammon"` keeps the Euclidean distances between the scaled weights as well as a plane can,
        the short ones above all. Rows then lie around their winners as on the principal axes.
        The mapping is made for at most 600 units, and the others are placed among them.
    numbers : bool, optional
        Whether to number the units. By default Sammon's mapping of up to 100 units does.
    $ax

    Returns
    -------
    Axes
    """
    som = map_of(som)
    if projection not in ("pca", "sammon"):
        raise ValueError(f"projection must be 'pca' or 'sammon', not {projection!r}.")
    X, y = labelled(som, X, y)
    weights, sammon = som.map_.flat_weights, projection == "sammon"
    plane = Plane(som, features, weights, projected=sammon)
    if sammon:
        plane.bend_to_sammon(weights)
    nodes = plane.place(weights)
    panel = panel_with_rows(ax, None if X is None else plane.sample(X, _MOST_DOTS), y)
    Net(panel, plane, nodes)
    if sammon and len(nodes) <= _MOST_NUMBERS if numbers is None else numbers:
        size = FONT_SIZE - (1 if len(nodes) <= 36 else 4)
        panel.ax.plot(*nodes.T, "o", ms=1.9 * size, mfc="white", mec=INK, mew=0.6, clip_on=False)
        for unit, (across, up) in enumerate(nodes):
            style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
            panel.ax.text(across, up, str(unit), fontsize=size, **style)
    return panel.ax
