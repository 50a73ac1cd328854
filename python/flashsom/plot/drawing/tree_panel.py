"""The Axes of a tree: its discs and stars, and the keys beside them."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree

from flashsom.plot.drawing.colors import INK, Categories
from flashsom.plot.drawing.geometry import Floats, wedge_outlines
from flashsom.plot.drawing.map_panel import MOST_VECTORS
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, shorten, text_inches

LINE = "#555555"
_MOST_NAMES = 60
# In a small Axes, the tree gives way before keys and names shrink below this.
_LEAST_ZOOM = 0.7
# The radius of a unit with one row keeps its star readable.
_LEAST, _EMPTY = 0.45, 0.15


def node_radii(rows: Any, most: int, sized: bool) -> Floats:
    area = _LEAST**2 + (1 - _LEAST**2) * rows / max(1, most) if sized else 1
    return np.where(rows > 0, np.sqrt(area), _EMPTY)


class TreePanel(Panel):
    """An Axes in which the largest unit has a radius of 1, with room for keys on the left."""

    def __init__(self, ax: Axes | None, places: Floats, rays: list[str]) -> None:
        low, high = places.min(axis=0) - 2.5, places.max(axis=0) + 2.5
        extent = high - low
        star = max(0.4, 0.021 * len(rays))
        key_inches = 2 * (star + text_inches(rays, FONT_SIZE - 1) + 0.1) if rays else 0
        # The radii in an inch of the keys. A tree of many units gets a larger page.
        inch = max(extent[0] / 11, extent[1] / 9, min(6.0, extent.max() / 3.5))
        inch = max(min(inch, 9), inch / 1.5)
        if ax is not None:
            room = np.divide(ax.get_window_extent().size, ax.figure.dpi)
            beside = max(0.5 * room[0], room[0] - _LEAST_ZOOM * max(key_inches, 1))
            inch = max(inch, _LEAST_ZOOM * max(extent[0] / beside, extent[1] / room[1]))
        self._star, key = star * inch, key_inches * inch
        width, height = extent[0] + max(key, inch), max(extent[1], key + 1.1 * inch + 8)
        super().__init__(ax, width / inch, height / inch, bar_below=False)
        # In the caller's Axes the picture may be smaller than it would choose to be.
        self._font = min(1.0, self.inches[0] * inch / width) * (FONT_SIZE - 1)
        self._inch, self._key = inch, key
        self._left, self._top = high[0] - width, (low[1] + high[1] + height) / 2
        self._points = 72 * self.inches[0] / width
        self.line = float(np.clip(self._points / 22, 0.02, 0.6))
        self.ax.set(xlim=(self._left, high[0]), ylim=(self._top - height, self._top))
        self.ax.set(aspect="equal", xticks=[], yticks=[], frame_on=False)

    def add(self, shapes: Any) -> Any:
        shapes.set(zorder=1, in_layout=False, rasterized=len(shapes.get_paths()) > MOST_VECTORS)
        return self.ax.add_collection(shapes, autolim=False)

    def discs(self, places: Floats, radii: Floats, **style: Any) -> Any:
        where: dict[str, Any] = {"offsets": places, "offset_transform": self.ax.transData}
        discs = EllipseCollection(2 * radii, 2 * radii, 0, units="xy", **where)
        discs.set(**style)
        return self.add(discs)

    def wedges(self, centers: Floats, turns: Floats, radii: Floats, colors: Any) -> None:
        if not len(turns):
            return
        arc_points = int(np.clip(4 * radii.max() * self._points * np.diff(turns).max(), 3, 32))
        outlines: Any = centers[:, None] + wedge_outlines(turns, radii, arc_points) * (1, -1)
        self.add(PolyCollection(outlines, facecolors=colors, linewidths=0))

    def stars(self, places: Floats, lengths: Floats) -> None:
        """`lengths` is (stars, rays)."""
        rays = lengths.shape[1]
        star, ray = np.nonzero(lengths)
        colors = colormaps["turbo"](np.linspace(0.04, 0.96, rays))[ray]
        self.wedges(
            places[star], np.column_stack([ray, ray + 1]) / rays, lengths[star, ray], colors
        )

    def _write(self, place: Any, word: str, **style: Any) -> None:
        style = {"ha": "center", "va": "center", "fontsize": self._font, "color": INK, **style}
        self.ax.text(place[0], place[1], word, in_layout=False, **style, **LITERAL)

    def star_key(self, names: list[str]) -> None:
        center = np.array([self._left + self._key / 2, self._top - self._key / 2])
        self.stars(center[None], np.full((1, len(names)), self._star))
        for ray, name in enumerate(names):
            angle, reach = 2 * np.pi * (ray + 0.5) / len(names), self._star + 0.05 * self._inch
            place = center + reach * np.array([np.sin(angle), np.cos(angle)])
            side, turn = ("left", 90) if angle <= np.pi else ("right", 270)
            turned = {"rotation": turn - np.degrees(angle), "rotation_mode": "anchor"}
            self._write(place, name, ha=side, **turned)
        self._write(center - (0, self._key / 2 + 0.08 * self._inch), "ray: scaled median")

    def size_key(self, most: int) -> None:
        top = int(float(f"{most:.1g}"))
        counts = np.unique([max(1, top // 20), max(1, top // 2), top])[::-1]
        x = self._left + max(self._key / 2 - 0.25 * self._inch, 1.4)
        steps = max(2.5, 0.2 * self._inch) * np.arange(len(counts) + 1)
        ys = self._top - self._key - 0.4 * self._inch - steps
        self._write((x - 1, ys[0]), "rows", ha="left", va="top")
        places = np.column_stack([np.full(len(counts), x), ys[1:]])
        self.discs(places, node_radii(counts, most, True), fc="white", ec=LINE, lw=0.6)
        for place, rows in zip(places, counts, strict=True):
            self._write((x + 1.2 + 0.05 * self._inch, place[1]), f"{rows:,}", ha="left")

    def name_clusters(self, key: Categories, places: Floats, radii: Floats, rows: Any) -> None:
        """Write each name beside one of its units, where it covers least."""
        angles = np.arange(12) * np.pi / 6
        around = np.column_stack([np.cos(angles), np.sin(angles)])
        sizes = np.bincount(key.codes + 1, rows, len(key.names) + 1)[1:]
        taken, reach = places, radii
        halo = [withStroke(linewidth=2, foreground="white")]
        for code in np.argsort(-sizes, kind="stable")[:_MOST_NAMES]:
            own, name = np.flatnonzero(key.codes == code), shorten(key.names[code], 32)
            if not len(own):
                continue
            half = np.array([1.1 * text_inches([name], self._font), self._font / 72]) * 36
            half /= self._points
            # The name is a line of discs as tall as it is.
            along = np.outer(np.linspace(-1, 1, 1 + len(name)), (max(0, half[0] - half[1]), 0))
            ends = np.sign(around.round(9)) * along[-1]
            spots = places[own, None] + around * (radii[own, None, None] + 1.3 * half[1]) + ends
            spots = spots.reshape(-1, 2)
            apart, nearest = KDTree(taken).query(spots[:, None] + along, [1, 2, 3][: len(taken)])
            clear = (apart - reach[nearest]).min(axis=(1, 2)) - half[1]
            left, right = self._left + max(self._key, self._inch), self.ax.get_xlim()[1]
            outside = np.maximum(left + half[0] - spots[:, 0], spots[:, 0] + half[0] - right)
            others = places[key.codes != code]
            lone = KDTree(others).query(spots)[0].clip(max=4) if len(others) else 0
            central = np.linalg.norm(spots - np.median(places[own], axis=0), axis=1)
            covers = np.minimum(clear, 0) - np.maximum(outside, 0)
            spot = spots[np.argmax(20 * covers + lone - 0.3 * central)]
            self._write(spot, name, weight="bold", path_effects=halo, zorder=3)
            taken = np.vstack([taken, spot + along])
            reach = np.append(reach, np.full(len(along), half[1]))
