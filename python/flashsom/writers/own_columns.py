"""An input's own columns, as it holds them: before any transform, and with `007` intact."""

import warnings
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from flashsom.readers.by_suffix import BY_SUFFIX, Format
from flashsom.readers.columns import Columns
from flashsom.readers.objects import as_pandas, is_frame
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table

# All cells as the input spells them, or only the annotations; numbers as numbers; or no cells.
Cells = Literal["text", "annotations as text", "typed", "none"]

_CELLS_AT_ONCE = 1 << 20
_TEXTS_AT_ONCE = 1 << 16
# A number would lose the first character of these, or their last digits.
_CODE = r"\s*(?:\+|0\d|-?\d{16,}\s*$)"
# So few numbers may be labels, among which 1.10 is not 1.1.
_MOST_LABELS = 20


class OwnColumns:
    """Frames that follow each other, taken in runs of any length."""

    def __init__(self, frames: Iterator[pd.DataFrame]) -> None:
        self._frames, self._left = frames, pd.DataFrame()

    def take(self, count: int) -> pd.DataFrame:
        runs = []
        while count:
            if not len(self._left):
                # The reading that gave the features has given the warnings.
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    self._left = next(self._frames)
            runs.append(self._left.iloc[:count])
            self._left, count = self._left.iloc[count:], count - len(runs[-1])
        return (runs[0] if len(runs) == 1 else pd.concat(runs)).reset_index(drop=True)


def of_file(
    path: Path, file_format: Format, options: Options, annotations: Collection[str], cells: Cells
) -> Iterator[pd.DataFrame]:
    """The file's columns, of which the map does not use the `annotations`."""
    if file_format is BY_SUFFIX[".parquet"]:
        yield from _of_parquet(path)
        return
    for found in file_format.load()(path, options):
        if isinstance(found, Table):
            yield from _of_table(found, options, annotations, cells)
        else:
            yield from of_matrix(found.values, found.names, found.annotations)


def of_matrix(values: Any, names: Any, annotations: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """The annotations, and then the columns of a dense matrix that may be on disk."""
    count, width = values.shape[0], values.shape[1] if len(values.shape) > 1 else 1
    names = [*annotations, *(names or [f"column {j + 1}" for j in range(width)])]
    notes = pd.DataFrame(annotations, pd.RangeIndex(count), copy=False)
    step = max(1, _CELLS_AT_ONCE // width)
    for start in range(0, count, step):
        rows, beside = np.asarray(values[start : start + step]), notes[start : start + step]
        rows = rows.astype(rows.dtype.newbyteorder("="), copy=False)
        numbers = pd.DataFrame(rows, beside.index, copy=False)
        yield _labelled(pd.concat([beside, numbers], axis=1), names)


def of_frame(frame: Any) -> pd.DataFrame:
    """A table in memory. A pandas index that is more than a count comes first."""
    if is_frame(frame, "polars"):
        return of_frame(frame.to_arrow() if find_spec("pyarrow") else as_pandas(frame))
    if not is_frame(frame, "pandas"):
        frame = frame.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    elif any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True)
    return _labelled(frame, list(map(str, frame.columns)))


def _labelled(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Under names that differ, as the readers give them."""
    columns, frame = Columns(len(names), names), frame.copy(deep=False)
    frame.columns = pd.Index([columns.label(j) for j in range(len(names))])
    return frame


def _of_parquet(path: Path) -> Iterator[pd.DataFrame]:
    """In Arrow's own types, which keep decimals, lists, and whole numbers beside gaps."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=1 << 18, pre_buffer=False) as file:
        names = ["index" if n == "__index_level_0__" else n for n in file.schema_arrow.names]
        for batch in file.iter_batches(max(1, _CELLS_AT_ONCE // len(names)), use_threads=False):
            yield of_frame(batch.rename_columns(names))


def _of_table(
    table: Table, options: Options, annotations: Collection[str], cells: Cells
) -> Iterator[pd.DataFrame]:
    width = table.frame.shape[1]
    frame = table.frame.copy(deep=False)
    frame.columns = pd.RangeIndex(width)
    label = Columns(width, table.names, table.aliases, table.role_names).label
    # A separator at the end of each line leaves a column with no name and no cells.
    named = table.names or [""] * width
    kept = [j for j in range(width) if named[j] or frame[j].count()]
    wanted = [j for j in kept if options.verbatim and (cells == "text" or label(j) in annotations)]
    # The text of all the numbers would take several times their memory, so it is read in runs.
    numbers = [j for j in wanted if cells != "typed" and frame[j].dtype.kind != "O"]
    in_runs = numbers if table.cells else []
    if table.written and (at_once := sorted({*wanted} - {*in_runs})):
        written = table.written(at_once).set_axis(frame.columns, axis=1).reindex(frame.index)
        for j in at_once:
            frame[j] = _typed(frame[j], written[j]) if cells == "typed" else written[j]
    for run in _spelled(table, frame, in_runs) if in_runs else [frame]:
        if table.decimal == "," and numbers:
            # Our numbers have a decimal point, and a table should have one mark.
            run[numbers] = run[numbers].apply(lambda text: text.str.replace(",", "."))
        yield _labelled(run if len(kept) == width else run[kept], [label(j) for j in kept])


def _spelled(table: Table, frame: pd.DataFrame, columns: list[int]) -> Iterator[pd.DataFrame]:
    """Runs of `frame` with these columns of numbers as the file spells them."""
    assert table.cells
    position, step = frame.index[0], max(1, _TEXTS_AT_ONCE // frame.shape[1])
    lines = islice(table.cells(), position, None)
    for start in range(0, len(frame), step):
        run = frame.iloc[start : start + step]
        span = pd.RangeIndex(position, position := run.index[-1] + 1)
        text = pd.DataFrame(list(islice(lines, len(span))), span, dtype=object)
        text = text.reindex(run.index, columns=columns).astype(object)
        yield pd.concat([run.drop(columns=columns), text], axis=1)[frame.columns]


def _typed(values: "pd.Series[Any]", written: "pd.Series[Any]") -> Any:
    """Numbers, unless their spelling says more than their values do."""
    if values.dtype.kind == "O":
        return written.astype("string")
    if values.dtype.kind not in "iuf":
        return values
    spellings = pd.Series(written[values.notna()].unique()).astype(str)
    if spellings.str.match(_CODE).any() or values.nunique() < len(spellings) <= _MOST_LABELS:
        return written.astype("string")
    return values.convert_dtypes() if values.hasnans else values
