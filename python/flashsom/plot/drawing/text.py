"""Names and numbers as a picture writes them."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.text import Text
from numpy.typing import ArrayLike

# Users' names and labels may hold $, _ or \, which must not reach a formula parser.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
FONT_SIZE = 9
LETTER_WIDTH = 0.64  # of the font size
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


def format_value(value: float, spread: float) -> str:
    """A number with three digits, or with more where others differ from it by only `spread`."""
    if not 1e-4 <= max(abs(value), spread) < 1e9:
        return f"{value:z.3g}"
    size = min(10 * spread or np.inf, max(abs(value), spread / 10))
    decimals = int(np.clip(2 - np.floor(np.log10(size)), 0, 8))
    digits = f"{value:z{',' if abs(value) >= 10_000 else ''}.{decimals}f}"
    return digits.rstrip("0").removesuffix(".") if decimals else digits


def format_share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def wrapped(words: str, inches: float) -> str:
    """In lines of about that width."""
    return textwrap.fill(words, max(8, int(inches / text_inches("x"))))


def text_inches(words: Iterable[str], size: float = FONT_SIZE) -> float:
    """About how wide the longest is."""
    return LETTER_WIDTH * size / 72 * max(map(len, words), default=0)
