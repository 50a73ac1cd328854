"""Names and numbers as a picture writes them."""

from typing import Any

import numpy as np
from matplotlib.text import Text
from numpy.typing import ArrayLike

# Users' names and labels may hold $, _ or \, which must not reach a formula parser.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
FONT_SIZE = 9
_LONGEST_NAME = 40


def shorten(name: str, length: int = _LONGEST_NAME) -> str:
    """The name without its middle if it is too long, since names often differ at the end."""
    half = length // 2
    return name if len(name) <= length else f"{name[:half]}…{name[half - length + 1 :]}"


def format_numbers(values: ArrayLike) -> list[str]:
    """The numbers, rounded to about a hundredth of their range and written alike."""
    numbers = np.asarray(values, dtype=float)
    size = np.abs(numbers).max(initial=0) or 1
    spread = (np.ptp(numbers) if numbers.size else 0) or size
    decimals = 2 - int(np.floor(np.log10(spread)))
    if 1e-4 <= size < 1e12:
        return [f"{number:z.{max(0, decimals)}f}" for number in numbers]
    digits = decimals + int(np.floor(np.log10(size)))
    return [f"{number:z.{max(0, digits)}e}" for number in numbers]


def format_range(low: float, high: float) -> str:
    return " to ".join(format_numbers([low, high]))


def write(text: Text, words: str) -> None:
    text.set(text=words, **LITERAL)


def name_of(values: object) -> str | None:
    """The name that a Series carries."""
    name = getattr(values, "name", None)
    return None if name is None else str(name)
