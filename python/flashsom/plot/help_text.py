"""What `help()` shows of a plot: a plain signature, and the parameters that plots share."""

from collections.abc import Callable
from typing import Any, TypeVar

from flashsom import help_text

Plot = TypeVar("Plot", bound=Callable[..., Any])

_SHARED = {
    "som": """som : SOM
    A fitted map, or a clustering, classifier or regressor that holds one.""",
    "X": """X : array-like of shape (n_samples, n_features)
    The rows, as an array or in any other form that `SOM` takes, such as a DataFrame or a path.""",
    "y": """y : array-like of shape (n_samples,) or str, optional
    A class or a measurement for each row, or the name of an annotation or a column.""",
    "features": """features : str, int or list of them, optional
    Names or column numbers. The name of a category column stands for all of its levels.""",
    "ax": """ax : Axes, optional
    Where to draw. By default a new figure is made.""",
    "panels": """ax : array of Axes, optional
    One for each panel. By default a new figure is made.""",
    "ncols": """ncols : int, optional
    The number of panels side by side.""",
    "borders": """borders : int, SOMClustering or array-like of shape (rows, cols), optional
    Clusters to outline: their count, a fitted clustering, or each unit's cluster.""",
    "tile": """tile : bool
    Whether to draw a torus 2 × 2 times and a cylinder twice, so that no cluster is cut.""",
    "colors": """cmap : str or Colormap, optional
    The colour scale. A diverging one has its middle at zero if the values have both signs.
vmin, vmax : float, optional
    The values at its two ends. On a diverging scale, one that is left out mirrors the other.""",
    "shading": """**shading
    `cmap`, `vmin` and `vmax` set the colour scale, and `log=True` makes it logarithmic.
    `label` is the text of the colour bar, and `colorbar=False` leaves the bar out. A diverging
    `cmap`, such as `"RdBu_r"`, has its middle at zero if the values have both signs, unless you
    give both ends.""",
}


def documented(plot: Plot) -> Plot:
    """Fill in each `$name` of the docstring, and leave the types to it."""
    return help_text.documented(plot, _SHARED)
