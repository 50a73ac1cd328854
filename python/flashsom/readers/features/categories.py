"""Category columns as indicator features: one for each level, 1 in its rows and 0 in the others.

A row whose category is missing, or is not among the levels, has NaN in all of them.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import listed, loose_name
from flashsom.readers.converted import ConvertedRows
from flashsom.readers.options import Level, Options, as_level
from flashsom.readers.stacked import HELD_BYTES
from flashsom.readers.values import indicator_names

# Each level is a feature, and a column with more is nearly always an id or a measurement.
MOST_LEVELS = 1000

_NUMBER = re.compile(r"([-+]?[0-9]{1,40})(?:[.,]0*)?|[-+]?[0-9]*\.[0-9]+")
_TRUTH = {"true": 1, "false": 0}


def level_key(level: Level) -> Level:
    """What spellings of one level share: 1, 1.0 and "01" are one, as are True and "TRUE"."""
    if not isinstance(level, str):
        return level
    text = unicodedata.normalize("NFC", level.strip())
    if number := _NUMBER.fullmatch(text):
        return int(number[1]) if number[1] else float(text)
    return _TRUTH.get(text.lower(), text)


def with_indicators(read: Callable[[], Iterator[Dataset]], options: Options) -> Iterator[Dataset]:
    """The pieces that `read` gives, whose category columns are still annotations, completed.

    Where levels are not given, all pieces are looked at first. Large data is read twice for that.
    """
    pieces = read()
    first = next(pieces)
    given = first.options.get("categorical", {})
    found: dict[str, dict[Level, Level]] = {name: {} for name in given if given[name] is None}
    if not found:
        complete = partial(_completed, given, options) if given else lambda piece: piece
        yield complete(first)
        del first
        yield from map(complete, pieces)
        return
    held: list[Dataset] = []
    size, ordered = 0, set(first.annotations.select_dtypes("category"))
    for piece in chain([first], pieces):
        for name, levels in found.items():
            _gather(name, piece.annotations[name], levels, options)
        size += 8 * len(piece) * (piece.X.shape[1] + piece.annotations.shape[1])
        held = [*held, piece] if piece is first or size <= HELD_BYTES else []
    settled = given | {name: _in_order(name, found[name], name in ordered) for name in found}
    yield from map(partial(_completed, settled, options), held or _quietly(read()))


def indicators(codes: NDArray[Any], count: int, dtype: Any) -> NDArray[Any]:
    """`(n, count)`, with a row of NaN for the code -1."""
    block = (codes[:, None] == np.arange(count)).astype(dtype)
    block[codes < 0] = np.nan
    return np.asarray(block)


def point_out_unknown(
    name: str, lost: dict[Level, int], known: int, levels: list[Level], trains: bool
) -> None:
    """A few new levels are usual in later rows. If most are new, they are spelled another way."""
    if lost and (trains or sum(lost.values()) > max(1, known)):
        warnings.warn(
            f"Column {name!r} has categories that are taken as missing: {listed(lost, 5)}. The "
            f"known ones are {listed(levels, 10)}.",
            stacklevel=2,
        )


def _quietly(pieces: Iterator[Dataset]) -> Iterator[Dataset]:
    """The first reading gave the warnings."""
    while True:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            piece = next(pieces, None)
        if piece is None:
            return
        yield piece


def _factorized(column: "pd.Series[Any]") -> tuple[NDArray[np.intp], list[Level]]:
    try:
        codes, cells = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    except TypeError:
        raise ValueError(
            f"Column {column.name!r} holds lists or records, not categories."
        ) from None
    return codes, [cell if type(cell) is str else as_level(cell) for cell in cells.tolist()]


def places_among(cells: list[Level], levels: list[Level]) -> NDArray[np.int32]:
    """Each cell's level or -1, and a last -1. `GOLD` is `gold` if no other level is as like it."""
    exact = {level_key(level): place for place, level in enumerate(levels)}
    alike = {word: own[0] for word, own in _by_word(levels).items() if len(own) == 1}
    places = [exact.get(level_key(cell), alike.get(_word(cell), -1)) for cell in cells]
    return np.array([*places, -1], np.int32)


