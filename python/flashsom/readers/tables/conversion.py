"""Turn a table's cells into a matrix of features and a frame of annotations."""

import unicodedata
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import Columns
from flashsom.readers.options import Options
from flashsom.readers.tables import numerals
from flashsom.readers.tables.footer import without_footer
from flashsom.readers.tables.roles import MIXED, find_roles
from flashsom.readers.tables.table import Table
from flashsom.readers.values import prepared

UNCHOSEN = "not among the columns"


def to_dataset(table: Table, options: Options) -> Dataset:
    width = table.frame.shape[1]
    frame = without_footer(table).set_axis(range(width), axis=1)
    columns = Columns(width, table.names, table.aliases, table.role_names)
    void, reasons = find_roles(frame, table, options)
    chosen = columns.choose(
        [j for j in range(width) if j not in void and j not in reasons], options
    )
    taken, excluded = set(chosen) | void, set(columns.find(options.exclude))
    aside = {
        j: "excluded" if j in excluded else reasons.get(j, UNCHOSEN)
        for j in range(width)
        if j not in taken
    }
    for j, reason in aside.items():
        if reason == MIXED and options.columns is None:
            word = next(c for c in frame[j].dropna() if not numerals.is_number(str(c)))
            warnings.warn(
                Message(
                    f"Column {columns.label(j)!r} is set aside: it has numbers, but also text "
                    "such as "
                    f"{str(word)[:40]!r}. Mend it, or give ",
                    Option("missing"),
                    " or ",
                    Option("exclude"),
                    ".",
                ),
                stacklevel=2,
            )
    X = prepared(_features(frame, chosen, columns, table, options), options, copy=False)
    if (infinite := np.isinf(X)).any():
        col = int(infinite.any(axis=0).argmax())
        problem = Message(
            "the value is infinite. Give ", Option("missing", "inf"), " to leave such cells out."
        )
        raise _refusal(
            frame[chosen[col]], infinite[:, col], columns.label(chosen[col]), table, problem
        )
    verbatim = [j for j in aside if options.is_verbatim(columns.label(j)) and not table.typed]
    notes = {j: frame[j] if j in verbatim else _annotation(frame[j]) for j in aside}
    if verbatim and table.written:
        # Text without a gap is still as it was written, and needs no second reading.
        changed = [j for j in verbatim if frame[j].hasnans or infer_dtype(frame[j]) != "string"]
        written = table.written(changed) if changed else frame
        notes |= {j: written.iloc[:, j] for j in changed}
    annotations = pd.DataFrame(
        {columns.label(j): column for j, column in notes.items()}, index=frame.index
    ).reset_index(drop=True)
    pinned = columns.kept_names(chosen) or (
        chosen if chosen != list(range(width - len(void))) else None
    )
    return Dataset(
        X,
        columns.feature_names(chosen),
        annotations,
        options=options.kept(list(pinned) if pinned else None),
        set_aside={columns.label(j): reason for j, reason in aside.items()},
        key=next((columns.label(j) for j in aside.keys() - excluded if j == table.key), None),
        compensated=table.compensated,
    )


def _features(
    cells: pd.DataFrame, chosen: list[int], columns: Columns, table: Table, options: Options
) -> NDArray[Any]:
    every = cells.dtypes.tolist()
    dtypes = {j: every[j] for j in chosen}
    text = {j: cells[j] for j, dtype in dtypes.items() if dtype.kind not in "iufb"}
    dtype = np.float32 if set(dtypes.values()) == {np.dtype(np.float32)} else np.float64
    if not text and len(dtypes) > 256:
        return np.array(cells.iloc[:, chosen].to_numpy(dtype, na_value=np.nan), order="C")
    decimal = options.decimal or table.decimal or _decimal(text, columns, table)
    arrays = []
    for j in dtypes:
        if j in text:
            arrays.append(_numbers(text[j], columns.label(j), decimal, table, options))
        elif isinstance(dtypes[j], np.dtype):
            arrays.append(cells[j].to_numpy())
        else:
            arrays.append(cells[j].to_numpy(dtype, na_value=np.nan))
    # Columns become rows in runs that stay in the cache.
    X = np.empty((len(cells), len(chosen)), dtype)
    step = max(1024, (1 << 16) // max(1, len(arrays)))
    for start in range(0, len(X), step):
        for j, array in enumerate(arrays):
            X[start : start + step, j] = array[start : start + step]
    return X


def _decimal(text: dict[Any, "pd.Series[Any]"], columns: Columns, table: Table) -> str:
    """The mark that the columns of text prove together."""
    cells = (c for column in text.values() for c in column.unique() if isinstance(c, str))
    try:
        return numerals.decimal_mark(cells, table.usual_decimal) or "."
    except numerals.AmbiguousNumberError as error:
        j = next(j for j, column in text.items() if column.eq(error.cell).any())
        raise _refusal(text[j], text[j].eq(error.cell), columns.label(j), table, error) from None


def _refusal(
    column: "pd.Series[Any]", where: Any, label: str, table: Table, problem: object
) -> ValueError:
    place = table.place(column.index[int(np.argmax(where))])
    return ValueError(Message(f"{place}, column {label!r}: ", problem))


def _numbers(
    column: "pd.Series[Any]", label: str, decimal: str, table: Table, options: Options
) -> NDArray[np.float64]:
    """A column that pandas left as text, converted one distinct cell at a time."""
    if column.dtype.kind in "mMc":
        raise ValueError(f"column {label!r} holds {column.dtype} values, not real numbers.")
    codes, cells = pd.factorize(column.to_numpy(object))
    missing = options.missing_words
    # The last entry serves the code -1 of an empty cell.
    values = np.full(len(cells) + 1, np.nan)
    for position, cell in enumerate(cells):
        if isinstance(cell, float | np.number) or (isinstance(cell, int) and abs(cell) < 1e308):
            values[position] = cell
        elif (value := numerals.parse(cell := str(cell), decimal)) is not None:
            values[position] = value
        elif cell.strip() not in missing and not numerals.is_missing(cell):
            remedy = (
                Message("Give ", Option("decimal"), f" if the mark is not {decimal!r}")
                if numerals.is_number(cell)
                else Message(
                    "Give ", Option("missing", cell.strip()[:40]), " if it stands for no value"
                )
            )
            problem = Message(
                f"{cell[:40]!r} is not a number. ", remedy, ", or ", Option("exclude", label), "."
            )
            raise _refusal(column, codes == position, label, table, problem)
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
        distinct = column.unique().tolist()
    except TypeError:  # Lists and records, from Parquet.
        return column
    # One look at all the text spares a million ids the loop below.
    text = "\0".join(cell for cell in distinct if isinstance(cell, str))
    padded = (f"{mark}\0" in text + "\0" or f"\0{mark}" in "\0" + text for mark in " \t\n")
    if text.isascii() and not any(padded):
        return column
    tidy = {
        cell: clean or None
        for cell in distinct
        if isinstance(cell, str) and (clean := unicodedata.normalize("NFC", cell.strip())) != cell
    }
    return column.map(lambda cell: tidy.get(cell, cell)) if tidy else column
