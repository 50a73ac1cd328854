"""Columns that would spoil a map, each with the flag that mends it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.values import logged, transform_name
from flashsom.sources.files import LARGEST_ARCSINH

FEW_VALUES = 12
_FEWEST_ROWS = 2 * FEW_VALUES + 1
# The skewness of an exponential distribution.
_SKEWED = 2
# More names than this make a flag that nobody types.
_MOST_NAMED = 30


def hints(
    data: Dataset,
    numeric: list[int],
    few: dict[int, set[float]],
    sample: NDArray[np.float64],
    chose_columns: bool,
) -> Iterator[Message]:
    """`numeric` are the features that are no category, and `few` the values of those with few."""
    name = data.column_label
    constant = [name(j) for j in numeric if len(few.get(j, ())) == 1]
    if 0 < len(constant) < data.X.shape[1]:
        yield Message(
            f"Constant: {listed(constant, 8)}. Such a column separates no rows, and has no spread "
            "to judge later values by. Leave it out with ",
            Option("exclude", constant if len(constant) <= _MOST_NAMED else ...),
            ".",
        )
    raw = [j for j in numeric if not transform_name(data.options, name(j))]
    if data.compensated is not None:
        yield from _markers(sample[:, raw], len(numeric), chose_columns)
        return
    if len(data) < _FEWEST_ROWS:
        return
    units = {j: unit for j in raw if (unit := _log_unit(sample[:, j]))}
    if units:
        yield _skewed({name(j): unit for j, unit in units.items()})
    whole = [j for j in raw if j in few and all(value.is_integer() for value in few[j])]
    coded = [j for j in whole if len(few[j]) > 1 and j not in units]
    if coded and len(whole) < len(numeric):
        columns = listed((f"{name(j)} ({len(few[j])})" for j in coded), 8)
        yield Message(
            f"Whole numbers with few values: {columns}. Counts and scores are fine as they are. "
            "Leave out a year or a class with ",
            Option("exclude", name(coded[0])),
            ", or take codes as categories with ",
            Option("categorical", name(coded[0])),
            ".",
        )


def _markers(raw: NDArray[np.float64], channels: int, chose_columns: bool) -> Iterator[Message]:
    """Scatter stays large in a file that was saved transformed, but most channels do not."""
    if 2 * np.count_nonzero((abs(raw) > LARGEST_ARCSINH).any(axis=0)) > channels:
        choice = (", and ", Option("columns"), " to choose them without scatter and other channels")
        yield Message(
            "These channels look untransformed. Markers usually want ",
            Option("cofactor", 150),
            " (flow cytometry) or ",
            Option("cofactor", 5),
            " (mass cytometry)",
            *(() if chose_columns else choice),
            ".",
        )


def _skewed(units: dict[str, float]) -> Message:
    problem = f"Skewed: {listed(units, 8)}. A few large values will shape the map. "
    if len(units) > _MOST_NAMED:
        typical = f"{np.quantile([*units.values()], 0.5, method='lower'):g}"
        return Message(problem, "Even out all columns with ", Option("cofactor", typical), ".")
    words = [name if unit == 1 else f"{name}={unit:g}" for name, unit in units.items()]
    return Message(problem, "Take logarithms with ", Option("log", words), ".")


def _log_unit(column: NDArray[np.float64]) -> float | None:
    """The unit with which `log` takes away most of a column's skew, if it has much."""
    values = column[np.isfinite(column)]
    if len(values) < _FEWEST_ROWS or (skew := _skewness(values)) <= _SKEWED:
        return None
    small = np.quantile(abs(values[values != 0]), 0.1)
    unit = min(1.0, 10.0 ** round(np.log10(small)))
    return unit if _skewness(logged(values, unit)) < skew / 2 else None


def _skewness(values: NDArray[np.float64]) -> float:
    if values.min() == values.max():
        return 0
    scaled = values / abs(values).max()
    centred = scaled - scaled.mean()
    squares = centred * centred
    return abs(float(np.mean(squares * centred) / np.mean(squares) ** 1.5))
