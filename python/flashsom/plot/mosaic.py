"""The weights of a map of images or fields, drawn as pictures."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from numpy.typing import NDArray

from flashsom.plot.drawing.color_limits import black_and_white, color_limits
from flashsom.plot.drawing.geometry import CellGeometry, Floats
from flashsom.plot.drawing.map_panel import MapPanel
from flashsom.plot.features import has_directions, weight_transform
from flashsom.plot.help_text import documented
from flashsom.plot.unit_values import Clusters
from flashsom.som import SOM
from flashsom.wrapper import map_of

# More pixels along a side than a printed page shows.
_MOST_PIXELS = 2_000
# Sand, since grey is a value in a grey picture and white is one on a diverging scale.
_UNOBSERVED = (200, 190, 165, 255)

Extent = tuple[float, float, float, float]


class _Bricks(MapPanel):
    """A panel of rectangular pictures. On a hexagonal map they lie like bricks."""

    def __init__(
        self, som: SOM, ax: Axes | None, borders: Clusters | None, tile: bool, aspect: float
    ) -> None:
        self._aspect = aspect
        super().__init__(som, ax, borders, tile, detailed=True)
        self.ax.set_aspect(aspect / self.geometry.row_height)

    def _extent(self) -> Floats:
        return np.array([self.geometry.extent[0], len(self.geometry.units) * self._aspect])

    def _corners(self) -> Floats:
        return np.sign(self.geometry.corners) * (0.5, self.geometry.row_height / 2)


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


def _fit_to_page(pictures: NDArray[Any], cells: int) -> NDArray[Any]:
    """Large pictures thinned, and small ones enlarged so that a gap can be thin beside them."""
    longer, room = max(pictures.shape[1:3]), max(2, _MOST_PIXELS // cells)
    zoom = max(1, min(room, 48) // longer) if longer <= room else room / longer
    down, across = (
        (np.arange(max(1, round(side * zoom))) / zoom).astype(int) for side in pictures.shape[1:3]
    )
    return pictures[:, down[:, None], across]


def _mosaic(rgba: NDArray[np.uint8], geometry: CellGeometry) -> tuple[NDArray[np.uint8], Extent]:
    """The units' pictures as one image with clear gaps, and its extent in map coordinates."""
    rows, cols = geometry.units.shape
    longer = max(rgba.shape[1:3])
    gap = max(1, longer // 50) if longer >= 24 else 0
    framed = np.pad(rgba, [(0, 0), (gap, gap), (gap, gap), (0, 0)])
    height, width = framed.shape[1:3]
    shift = int(width * geometry.row_shift) if rows > 1 else 0
    image = np.zeros((rows, height, cols * width + shift, 4), np.uint8)
    for row, units in enumerate(geometry.units):
        left = shift * (row % 2)
        image[row, :, left : left + cols * width] = np.hstack([*framed[units]])
    half = geometry.row_height / 2
    extent = (-0.5, cols - 0.5 + shift / width, rows * geometry.row_height - half, -half)
    return image.reshape(rows * height, -1, 4), extent


@documented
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
    """Draw each unit's weights as a picture, all on one colour scale. NaN is sand-coloured.

    RGB weights keep their colours: they run from 0 to 1, to 255 or to 65,535, as the images did.
    Pictures that were centred on zero are drawn around mid grey. For any other range, give `vmin`
    and `vmax`. Pixels are skipped to keep the whole about 2,000 wide. For a field with coordinates,
    use `plot.fields`.

    Parameters
    ----------
    $som
    shape : tuple, optional
        `(height, width)` or `(height, width, 3)`. By default it is the shape of the images that
        the map was trained on, or else a square.
    $colors
    colorbar : bool
        Whether to add a colour bar.
    label : str, optional
        Its text.
    $ax
    $borders
    $tile

    Returns
    -------
    Axes
    """
    som = map_of(som)
    pictures, cmap = _pictures(som, shape)[..., :3], colormaps.get_cmap(cmap)
    if pictures.shape[3] == 1:
        limits = color_limits(pictures, cmap, vmin, vmax)
    else:
        limits = black_and_white(pictures, vmin, vmax, has_directions(som))
    scale = ScalarMappable(Normalize(*limits, clip=True), cmap)
    panel = _Bricks(som, ax, borders, tile, pictures.shape[1] / pictures.shape[2])
    pictures = _fit_to_page(pictures, max(panel.geometry.units.shape))
    levels = np.asarray(scale.norm(np.nan_to_num(pictures)))
    if levels.shape[3] == 1:
        rgba = np.asarray(scale.cmap(levels[..., 0], bytes=True))
        if colorbar:
            panel.colorbar(scale, weight_transform(som) if label is None else label)
    else:
        rgba = np.insert(np.rint(255 * levels).astype(np.uint8), 3, 255, axis=3)
    rgba[np.isnan(pictures).any(axis=3)] = _UNOBSERVED
    image, extent = _mosaic(rgba, panel.geometry)
    panel.ax.imshow(image, extent=extent, origin="upper", aspect=panel.ax.get_aspect())
    return panel.ax
