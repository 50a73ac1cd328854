"""A copy of any kind of data, with its missing cells filled."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from flashsom.analysis.missing_cells import fill, fillable_cells
from flashsom.dataset import Dataset
from flashsom.fitted_map import FittedMap
from flashsom.readers import open_rows
from flashsom.readers.columns import Columns
from flashsom.readers.features.categories import blank_keys, indicators, level_key
from flashsom.readers.formats.annotated import chosen_matrix, matrix_names
from flashsom.readers.formats.fields import Field
from flashsom.readers.objects import (
    as_pandas,
    column_names,
    is_anndata,
    is_field,
    is_frame,
    is_table,
)
from flashsom.readers.options import Options, as_level
from flashsom.readers.user_columns import column_values, user_columns
from flashsom.readers.values import in_file_units
from flashsom.sources import FeatureSchema, Source, open_source
from flashsom.sources.matrices import stack


def impute(fitted: FittedMap, source: Source, X: Any) -> Any:
    """A filled copy of `X`, which `source` reads, and of the same kind."""
    if isinstance(X, Dataset):
        return _impute_dataset(fitted, source, X)
    if is_field(X) and source.schema.coordinates:
        return _impute_field(fitted, source.schema, X)
    if is_anndata(X):
        return _impute_anndata(fitted, source, X)
    if is_table(X) and source.schema.options:
        return _impute_columns(fitted, source, X)
    if hasattr(X, "map_partitions"):
        return X.map_partitions(_impute_partition, fitted, meta=X._meta, enforce_metadata=False)
    job, schema = partial(fill, fitted, source.schema.dtype), source.schema
    if sparse.issparse(X):
        return type(X)(stack(list(source.map(job))))
    filled = source.collect(job, (schema.features,), schema.dtype)
    if is_frame(X, "pandas"):
        result = X.copy()
        for column in np.flatnonzero(X.isna().any()):
            single = str(X.dtypes.iloc[column]).lower() == "float32"
            result.isetitem(column, filled[:, column].astype(np.float32 if single else np.float64))
        return result
    if is_frame(X, "polars"):
        import polars as pl

        gaps = X.select(pl.all().cast(pl.Float64).fill_nan(None).has_nulls()).row(0)
        return X.with_columns(pl.Series(X.columns[i], filled[:, i]) for i in np.flatnonzero(gaps))
    return filled.reshape(-1, *schema.image_shape) if schema.image_shape else filled


def _impute_dataset(fitted: FittedMap, source: Source, data: Dataset) -> Dataset:
    """The result has the map's features, and its category annotations are filled too."""
    schema, notes = source.schema, data.annotations.copy()
    filled = stack(list(source.map(partial(fill, fitted, schema.dtype))))
    for column in user_columns(schema):
        if column.levels:
            found = column_values(schema, column, filled)
            filled[:, column.features] = indicators(found.codes, len(column.levels), filled.dtype)
            if column.name in notes:
                notes[column.name] = _with_levels(notes[column.name], found, schema)
    return replace(
        data,
        X=type(data.X)(filled) if sparse.issparse(data.X) else filled,
        annotations=notes,
        feature_names=None if schema.names is None else list(schema.names),
        image_shape=schema.image_shape,
        options=schema.options,
        coordinates=schema.coordinates,
    )


def _impute_columns(fitted: FittedMap, source: Source, X: Any) -> Any:
    """A table in the user's columns. Only its gaps change, so a new category keeps its name."""
    schema, frame = source.schema, as_pandas(X)
    rows, features, cells = fillable_cells(fitted, source)
    places, changed = Columns(frame.shape[1], column_names(X)), {}
    for column in user_columns(schema):
        own = (features >= column.features.start) & (features < column.features.stop)
        if not own.any():
            continue
        (j,), width = places.find([column.name]), len(column.levels or [0])
        gappy, old = rows[own][::width], frame.iloc[:, j]
        alone = column._replace(features=slice(0, width))
        found = column_values(schema, alone, cells[own].reshape(-1, width))
        if column.levels:
            codes = np.full(len(frame), -1)
            codes[gappy] = found.codes
            changed[j] = _with_levels(
                old, pd.Categorical.from_codes(codes, found.categories), schema
            )
        else:
            old = old.mask(np.isin(np.arange(len(old)), gappy))
            single = str(old.dtype).lower() == "float32"
            changed[j] = pd.to_numeric(old).astype(np.float32 if single else np.float64)
            changed[j].iloc[gappy] = found.astype(changed[j].dtype)
    if is_frame(X, "polars"):
        import polars as pl

        return X.with_columns(_as_polars(pl, X[:, j], values) for j, values in changed.items())
    result = X.copy() if is_frame(X, "pandas") else frame.copy()
    for j, values in changed.items():
        result.isetitem(j, values.array)
    return result


