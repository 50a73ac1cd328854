"""Sparse rows in svmlight's format, through scikit-learn."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom._core import MAX_FEATURES
from flashsom.readers.failures import reading
from flashsom.readers.formats.arrays import FileArray
from flashsom.readers.formats.records import numbered_lines
from flashsom.readers.limits import declared
from flashsom.readers.options import Options
from flashsom.readers.tables import numerals

_PAIRS = re.compile(r"([^\s:]+\s+)?(qid:\d+\s+)?(\d+:[-+.\deE]+(\s+|$))+(#.*)?")
_TIMES = re.compile(r"([^\s:]+\s+)?(\d\d?:\d\d(\s+|$))+")


def is_svmlight(path: Path, options: Options) -> bool:
    """Whether the first lines are `index:value` pairs, and not times of day such as 12:30."""
    head = [line for _, line in islice(numbered_lines(path, options, []), 5)]
    head = [line for line in head if not numerals.is_number(line)]  # A row of zeros has no pairs.
    return all(map(_PAIRS.fullmatch, head)) and not all(map(_TIMES.fullmatch, head))


def settle_indices(paths: list[Path], options: Options) -> Options:
    """Fix the first index and the width for all the files, since each alone may show neither."""
    if options.zero_based is not None and options.n_features is not None:
        return options
    least, most = 1, 0
    for path in paths:
        with reading(path):
            for index in _end_indices(path, options):
                least, most = min(least, index), max(most, index)
    zero_based = least == 0 if options.zero_based is None else options.zero_based
    width = options.n_features or most + zero_based
    return replace(options, zero_based=zero_based, n_features=width)


def _end_indices(path: Path, options: Options) -> Iterator[int]:
    """Indices rise along a line, after a label and a query id at most."""
    for _, line in numbered_lines(path, options, []):
        pairs = line.partition("#")[0]
        for cell in pairs.split(maxsplit=3)[:3] + pairs.rsplit(maxsplit=1)[-1:]:
            index, colon, _ = cell.partition(":")
            if colon and index.isascii() and index.isdigit() and len(index) < 20:
                yield int(index)


def read_svmlight(path: Path, options: Options) -> Iterator[FileArray]:
    numbers, labels, lines = [], [], []
    for number, line in numbered_lines(path, options, []):
        first, *rest = line.split(maxsplit=1)
        numbers.append(number)
        labels.append(None if ":" in first else first)
        # scikit-learn wants a numeric label on every line; somoclu's files have none.
        lines.append(f"0 {line if ':' in first else ''.join(rest)}\n".encode())
    if not lines:
        raise ValueError("it is empty.")
    try:
        X = _load(lines, options)
    except (ValueError, OverflowError):
        for number, one in zip(numbers, lines, strict=True):
            try:
                _load([one], options)
            except (ValueError, OverflowError) as error:
                raise ValueError(
                    f"line {number} is not rising index:value pairs: {error}"
                ) from None
        raise
    width = declared(str(options.n_features), "features", MAX_FEATURES)
    if X.nnz and X.shape[1] > width:
        warnings.warn(f"{path.name}: features past the first {width:,} are left out.", stacklevel=2)
    X.resize(X.shape[0], width)
    column: Any = pd.Series(labels)
    with suppress(ValueError):
        column = pd.to_numeric(column)
    yield FileArray(X, annotations={"label": column} if any(labels) else {})


def _load(lines: list[bytes], options: Options) -> Any:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=options.zero_based)[0]