def _word(level: Level) -> str:
    """Short codes, such as Aa and AA, differ by their case alone."""
    return loose_name(text) if len(text := str(level).strip()) > 2 else text


def _by_word(levels: list[Level]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, level in enumerate(levels):
        places.setdefault(_word(level), []).append(place)
    return places


def blank_keys(missing: Iterable[Level]) -> set[Level]:
    """The keys of the cells that stand for no value."""
    return {"", *map(level_key, missing)}


def _gather(
    name: str, column: "pd.Series[Any]", levels: dict[Level, Level], options: Options
) -> None:
    cells, blank = _factorized(column)[1], blank_keys(options.missing)
    for cell in cells[: 2 * MOST_LEVELS]:
        if (key := level_key(cell)) not in blank:
            levels.setdefault(key, cell.strip() if isinstance(cell, str) else cell)
    if len(levels) > MOST_LEVELS or len(cells) > 2 * MOST_LEVELS:
        raise ValueError(
            Message(
                f"Column {name!r} has {max(len(levels), len(cells)):,} different values or more, "
                f"and a category column may have {MOST_LEVELS:,}. If it is an id, leave it out of "
                "the features and of ",
                Option("categorical"),
                ". Otherwise group its values first.",
            )
        )


def _in_order(name: str, levels: dict[Level, Level], keep_order: bool) -> list[Level]:
    if not levels:
        raise ValueError(f"The category column {name!r} has no values.")
    keys = levels if keep_order else sorted(levels, key=lambda key: (isinstance(key, str), key))
    found = [levels[key] for key in keys]
    if twins := next((own for own in _by_word(found).values() if len(own) > 1), None):
        warnings.warn(
            f"Column {name!r} has the categories {listed(repr(found[i]) for i in twins)}, which "
            "are kept apart. If they are one, spell them alike.",
            stacklevel=2,
        )
    return found


def _completed(categories: dict[str, list[Level]], options: Options, piece: Dataset) -> Dataset:
    """`piece.feature_names` has a name for each column, and `piece.X` only those of numbers."""
    numbers, columns, codes = piece.X, piece.feature_names or [], {}
    blank = blank_keys(options.missing)
    for name, levels in categories.items():
        if len(set(map(level_key, levels))) < len(levels):
            raise ValueError(Message(Option("categorical"), f" names a level of {name!r} twice."))
        own, cells = _factorized(piece.annotations[name])
        places, counts = places_among(cells, levels), np.bincount(own + 1)[1:]
        codes[name] = places[own]
        unknown = {cells[i]: counts[i] for i in np.flatnonzero(places[: len(counts)] < 0)}
        lost = {cell: n for cell, n in unknown.items() if level_key(cell) not in blank}
        point_out_unknown(name, lost, int((codes[name] >= 0).sum()), levels, options._trains)
    groups = [indicator_names(n, categories[n]) if n in categories else [n] for n in columns]
    names = [name for group in groups for name in group]
    if (twice := pd.Index(names).duplicated()).any():
        raise ValueError(f"Two features would be called {names[twice.argmax()]!r}. Rename one.")
    starts = dict(zip(columns, np.cumsum([0, *map(len, groups)]), strict=False))
    numeric = [starts[name] for name in columns if name not in categories]

    def convert(rows: slice) -> NDArray[Any]:
        part = numbers[rows]
        X = np.empty((len(part), len(names)), part.dtype)
        X[:, numeric] = part
        for name, levels in categories.items():
            own = slice(starts[name], starts[name] + len(levels))
            X[:, own] = indicators(codes[name][rows], len(levels), X.dtype)
        return X

    return replace(
        piece,
        X=ConvertedRows(len(piece), convert, in_memory=True),
        feature_names=names,
        options=piece.options | {"categorical": categories},
    )