def _as_polars(pl: Any, old: Any, values: "pd.Series[Any]") -> Any:
    if values.dtype.kind == "f":
        return pl.Series(old.name, values.to_numpy(), nan_to_null=True)
    new = pl.Series(old.name, values.astype(object).where(values.notna(), None).tolist())
    return new.cast(pl.Enum(list(values.cat.categories)) if old.dtype == pl.Enum else old.dtype)


def _with_levels(old: "pd.Series[Any]", found: Any, schema: FeatureSchema) -> "pd.Series[Any]":
    """`old` with its gaps filled, in its own spelling of each level."""
    distinct = old.dropna().unique().tolist()
    spelling = {level_key(as_level(cell)): cell for cell in distinct}
    blank = blank_keys(schema.options.get("missing", ()))
    gaps = old.isna() | old.isin([cell for cell in distinct if level_key(as_level(cell)) in blank])
    gaps = gaps.to_numpy() & (found.codes >= 0)
    levels = np.array([spelling.get(level_key(v), v) for v in found.categories.tolist()], object)
    cells = old.to_numpy(object, copy=True)
    cells[gaps] = levels[found.codes[gaps]]
    new = pd.Series(cells, old.index, name=old.name)
    if isinstance(old.dtype, pd.CategoricalDtype):
        added = [level for level in pd.unique(cells[gaps]) if level not in old.dtype.categories]
        return new.astype(old.cat.add_categories(added).dtype)
    try:
        return new.astype(old.dtype)
    except (TypeError, ValueError):  # A word among codes.
        return new


def _impute_anndata(fitted: FittedMap, source: Source, adata: Any) -> Any:
    kept, (rows, features, cells) = source.schema.options, fillable_cells(fitted, source)
    result = adata.to_memory(copy=True)
    layer, obsm = kept.get("layer"), kept.get("obsm")
    matrix = chosen_matrix(result, layer, obsm)
    names = matrix_names(matrix, result.var_names, obsm)
    wanted = kept["columns"]
    places = np.array(Columns(len(names), names).find(wanted))
    for j in np.unique(features):
        cells[features == j] = in_file_units(kept, wanted[j], cells[features == j])
    filled = matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix
    filled = filled.astype(np.result_type(filled.dtype, np.float32))
    filled[rows, places[features]] = cells
    if isinstance(matrix, pd.DataFrame):
        filled = pd.DataFrame(filled, matrix.index, matrix.columns)
    if layer or obsm:
        (result.layers if layer else result.obsm)[layer or obsm] = filled
    else:
        result.X = None
        result.X = filled
    return result


def _impute_field(fitted: FittedMap, schema: FeatureSchema, X: Any) -> Any:
    """On the field's own coordinates and in its order. One that Dask backs stays lazy."""
    options = schema.options | {"_coordinates": schema.coordinates}
    field = Field(X, Options.checked(options))
    array = field.array(slice(None))
    array = array.astype(np.result_type(array.dtype, np.float32), copy=array.chunks is None)
    if array.chunks is not None:
        array = array.chunk({dim: -1 for dim in array.dims if dim != field.along})
        return array.map_blocks(partial(_impute_field, fitted, schema), template=array)
    array.load()
    rows, features, cells = fillable_cells(fitted, open_source(open_rows(array, **options)))
    field.assign(array, array.values, rows, features, in_file_units(schema.options, "", cells))
    return array


def _impute_partition(frame: Any, fitted: FittedMap) -> Any:
    return impute(fitted, open_source(frame), frame) if len(frame) else frame
