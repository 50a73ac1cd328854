"""Turn a table's cells into a matrix of features and a frame of annotations."""

import unicodedata
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from flashsom.dataset import Dataset
from flashsom.messages import Message, Option, advice
from flashsom.readers.columns import Columns
from flashsom.readers.options import Options
from flashsom.readers.tables import numerals
from flashsom.readers.tables.footer import without_footer
from flashsom.readers.tables.roles import MIXED, find_roles
from flashsom.readers.tables.table import Table
from flashsom.readers.values import prepared
from flashsom.system.devices import thread_count

UNCHOSEN = "not among the columns"
_CELLS_AT_ONCE = 1 << 17


def to_dataset(table: Table, options: Options) -> Dataset:
    width = table.frame.shape[1]
    frame = without_footer(table).copy(deep=False)
    frame.columns = pd.RangeIndex(width)
    columns = Columns(width, table.names, table.aliases, table.role_names)
    void, reasons = find_roles(frame, table, options)
    chosen = columns.choose(sorted(set(range(width)) - void - reasons.keys()), options)
    taken, excluded = set(chosen) | void, set(columns.find(options.exclude))
    why = reasons | dict.fromkeys(excluded, "excluded")
    aside = {j: why.get(j, UNCHOSEN) for j in range(width) if j not in taken}
    for j, reason in aside.items():
        if reason == MIXED and options.columns is None:
            word = next(c for c in frame[j].dropna() if not numerals.is_number(str(c)))
            problem = f"Column {columns.label(j)!r} is set aside: it mixes numbers with text"
            ways = Option("missing"), Option("exclude")
            warnings.warn(advice(f"{problem} such as {str(word)[:40]!r}", *ways), stacklevel=2)
    X = _Cells(frame, columns, table, options, reasons).matrix(chosen)
    verbatim = [j for j in aside if options.is_verbatim(columns.label(j)) and not table.typed]
    notes = {j: frame[j] if j in verbatim else _annotation(frame[j]) for j in aside}
    if verbatim and table.written:
        # Text without a gap is still as it was written, and needs no second reading.
        changed = [j for j in verbatim if frame[j].hasnans or infer_dtype(frame[j]) != "string"]
        written = table.written(changed) if changed else frame
        notes |= {j: written.iloc[:, j] for j in changed}
    annotations = pd.DataFrame({columns.label(j): notes[j] for j in notes}, index=frame.index)
    every = chosen == list(range(width - len(void)))
    pinned = columns.kept_names(chosen) or ([] if every else chosen)
    return Dataset(
        X,
        columns.feature_names(chosen),
        annotations.reset_index(drop=True),
        options=options.kept(list(pinned) or None),
        set_aside={columns.label(j): reason for j, reason in aside.items()},
        key=next((columns.label(j) for j in aside.keys() - excluded if j == table.key), None),
        compensated=table.compensated,
    )


@dataclass(frozen=True)
class _Cells:
    """A table's cells on their way to numbers. `reasons` are those of `find_roles`."""

    frame: pd.DataFrame
    columns: Columns
    table: Table
    options: Options
    reasons: dict[int, str]

    def matrix(self, chosen: list[int]) -> NDArray[Any]:
        every = self.frame.dtypes.tolist()
        text = [j for j in chosen if every[j].kind not in "iufb"]
        decimal = self.options.decimal or self.table.decimal or self._decimal(text)
        arrays = [self._numbers(j, decimal) for j in chosen]
        single = {every[j] for j in chosen} == {np.dtype(np.float32)}
        X = np.empty((len(self.frame), len(chosen)), np.float32 if single else np.float64)
        step = max(1024, _CELLS_AT_ONCE // len(every))

        def fill(start: int) -> bool:
            """Columns become rows in runs that stay in the cache. Tells of an infinity."""
            rows = X[start : start + step]
            for k, array in enumerate(arrays):
                rows[:, k] = array[start : start + step]
            return bool(np.isinf(prepared(rows, self.options, copy=False)).any())

        with ThreadPoolExecutor(thread_count(None)) as pool:
            if sum(pool.map(fill, range(0, len(X), step))):
                k = int(np.isinf(X).any(axis=0).argmax())
                problem = advice("the value is infinite", Option("missing", "inf"))
                raise self._refusal(chosen[k], np.isinf(X[:, k]), problem)
        return X

    def _refusal(self, j: int, where: Any, problem: object) -> ValueError:
        place = self.table.place(self.frame.index[int(np.argmax(where))])
        return ValueError(Message(f"{place}, column {self.columns.label(j)!r}: ", problem))

    def _decimal(self, text: list[int]) -> str:
        """The mark that the columns of text prove together."""
        cells = (cell for j in text for cell in self.frame[j].unique() if isinstance(cell, str))
        try:
            return numerals.decimal_mark(cells, self.table.usual_decimal) or "."
        except numerals.AmbiguousNumberError as error:
            j = next(j for j in text if self.frame[j].eq(error.cell).any())
            raise self._refusal(j, self.frame[j].eq(error.cell), error) from None

    def _numbers(self, j: int, decimal: str) -> NDArray[Any]:
        """What pandas left as text is converted one distinct cell at a time."""
        column, label, missing = self.frame[j], self.columns.label(j), self.options.missing_words
        if column.dtype.kind in "iufb":
            return column.to_numpy(None if isinstance(column.dtype, np.dtype) else np.float64)
        if column.dtype.kind in "mMc":
            raise ValueError(f"column {label!r} holds {column.dtype} values, not real numbers.")
        codes, cells = pd.factorize(column.to_numpy(object))
        # The last entry serves the code -1 of an empty cell.
        values = np.full(len(cells) + 1, np.nan)
        for position, cell in enumerate(cells):
            if isinstance(cell, float | np.number) or (isinstance(cell, int) and abs(cell) < 1e308):
                values[position] = cell
            elif (value := numerals.parse(cell := str(cell).strip(), decimal)) is not None:
                values[position] = value
            elif cell not in missing and not numerals.is_missing(cell):
                way = Message(Option("missing", cell[:40]), " if it stands for no value")
                if numerals.is_number(cell):
                    way = Message(Option("decimal"), f" if the mark is not {decimal!r}")
                elif self.reasons.get(j) == "text":
                    way = Message(Option("categorical", label), " if its words are categories")
                problem = advice(f"{cell[:40]!r} is not a number", way, Option("exclude", label))
                raise self._refusal(j, codes == position, problem)
        return values[codes]


def _annotation(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Whole numbers stay whole beside gaps, and text that looks the same is the same."""
    if column.dtype == np.float64:
        values = column.dropna()
        if len(values) and (values.abs() < 2**53).all() and (values == values.round()).all():
            return column.astype("Int64")
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    try:
        words = [cell for cell in column.unique().tolist() if isinstance(cell, str)]
    except TypeError:  # Lists and records, from Parquet.
        return column
    # One look at all the text spares a million ids the loop below.
    text = "\0".join(words)
    padded = (f"{mark}\0" in text + "\0" or f"\0{mark}" in "\0" + text for mark in " \t\n")
    if text.isascii() and not any(padded):
        return column
    clean = ((cell, unicodedata.normalize("NFC", cell.strip())) for cell in words)
    tidy = {cell: new or None for cell, new in clean if new != cell}
    return column.map(lambda cell: tidy.get(cell, cell)) if tidy else column
