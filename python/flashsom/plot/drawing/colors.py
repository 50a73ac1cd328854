"""Colours that readers with colour-vision deficiencies can tell apart."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.colors import hsv_to_rgb, to_rgba_array
from numpy.typing import NDArray

from flashsom.analysis.labels import encode
from flashsom.readers.spelling import MOST_CLASSES

SEQUENTIAL = "viridis"
DISTANCES = "cividis"
EMPTY = "#ececec"
UNLABELLED = "#ababab"
OTHER = "#666666"
INK = "#1a1a1a"

# Okabe and Ito's seven hues, then those of Paul Tol's schemes that lie farthest from them and
# from each other under simulated protanopia and deuteranopia.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#eedd88", "#225522", "#99ddff", "#aa3377", "#ccddaa", "#225555"),
    *("#999933", "#222255", "#ffaabb", "#117733", "#eecc66", "#004488"),
)


@cache
def _further_colors() -> list[str]:
    """Colours for the labels past the palette. Steps of irrational size keep each apart."""
    turns = np.arange(1_000)[:, None] * np.array([(5**0.5 - 1) / 2, 2**0.5, 3**0.5]) % 1
    colors = hsv_to_rgb((0, 0.35, 0.55) + turns * (1, 0.55, 0.45))
    return [f"#{color.tobytes().hex()}" for color in np.rint(255 * colors).astype(np.uint8)]


def brightness(colors: NDArray[Any]) -> NDArray[np.float64]:
    """How light each RGBA colour looks, from 0 to 1."""
    return np.asarray(colors[:, :3] @ (0.299, 0.587, 0.114))


def ink_on(colors: NDArray[Any]) -> NDArray[np.str_]:
    """A readable text colour for each RGBA background."""
    return np.where(brightness(colors) > 0.5, INK, "white")


def measurements(values: Any, count: int) -> NDArray[np.float64] | None:
    """The values if they call for a colour bar: numbers, too many of them for a legend."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype | np.dtypes.StrDType):
        return None
    codes, found = encode(values, count)
    if found.dtype.kind not in "fiu" or len(found) <= MOST_CLASSES:
        return None
    numbers: NDArray[np.float64] = np.append(found.to_numpy(float), np.nan)[codes]
    return numbers


@dataclass(frozen=True)
class Categories:
    """Labels as codes into names. The code of a missing label is -1."""

    codes: NDArray[np.intp]
    names: list[str]
    colors: list[str]

    @classmethod
    def of(cls, values: Any, count: int) -> Self:
        codes, found = encode(values, count)
        # A column of whole numbers turns to floats when one of them is missing.
        names = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in found]
        return cls.named(codes, names)

    @classmethod
    def named(cls, codes: NDArray[np.intp], names: list[str]) -> Self:
        colors = PALETTE if len(names) <= len(PALETTE) else (*PALETTE, *_further_colors())
        return cls(codes, names, [colors[i % len(colors)] for i in range(len(names))])

    @property
    def distinct(self) -> bool:
        """Whether the colours are few enough to be told apart in a legend."""
        return len(self.names) <= len(PALETTE)

    def lumped(self, most: int = len(PALETTE)) -> Self:
        """These categories, with the rarest joined if there are more than `most`."""
        if len(self.names) <= most:
            return self
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        kept = np.sort(np.argsort(-counts, kind="stable")[: most - 1])
        recode = np.append(np.full(len(self.names), len(kept)), -1)
        recode[kept] = np.arange(len(kept))
        common = self.named(recode[self.codes], [self.names[i] for i in kept])
        rest = f"{len(self.names) - len(kept):,} others"
        return type(self)(common.codes, [*common.names, rest], [*common.colors, OTHER])

    def with_unlabelled(self) -> Self:
        """These categories, and a last one for the missing labels if there are any."""
        if (self.codes >= 0).all():
            return self
        codes = np.where(self.codes < 0, len(self.names), self.codes)
        return type(self)(codes, [*self.names, "no label"], [*self.colors, UNLABELLED])

    def rgba(self) -> NDArray[Any]:
        """The colour of each label."""
        colors: NDArray[Any] = to_rgba_array([*self.colors, EMPTY])[self.codes]
        return colors
