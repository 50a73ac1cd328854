"""Files and Datasets given to a trained map, which are read as its own were."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flashsom import readers
from flashsom.dataset import CHANGING_VALUES, Dataset
from flashsom.messages import Message, Option
from flashsom.sources.schema import FeatureSchema


def is_named(X: Any) -> bool:
    """Whether `X` is one or more paths."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def later_options(trained: FeatureSchema) -> dict[str, Any]:
    """The kept options, with the features' names for columns unless channels stand for them."""
    names = [] if trained.names is None else [*map(str, trained.names)]
    kept = trained.options.get("columns", ())
    fits = len(kept) == len(names) and all(
        column == name or (isinstance(column, str) and column not in names)
        for column, name in zip(kept, names, strict=True)
    )
    options = trained.options | {"_map_features": trained.features}
    return options | ({"columns": names} if names and not fits else {})


def later_rows(trained: FeatureSchema, X: Any) -> Any:
    """The rows of files, or of a Dataset whose values mean what the map's do."""
    if not isinstance(X, Dataset):
        return _read(readers.open_rows, trained, X)
    for name in CHANGING_VALUES:
        if name in trained.options and name not in X.options:
            raise ValueError(
                Message(
                    "The map's files were read with ",
                    Option(name, trained.options[name]),
                    ", but this Dataset was not. Read it with that option, or pass the path.",
                )
            )
    return X


def annotated(trained: FeatureSchema, X: Any) -> Any:
    """Files as a Dataset with their annotations, and anything else as it is."""
    return _read(readers.read, trained, X) if is_named(X) else X


def labelled(trained: FeatureSchema, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and `y`, where `y` may name an annotation or a column, which need not be a feature."""
    if not isinstance(y, str):
        return X, y
    X = annotated(trained, X)
    table = X.annotations if isinstance(X, Dataset) else X
    columns = list(getattr(table, "columns", []))
    if y not in columns:
        raise ValueError(f"There is no column {y!r} to label the rows with, only {columns[:20]}.")
    if table is X and (trained.names is None or y not in trained.names):
        X = table[[column for column in columns if column != y]]
    return X, table[y]


def _read(reader: Callable[..., Dataset], trained: FeatureSchema, paths: Any) -> Dataset:
    """Columns that were found by name take the map's names, whatever their markers are called."""
    data = reader(paths, **later_options(trained))
    return data if trained.names is None else replace(data, feature_names=list(trained.names))
