"""SOM_PAK's data and codebook files: the dimension, then numbers and labels."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom._core import MAX_FEATURES
from flashsom.readers.formats.delimited import read_delimited
from flashsom.readers.formats.records import (
    NAMES,
    Line,
    cells_of,
    numbered_lines,
    numbers_of,
    place_of,
    plain_frame,
    plain_matrix,
)
from flashsom.readers.limits import declared
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table

_FIRST_LINE = re.compile(r"[0-9]+(\s+(hexa|rect)(\s.*)?)?")
_QUALIFIERS = ("weight", "fixed")


@dataclass(frozen=True)
class Entries:
    header: list[str]
    names: list[str] | None
    values: NDArray[np.float64]
    labels: NDArray[Any]


def read_entries(path: Path, options: Options) -> Entries:
    comments: list[str] = []
    lines = numbered_lines(path, options, comments)
    header = next(lines, (0, ""))[1].split()
    if not header:
        raise ValueError("it is empty.")
    dimension = declared(header[0], "features", MAX_FEATURES)
    if (first := next(lines, None)) is None:
        raise ValueError("it has a header but no rows.")
    labelled = len(first[1].split()) > dimension
    frame = plain_frame(
        path, options, first[0], dimension + labelled, {dimension: object} if labelled else {}
    )
    labels: Any = None
    if frame is not None:
        labels = frame[dimension].replace("", None) if labelled else None
        values = frame.iloc[:, :dimension].to_numpy()
    elif (plain := plain_matrix(body := [first, *lines], dimension)) is not None:
        values = plain
    else:
        values, labels = _with_labels(body, dimension, options)
    named = (cells_of(line[3:], dimension) for line in comments if NAMES.match(line))
    names = next((cells for cells in named if len(cells) == dimension), None)
    return Entries(header, names, values, np.array([] if labels is None else labels, object))


def _with_labels(
    body: list[Line], dimension: int, options: Options
) -> tuple[NDArray[np.float64], list[str | None]]:
    values, labels = array("d"), []
    for number, line in body:
        cells = line.split()
        if len(cells) < dimension:
            raise ValueError(
                f"line {number} has {len(cells)} values, but the first line declares {dimension}."
            )
        values.extend(numbers_of(cells[:dimension], number, options))
        labels.append(" ".join(cells[dimension:]) or None)
    return np.frombuffer(values).reshape(-1, dimension), labels


def read_sompak(path: Path, options: Options) -> Iterator[Table]:
    """A file that does not begin with its dimension is a plain table."""
    head = [line for _, line in islice(numbered_lines(path, options, []), 20)]
    one_column = head[:1] != ["1"] and all(re.fullmatch(r"[-+.\deEdD]+", line) for line in head)
    if one_column or options.lines or not _FIRST_LINE.fullmatch(head[0]):
        yield from read_delimited(path, options)
        return
    entries = read_entries(path, options)
    frame, last = pd.DataFrame(entries.values, copy=False), entries.values.shape[1]
    notes = _notes(entries.labels) if any(entries.labels) else {}
    names = dict(enumerate(notes, last))
    for j, name in names.items():
        frame[j] = notes[name]
    roles = {j: "labels" if name == "label" else "a qualifier" for j, name in names.items()}
    yield Table(
        frame,
        entries.names and entries.names + list(notes),
        place_of(path, options, 1),
        roles,
        declared=True,
        role_names=names,
    )


def _notes(labels: NDArray[Any]) -> dict[str, "pd.Series[Any]"]:
    """The words after the numbers: labels, and SOM_PAK's qualifiers such as `weight=5`."""
    codes, distinct = pd.factorize(labels)
    rows = []
    for text in [*distinct, ""]:  # The last serves the code -1 of a row without words.
        pairs = [word.partition("=") for word in text.split()]
        found = {name: value for name, _, value in pairs if value and name in _QUALIFIERS}
        label = " ".join("".join(pair) for pair in pairs if pair[0] not in found)
        rows.append({"label": label or None} | found)
    notes = pd.DataFrame(rows).dropna(axis=1, how="all").iloc[codes].reset_index(drop=True)
    if "weight" in notes:
        notes["weight"] = pd.to_numeric(notes["weight"]).fillna(1)
    return {str(name): notes[name] for name in notes}
