"""Write tables as Parquet, through PyArrow."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd


def write(path: Path, tables: Iterator[pd.DataFrame]) -> int:
    """Gives the count of rows. Where a later file needs a wider type, all rows get it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    count, writer = 0, None
    try:
        for frame in tables:
            table = pa.table({name: _array(frame[name]) for name in frame.columns})
            if writer is None:
                writer = _writer(path, table.schema)
            fields = zip(writer.schema, table.columns, strict=True)
            schema = pa.schema([field.with_type(_wider(field.type, c)) for field, c in fields])
            if schema != writer.schema:
                writer.close()
                with tempfile.TemporaryFile(dir=path.parent) as earlier:
                    with path.open("rb") as file:
                        shutil.copyfileobj(file, earlier)
                    writer = _writer(path, schema)
                    for batch in pq.ParquetFile(earlier).iter_batches():
                        writer.write_table(_as(pa.table(batch), schema))
            writer.write_table(_as(table, schema))
            count += len(table)
    finally:
        if writer is not None:
            writer.close()
    return count


def _writer(path: Path, schema: Any) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Measurements hardly repeat, and looking for repeats would take most of the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating)


def _array(column: "pd.Series[Any]") -> Any:
    import pyarrow as pa

    try:
        return pa.array(column)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # Numbers among words.
        return pa.array(column.astype("string"))


def _wider(known: Any, column: Any) -> Any:
    """A type that holds both the earlier rows and this column, or else text."""
    import pyarrow as pa

    if column.type == known or column.null_count == len(column):
        return known
    both = [pa.schema({"column": each}) for each in (known, column.type)]
    try:
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.string()


def _as(table: Any, schema: Any) -> Any:
    import pyarrow as pa

    columns = [
        pa.nulls(len(column), kind) if column.null_count == len(column) else column.cast(kind)
        for column, kind in zip(table.columns, schema.types, strict=True)
    ]
    return pa.table(columns, schema=schema)
