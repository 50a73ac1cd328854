"""Parquet files, through PyArrow, a run of rows at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table
from flashsom.storage.damage import parsing

CELLS_PER_CHUNK = 1 << 21


def read_parquet(path: Path, options: Options) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with parsing():
        file = pq.ParquetFile(
            path, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
        )
    with file:
        with parsing():
            schema, rows = file.schema_arrow, file.metadata.num_rows
            stored, index = schema.names, (schema.pandas_metadata or {}).get("index_columns", [])
        if not rows or not stored:
            raise ValueError("it has no rows.")
        names = ["index" if name == "__index_level_0__" else name for name in stored]
        start, lengths = 0, None
        for batch in _batches(file):
            lengths = lengths or [_vector_length(column) for column in batch.columns]
            frame = _frame(batch, names, lengths)
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            labels = [str(name) for name in frame.columns]
            indexed = {name for name, was in zip(names, stored, strict=True) if was in index}
            roles = {j: "the index" for j, name in enumerate(labels) if name in indexed}
            yield Table(frame, labels, lambda row: f"row {row + 1}", roles, typed=True)
        if start != rows:
            raise ValueError(f"it declares {rows:,} rows, but holds {start:,}.")


def _batches(file: Any) -> Iterator[Any]:
    with parsing():
        group = file.metadata.row_group(0)
        values = sum(group.column(j).num_values for j in range(group.num_columns))
        width = max(1, group.num_columns, values // max(1, group.num_rows))
        yield from file.iter_batches(max(1, CELLS_PER_CHUNK // width), use_threads=False)


def _vector_length(column: Any) -> int:
    """The length that a column's lists of numbers share, as embeddings do, or else 0."""
    import pyarrow as pa

    if not isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return 0
    item, lengths = column.type.value_type, column.value_lengths().drop_null().unique()
    numeric = pa.types.is_floating(item) or pa.types.is_integer(item)
    return int(lengths[0].as_py()) if numeric and len(lengths) == 1 else 0


def _frame(batch: Any, names: list[str], lengths: list[int]) -> pd.DataFrame:
    """A column of vectors becomes the columns `name[0]`, `name[1]`, and so on."""
    import pyarrow as pa
    import pyarrow.compute as pc

    columns, labels = [], []
    for column, name, length in zip(batch.columns, names, lengths, strict=True):
        if not length:
            columns.append(
                column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
            )
            labels.append(name)
            continue
        if column.null_count < len(column) and _vector_length(column) != length:
            raise ValueError(f"the lists in column {name!r} do not all have {length} numbers.")
        columns += [pc.list_element(column, j) for j in range(length)]
        labels += [f"{name}[{j}]" for j in range(length)]
    with parsing():
        frame: pd.DataFrame = pa.table(columns, [*map(str, range(len(columns)))]).to_pandas()
    return frame.set_axis(labels, axis=1)
