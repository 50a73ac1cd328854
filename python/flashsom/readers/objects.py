"""Labelled data that is in Python already: DataFrames, AnnData and xarray's arrays."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from flashsom.readers.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from flashsom.readers.tables.table import Table


def is_frame(X: object, library: str) -> bool:
    return _is(X, library, "DataFrame")


def is_table(X: object) -> bool:
    return is_frame(X, "pandas") or is_frame(X, "polars") or _is(X, "pyarrow", "Table")


def is_anndata(X: object) -> bool:
    return _is(X, "anndata", "AnnData")


def is_field(X: object) -> bool:
    return _is(X, "xarray", "DataArray") or _is(X, "xarray", "Dataset")


def is_labelled(X: object) -> bool:
    return is_table(X) or is_anndata(X) or is_field(X)


def column_names(frame: Any) -> list[str]:
    return [*map(str, frame.column_names if _is(frame, "pyarrow", "Table") else frame.columns)]


def category_columns(frame: Any) -> list[int]:
    """The positions of those whose type says that they are categories."""
    types = frame.schema.types if _is(frame, "pyarrow", "Table") else list(frame.dtypes)
    names = ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")
    return [j for j, dtype in enumerate(types) if type(dtype).__name__ in names]


def from_frame(frame: Any, options: Options) -> tuple[Table, Options]:
    """The table, and the options with its `category` columns, unless a map has settled them."""
    from flashsom.readers.columns import Columns
    from flashsom.readers.tables.table import Table

    if 0 in frame.shape:
        raise ValueError(f"it holds no rows of numbers: its shape is {frame.shape}.")
    names = column_names(frame)
    if options.map_features is None:
        columns = Columns(len(names), names)
        free = set(columns.choose(list(range(len(names))), options))
        free -= set(columns.find(column for column, _ in (*options.categorical, *options.log)))
        typed = [(j, None) for j in category_columns(frame) if j in free]
        options = replace(options, categorical=(*options.categorical, *typed))
    cells = as_pandas(frame)
    return Table(cells, names, lambda row: f"row {row}", typed=True), options


def as_pandas(frame: Any) -> pd.DataFrame:
    import pandas as pd

    if not is_frame(frame, "polars"):
        frame = frame if is_frame(frame, "pandas") else frame.to_pandas()
        cells: pd.DataFrame = frame.copy(deep=False)
        cells.index = pd.RangeIndex(len(cells))
        return cells
    import polars as pl

    # polars' own conversion needs PyArrow.
    columns, categories = {}, category_columns(frame)
    for j, column in enumerate(frame):
        if j in categories:
            if column.dtype != pl.Enum:
                column = column.cast(pl.String)
                column = column.cast(pl.Enum(column.drop_nulls().unique().sort()))
            codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
            columns[j] = pd.Categorical.from_codes(codes, column.dtype.categories.to_list())
        else:
            columns[j] = (column.cast(float) if column.dtype.is_decimal() else column).to_numpy()
    return pd.DataFrame(columns, copy=False)


def _is(X: object, library: str, name: str) -> bool:
    """A library that was never imported has made no objects."""
    return isinstance(X, getattr(sys.modules.get(library), name, ()))
