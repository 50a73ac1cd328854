"""The one place where cells are drawn."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation, Text
from matplotlib.transforms import AffineDeltaTransform, Bbox
from numpy.typing import NDArray

from flashsom.plot.drawing.colors import EMPTY, INK, ink_on
from flashsom.plot.drawing.geometry import CellGeometry, Floats
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import FONT_SIZE, LETTER_WIDTH, LITERAL
from flashsom.plot.unit_values import Clusters, borders_of
from flashsom.som import SOM

# Past this many shapes, a PDF or SVG holds them as an image.
MOST_VECTORS = 20_000
_SMALLEST_FONT = 5.0


def _natural_size(extent: Floats, detailed: bool) -> tuple[float, float]:
    """The inches at which a map reads well, from its cells across and down."""
    longer = np.clip(0.6 * extent.max(), 1.6, 4.6 if extent[0] < 2.5 * extent[1] else 6.2)
    if detailed:
        longer = np.clip(0.3 * extent.max(), min(1.4 * extent.max(), 5.6), 14)
    width, height = extent * longer / extent.max()
    return width, height


class _CellText(Text):
    """Text that stays within a cell at whatever size the figure is drawn."""

    size_in_cells = 1.0

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
        cell_points = abs(right - left) / renderer.points_to_pixels(1.0)
        self.set_fontsize(float(np.clip(self.size_in_cells * cell_points, 1, FONT_SIZE + 1)))
        super().draw(renderer)


class _RegionName(Annotation):
    """A name that keeps within the map, and is left out where it would cover one `before` it."""

    before: Sequence["_RegionName"] = ()
    box: Bbox | None = None

    def draw(self, renderer: RendererBase) -> None:
        self.set_visible(True)
        self.set_x(0)
        box, room = self.get_window_extent(renderer), self.get_clip_box()
        shift = max(0, room.x0 - box.x0) + min(0, room.x1 - box.x1) if room else 0
        self.set_x(shift / np.asarray(renderer.points_to_pixels(1.0)).item())
        self.box = box.translated(shift, 0)
        others = [name.box for name in self.before if name.box and name.get_visible()]
        self.set_visible(not self.box.count_overlaps(others))
        super().draw(renderer)


class MapPanel(Panel):
    """An Axes in map coordinates, with row 0 on top and the cluster borders above all else.

    A `detailed` panel has something to see inside each cell, so its figure is larger.
    """

    def __init__(
        self,
        som: SOM,
        ax: Axes | None,
        borders: Clusters | None,
        tile: bool,
        detailed: bool = False,
    ) -> None:
        self.geometry = CellGeometry(som.map_.grid, tile)
        self._names: list[_RegionName] = []
        groups = borders_of(som, borders)
        super().__init__(ax, *_natural_size(self._extent(), detailed))
        (left, top), (right, bottom) = self.geometry.bounds
        self.ax.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], frame_on=False)
        self.blank = not (self.ax.images or self._painted())
        if self.blank:
            self.ax.set_aspect("equal")
        self.cell_points = 72 * self.inches[0] / (right - left)
        if groups is not None:
            self.outline(groups)

    def _extent(self) -> Floats:
        return self.geometry.extent

    def _corners(self) -> Floats:
        return self.geometry.corners

    def _painted(self) -> list[PolyCollection]:
        return [shapes for shapes in self.ax.collections if isinstance(shapes, PolyCollection)]

    def add(self, shapes: Collection) -> None:
        count = max(len(shapes.get_paths()), np.shape(shapes.get_offsets())[0])
        shapes.set(rasterized=count > MOST_VECTORS, in_layout=False)
        self.ax.add_collection(shapes, autolim=False)

    def cells(self, **colors: Any) -> PolyCollection:
        """Draw every cell, as one outline stamped at each centre."""
        roomy = self.cell_points > 9
        cells = PolyCollection(
            [self.geometry.corners],
            offsets=self.geometry.centers,
            offset_transform=AffineDeltaTransform(self.ax.transData),  # type: ignore[arg-type]
            # An edge in the cell's own colour closes the hairlines that antialiasing leaves.
            edgecolors="white" if roomy else "face",
            linewidths=min(0.6, self.cell_points / 50) if roomy else 0.3 * (self.cell_points > 1),
            antialiaseds=self.cell_points > 1,
            snap=False,
            **colors,
        )
        self.add(cells)
        return cells

    def backdrop(self) -> None:
        """Draw empty cells, unless the Axes came with a picture to draw over."""
        if self.blank:
            self.cells(facecolors=EMPTY)

    def outline(self, groups: NDArray[Any]) -> None:
        """Draw the borders between groups of units, legible on dark cells and on light ones."""
        sides = self.geometry.borders(groups, self._corners())
        width = float(np.clip(max(self.cell_points / 10, min(self.inches) / 3), 0.8, 2.0))
        for color, wider in (("white", 1.8), (INK, 1.0)):
            lines = LineCollection(
                list(sides), colors=color, linewidths=wider * width, capstyle="round", zorder=3
            )
            self.add(lines)
            lines.set(clip_on=False, snap=False)

    @staticmethod
    def _size_in_cells(words: Iterable[str]) -> float:
        return min(0.45, 0.88 / (LETTER_WIDTH * max(map(len, words), default=1) or 1))

    def holds(self, words: Iterable[str]) -> bool:
        """Whether these words can be read inside cells."""
        return bool(self._size_in_cells(words) * self.cell_points >= _SMALLEST_FONT)

    def write_in_cells(self, words: dict[int, str]) -> None:
        """Write each unit's word in its cell, dark on a light cell and light on a dark one."""
        size, ink = self._size_in_cells(words.values()), ink_on(self._unit_colors())
        for unit, (x, y) in zip(
            self.geometry.units.ravel().tolist(), self.geometry.centers, strict=True
        ):
            if unit in words:
                text = _CellText(x, y, words[unit], color=ink[unit], ha="center", zorder=4)
                text.set(va="center_baseline", in_layout=False, **LITERAL)
                text.size_in_cells = size
                self.ax.add_artist(text)

    def _unit_colors(self) -> NDArray[Any]:
        """The RGBA colour that each unit has on the Axes, whichever plot gave it."""
        count = self.geometry.units.size
        colors = np.ones((self.geometry.grid.units, 4))
        for shapes in self._painted():
            shapes.update_scalarmappable()
            if len(shapes.get_facecolor()) == count:
                colors[self.geometry.units.ravel()] = shapes.get_facecolor()
        return colors

    def write_beside(
        self, point: Any, word: str, offset: tuple[float, float], ha: str, va: str, turn: float = 0
    ) -> None:
        """Write a word in the margin, `offset` points from a place on the map's edge."""
        style: dict[str, Any] = {"ha": ha, "va": va, "rotation": turn, "fontsize": FONT_SIZE - 1}
        self.ax.annotate(
            word,
            point,
            offset,
            textcoords="offset points",
            annotation_clip=False,
            **style,
            **LITERAL,
        )

    def write_over(self, point: Floats, word: str, lift: float = 0) -> None:
        """Write a word that may spread over several cells, `lift` points above a place."""
        for x, y in self.geometry.repeat(point[None]):
            name = _RegionName(
                word,
                (x, y),
                (0, lift),
                textcoords="offset points",
                color=INK,
                fontsize=FONT_SIZE,
                ha="center",
                va="center_baseline",
                path_effects=[withStroke(linewidth=2.2, foreground="white")],
                zorder=6,
                in_layout=False,
                clip_on=False,
                **LITERAL,
            )
            name.before = self._names.copy()
            self._names.append(name)
            self.ax.add_artist(name)
