"""From what a format's reader finds to a piece of a Dataset, with `categorical` and `log`."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import Columns, listed
from flashsom.readers.converted import ConvertedRows, converted
from flashsom.readers.formats import arrays
from flashsom.readers.options import Column, Options
from flashsom.readers.tables import conversion
from flashsom.readers.tables.numerals import MISSING
from flashsom.readers.tables.table import Table
from flashsom.readers.values import logged, refuse_codes

T = TypeVar("T")

_CELLS_SEEN = 1 << 20
_ROWS_SEEN = 10_000


def to_piece(found: Table | arrays.FileArray, options: Options, may_hold_codes: bool) -> Dataset:
    """Category columns are named among the features, but are annotations until all are seen."""
    if options.categorical and not isinstance(found, Table):
        found = _as_table(found)
    if not (options.categorical or options.log):
        return _numbers(found, options, may_hold_codes)
    columns = _columns_of(found)
    levels, units = _by_position(columns, options.categorical), _by_position(columns, options.log)
    if both := levels.keys() & {*columns.find(options.exclude), *units}:
        name = columns.label(both.pop())
        raise ValueError(f"column {name!r} is a category, so it cannot be excluded or logged.")
    categories = {columns.label(j): own and list(own) for j, own in levels.items()}
    verbatim = options.verbatim
    if verbatim is not True:
        spelled = [name for name, own in categories.items() if MISSING.intersection(own or ())]
        verbatim = (*(verbatim or ()), *spelled)
    exclude = (*options.exclude, *(column for column, _ in options.categorical))
    piece = _numbers(found, replace(options, exclude=exclude, verbatim=verbatim), may_hold_codes)
    numeric = columns.find(piece.options.get("columns", range(piece.X.shape[1])))
    taken = {*numeric, *levels}
    order = sorted(taken) if options.columns is None else [*columns.find(options.columns), *levels]
    order = [j for j in dict.fromkeys(order) if j in taken]
    kept: dict[str, Any] = {"columns": columns.kept_names(order) or order}
    if categories:
        kept["categorical"] = categories
    if units:
        if others := [columns.label(j) for j in units if j not in numeric]:
            raise ValueError(Message(Option("log"), f" names {others[0]!r}, which is no feature."))
        kept["log"] = {columns.label(j): unit for j, unit in units.items()}
        places = {j: place for place, j in enumerate(numeric)}
        logs = {places[j]: unit for j, unit in units.items()}
        if options.map_features is None:
            _point_out_small_values(piece.X, dict(zip(kept["log"], logs.items(), strict=True)))
        piece.X = converted(piece.X, partial(_with_logs, logs))
    return replace(
        piece,
        feature_names=[columns.label(j) for j in order],
        options=piece.options | kept,
        set_aside={name: why for name, why in piece.set_aside.items() if name not in categories},
    )


def _numbers(found: Table | arrays.FileArray, options: Options, may_hold_codes: bool) -> Dataset:
    if isinstance(found, Table):
        piece = conversion.to_dataset(found, options)
    else:
        piece = arrays.to_dataset(found, options)
    X = piece.X
    dense = isinstance(X, np.ndarray) or (isinstance(X, ConvertedRows) and not X.is_sparse)
    if may_hold_codes and dense and X.shape[1] and X.dtype.itemsize > 1:
        # Of an array on disk, only the start is looked at.
        rows = len(X) if type(X) is np.ndarray else max(1, _CELLS_SEEN // X.shape[1])
        refuse_codes(X[:rows], piece.column_label, options)
    return piece


def _as_table(found: arrays.FileArray) -> Table:
    if not isinstance(found.values, np.ndarray) or found.values.ndim > 2 or len(found.annotations):
        raise ValueError(Message(Option("categorical"), " takes the columns of a table."))
    frame = pd.DataFrame(found.values)
    return Table(frame, found.names, lambda row: f"row {row + 1}", declared=True, typed=True)


def _columns_of(found: Table | arrays.FileArray) -> Columns:
    if isinstance(found, Table):
        return Columns(found.frame.shape[1], found.names, found.aliases, found.role_names)
    return Columns(math.prod(found.values.shape[1:]), found.names)


def _by_position(columns: Columns, pairs: Sequence[tuple[Column, T]]) -> dict[int, T]:
    return {j: value for column, value in pairs for j in columns.find([column])}


def _with_logs(units: dict[int, float], X: Any) -> Any:
    X = X.astype(np.result_type(X.dtype, np.float32))
    if isinstance(X, np.ndarray):
        for j, unit in units.items():
            X[:, j] = logged(X[:, j], unit)
        return X
    by_column = np.zeros(X.shape[1])
    by_column[list(units)] = list(units.values())
    cells = by_column[X.indices] > 0
    X.data[cells] = logged(X.data[cells], by_column[X.indices[cells]])
    return X


class _Units(dict[str, float]):
    def __str__(self) -> str:
        """As a command line spells the first."""
        return next(f"{name}={unit:g}" for name, unit in self.items())


def _point_out_small_values(X: Any, logs: dict[str, tuple[int, float]]) -> None:
    """Far below its unit, log(1 + x / unit) is a straight line."""
    rows = X[: min(_ROWS_SEEN, max(1, _CELLS_SEEN // X.shape[1]))]
    small = {}
    for name, (j, unit) in logs.items():
        sizes = abs(rows[:, [j]].data if hasattr(rows, "tocsr") else rows[:, j])
        if len(sizes := sizes[sizes > 0]) and np.median(sizes) < unit / 2:
            small[name] = float(f"1e{math.floor(math.log10(np.quantile(sizes, 0.05)))}")
    if small:
        warnings.warn(
            Message(
                f"Most values of {listed(small, 5)} are so small that log(1 + x) hardly changes "
                "them. Name the size below which differences do not matter, as in ",
                Option("log", _Units(small)),
                ".",
            ),
            stacklevel=2,
        )
