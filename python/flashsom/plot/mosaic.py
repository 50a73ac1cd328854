"""The weights of a map of images or fields, drawn as pictures."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from numpy.typing import NDArray

from flashsom.plot.layout import Floats
from flashsom.plot.sheet import Sheet
from flashsom.plot.subjects import Clusters
from flashsom.som import SOM
from flashsom.wrapper import map_of

# More pixels along a side than a printed page shows.
_MOST_PIXELS = 2_000


class _Bricks(Sheet):
    """A sheet of rectangular pictures. On a hexagonal map they lie like bricks."""

    def __init__(
        self, som: SOM, ax: Axes | None, borders: Clusters | None, tile: bool, aspect: float
    ) -> None:
        self._aspect = aspect
        super().__init__(som, ax, borders, tile, detailed=True)
        self.ax.set_aspect(aspect / self.layout.row_height)

    def _extent(self) -> Floats:
        rows, cols = self.layout.units.shape
        return np.array([cols, rows * self._aspect])

    def _corners(self) -> Floats:
        return np.sign(self.layout.corners) * (0.5, self.layout.row_height / 2)


def _pictures(som: SOM, shape: tuple[int, ...] | None) -> NDArray[Any]:
    """(units, height, width, channels)."""
    weights = som.map_.flat_weights
    count = weights.shape[1]
    shape = tuple(shape or som.image_shape_ or (math.isqrt(count),) * 2)
    if math.prod(shape) != count or shape[2:] not in ((), (1,), (3,), (4,)) or len(shape) < 2:
        raise ValueError(
            f"The map's {count} features are not a picture of the shape {shape}. "
            "Pass shape=(height, width), or (height, width, 3) for colour."
        )
    return weights.reshape(len(weights), *shape[:2], -1)


def images(
    som: SOM,
    *,
    shape: tuple[int, ...] | None = None,
    cmap: str | Colormap = "gray",
    vmin: float | None = None,
    vmax: float | None = None,
    colorbar: bool = False,
    label: str | None = None,
    ax: Axes | None = None,
    borders: Clusters | None = None,
    tile: bool = False,
) -> Axes:
    """Draw each unit's weights as a picture, all on one colour scale. NaN is left blank.

    `shape` is `(height, width)` or `(height, width, 3)`. By default it is the shape of the images
    that the map was trained on, or else a square.
    """
    som = map_of(som)
    pictures = _pictures(som, shape)
    sheet = _Bricks(som, ax, borders, tile, pictures.shape[1] / pictures.shape[2])
    layout = sheet.layout
    rows, cols = layout.units.shape
    low = float(np.nanmin(pictures)) if vmin is None else vmin
    high = float(np.nanmax(pictures)) if vmax is None else vmax

    # Small pictures are enlarged, so that the gap between two is thin beside them.
    longer = max(pictures.shape[1:3])
    room = max(2, _MOST_PIXELS // max(rows, cols))
    zoom = max(1, min(room, 48) // longer) if longer <= room else room / longer
    down, across = (
        (np.arange(max(1, round(side * zoom))) / zoom).astype(int) for side in pictures.shape[1:3]
    )
    pictures = pictures[:, down[:, None], across]
    gap = round(longer * zoom / 50) if longer * zoom >= 50 else int(longer * zoom >= 16)
    height, width = len(down) + 2 * gap, len(across) + 2 * gap
    shift = width // 2 if layout.hexagonal and rows > 1 else 0
    canvas = np.full((rows * height, cols * width + shift, pictures.shape[3]), np.nan)
    for row, units in enumerate(layout.units):
        framed = np.pad(
            pictures[units], [(0, 0), (gap, gap), (gap, gap), (0, 0)], constant_values=np.nan
        )
        left = shift * (row % 2)
        canvas[row * height : (row + 1) * height, left : left + cols * width] = np.hstack(framed)

    half = layout.row_height / 2
    extent = (-0.5, cols - 0.5 + shift / width, rows * layout.row_height - half, -half)
    placed: dict[str, Any] = {"extent": extent, "origin": "upper", "aspect": sheet.ax.get_aspect()}
    if canvas.shape[2] == 1:
        colors = colormaps.get_cmap(cmap).with_extremes(bad="none")
        image = sheet.ax.imshow(canvas[..., 0], colors, vmin=low, vmax=high, **placed)
        if colorbar:
            sheet.colorbar(image, label)
    else:
        color = np.clip((canvas[..., :3] - low) / (high - low or 1), 0, 1)
        rgba = np.dstack([np.nan_to_num(color, nan=1), ~np.isnan(color).any(axis=2)])
        sheet.ax.imshow(rgba, **placed)
    return sheet.ax
