"""Files and labelled data, read into rows. For a trained map, they are read as its own were."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from flashsom import readers
from flashsom.dataset import TRANSFORMS, Dataset
from flashsom.messages import Message, Option
from flashsom.readers.objects import (
    category_columns,
    column_names,
    is_anndata,
    is_field,
    is_table,
)
from flashsom.readers.user_columns import user_columns
from flashsom.sources.schema import FeatureSchema

# arcsinh(x / cofactor) of a measurement stays below this, and cytometers' raw values do not.
LARGEST_ARCSINH = 20
_ROWS_SEEN = 10_000


def is_named(X: Any) -> bool:
    """Whether `X` is one or more paths."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def first_rows(X: Any) -> Any:
    """Training data that needs reading as a Dataset, and anything else as it is."""
    if is_named(X) or is_anndata(X) or is_field(X):
        return readers.open_rows(X)
    if is_table(X) and category_columns(X):
        return readers.open_rows(X, columns=range(X.shape[1]))
    return X


def later_options(trained: FeatureSchema) -> dict[str, Any]:
    """The kept options, with the features' names for columns unless channels stand for them."""
    options = trained.options | {"_map_features": trained.features}
    if trained.coordinates:
        options["_coordinates"] = trained.coordinates
    if trained.names is None or options.keys() & {"categorical", "log"}:
        return options
    names, kept = [*map(str, trained.names)], trained.options.get("columns", ())
    fits = len(kept) == len(names) and all(
        column == name or (isinstance(column, str) and column not in names)
        for column, name in zip(kept, names, strict=True)
    )
    return options if fits else options | {"columns": names}


def later_rows(trained: FeatureSchema, X: Any, trains: bool = False) -> Any:
    """`X` in the map's features. If it `trains` the map further, new categories are pointed out."""
    if isinstance(X, Dataset):
        from flashsom.sources.later_datasets import conformed

        return conformed(trained, X, trains)
    if is_named(X) or is_anndata(X) or is_field(X):
        return _read(readers.open_rows, trained, X, trains)
    if is_table(X):
        if _needs_reading(trained, X):
            return _read(readers.open_rows, trained, X, trains)
        # The map took these columns as numbers.
        return Dataset(X, column_names(X)) if category_columns(X) else X
    if trained.coordinates and isinstance(X, list | tuple) and X and is_field(X[0]):
        raise ValueError("X is a list of fields. Join them with xarray.concat first.")
    if hasattr(X, "map_partitions") and (lost := trained.options.keys() & {"categorical", "log"}):
        raise ValueError(
            f"The map reads its columns with `{min(lost)}`, which a Dask DataFrame does not take. "
            "Pass the files' paths, or use X.map_partitions(som.predict)."
        )
    return X


def annotated(trained: FeatureSchema, X: Any) -> Any:
    """Files as a Dataset in memory with their annotations, and anything else as it is."""
    return _read(readers.read, trained, X) if is_named(X) else X


def as_dataset(trained: FeatureSchema, X: Any) -> Any:
    """Files, AnnData and fields as a Dataset whose rows may be on disk; the rest as it is."""
    needs_reading = is_named(X) or is_anndata(X) or is_field(X)
    return _read(readers.open_annotated, trained, X) if needs_reading else X


def _needs_reading(trained: FeatureSchema, frame: Any) -> bool:
    """Whether a table holds the user's columns, from which the map chooses or makes its features.

    As in scikit-learn, a map that was trained on a plain DataFrame refuses its columns in another
    order.
    """
    if trained.names is None:
        return False
    names, features = column_names(frame), [*map(str, trained.names)]
    if not trained.options.keys() & {*TRANSFORMS, "missing"}:
        chooses = len(names) > len(features) or "columns" in trained.options
        return chooses and names != features and set(features) <= set(names)
    unnamed = names == [*map(str, range(len(names)))] and user_columns(trained)[0].name not in names
    return not (unnamed or ("categorical" in trained.options and names == features))


def _read(
    reader: Callable[..., Dataset], trained: FeatureSchema, X: Any, trains: bool = False
) -> Dataset:
    """Columns that were found by name take the map's names, whatever their markers are called."""
    options = later_options(trained) | {"_trains": trains}
    if is_field(X) and not trained.coordinates:
        # Such a map cannot place the cells, so they are taken as those of a plain array.
        return reader(X)
    if trained.names is not None and (is_table(X) or is_anndata(X)):
        names = [column.name for column in user_columns(trained)]
        if set(names) <= set(column_names(X) if is_table(X) else X.var_names):
            options["columns"] = names
    data = reader(X, **options)
    if "cofactor" in options and (is_table(X) or is_anndata(X)):
        _refuse_if_transformed(data, options["cofactor"], trained)
    if trained.names is None or data.X.shape[1] != trained.features:
        return data
    return replace(data, feature_names=list(trained.names))


def _refuse_if_transformed(data: Dataset, cofactor: float, trained: FeatureSchema) -> None:
    """Tables and AnnData are often transformed in place, and carry no mark of it."""
    limit = np.arcsinh(LARGEST_ARCSINH / cofactor)
    step = max(1, min(_ROWS_SEEN, (1 << 22) // trained.features))
    for start in range(0, len(data), step):
        if (abs(data.X[start : start + step]) > limit).sum():
            return
    raise ValueError(
        Message(
            "The map applies ",
            Option("cofactor", cofactor),
            f", but no value here passes {LARGEST_ARCSINH}, so they may be transformed already. "
            "If they are, pass them as a NumPy array. If they are raw, pass "
            "flashsom.read(X, **som.read_options_).",
        )
    )
