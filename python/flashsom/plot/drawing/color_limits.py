"""The values at the two ends of a colour scale."""

from typing import Any

import numpy as np
from matplotlib.colors import Colormap
from numpy.typing import NDArray

from flashsom.plot.drawing.colors import brightness

Limits = tuple[float | None, float | None]

# White in pictures of floats, of 8 bits and of 16 bits.
_WHITES = (1, 255, 65_535)


def diverges(cmap: Colormap) -> bool:
    """Whether the scale runs from a pale or dark middle to two ends that stand out from it."""
    colors = cmap(np.linspace(0, 1, 5))
    steps = np.diff(brightness(colors))
    outwards = steps * (-1, -1, 1, 1)
    one_turn = (outwards > 0).all() or (outwards < 0).all()
    return bool(one_turn and np.ptp(colors[2, :3]) < 0.3)


def color_limits(
    values: NDArray[Any], cmap: Colormap, vmin: float | None, vmax: float | None
) -> Limits:
    """The limits given, or else the values' range. A diverging scale has its middle at zero.

    Values of one sign, such as temperatures in kelvin, have no zero to diverge from.
    """
    if not values.size:
        return vmin, vmax
    low = float(np.nanmin(values)) if vmin is None else vmin
    high = float(np.nanmax(values)) if vmax is None else vmax
    if not (low < 0 < high and diverges(cmap)):
        return low, high
    reach = max(-low, high) if vmin is None and vmax is None else -low if vmax is None else high
    return -reach if vmin is None else vmin, reach


def black_and_white(
    values: NDArray[Any], vmin: float | None, vmax: float | None, directions: bool
) -> Limits:
    """The values of an RGB channel when it is off and when it is full."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    # A unit that wins no row may lie somewhat outside the range of the data.
    if -low > high / 2:
        # Centred pictures are differences, and no difference is mid grey.
        black, white = -max(-low, high), max(-low, high)
    elif directions:
        black, white = 0, high
    else:
        black, white = 0, next((white for white in _WHITES if high < 2 * white), high)
    return black if vmin is None else vmin, white if vmax is None else vmax
