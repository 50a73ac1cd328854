"""Parquet files, through PyArrow, a run of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table

CELLS_PER_CHUNK = 1 << 21


def read_parquet(path: Path, options: Options) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(
        path, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
    ) as file:
        schema = file.schema_arrow
        if not file.metadata.num_rows or not len(schema):
            raise ValueError("it has no rows.")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = ["index" if name == "__index_level_0__" else name for name in schema.names]
        roles = {j: "the index" for j, name in enumerate(schema.names) if name in index}
        start = 0
        for batch in file.iter_batches(max(1, CELLS_PER_CHUNK // len(names)), use_threads=False):
            columns = [
                column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
                for column in batch.columns
            ]
            frame = pa.table(columns, names=[str(j) for j in range(len(names))]).to_pandas()
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield Table(frame, names, lambda row: f"row {row + 1}", roles, typed=True)
