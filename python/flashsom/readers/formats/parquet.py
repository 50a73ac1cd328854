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
        roles = {j: "the index" for j, name in enumerate(stored) if name in index}
        start = 0
        for frame in _frames(file, max(1, CELLS_PER_CHUNK // len(names))):
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield Table(frame, names, lambda row: f"row {row + 1}", roles, typed=True)
        if start != rows:
            raise ValueError(f"it declares {rows:,} rows, but holds {start:,}.")


def _frames(file: Any, rows: int) -> Iterator[pd.DataFrame]:
    import pyarrow as pa

    with parsing():
        for batch in file.iter_batches(rows, use_threads=False):
            columns = [
                column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
                for column in batch.columns
            ]
            yield pa.table(columns, names=[str(j) for j in range(len(columns))]).to_pandas()
