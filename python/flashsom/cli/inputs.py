"""Read data as a map's own was read."""

import argparse
import warnings
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import flashsom
from flashsom.cli.read_flags import read_options
from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.options import NameOrNumber
from flashsom.readers.user_columns import UserColumn, user_columns
from flashsom.som_access import schema_of
from flashsom.sources.files import later_options

_BY_COLUMN = ("categorical", "log")


def feature_names(som: "flashsom.SOM") -> list[str] | None:
    return [*map(str, som.feature_names_in_)] if hasattr(som, "feature_names_in_") else None


def columns_of(data: Dataset) -> list[UserColumn]:
    """The columns behind the features, under the names that flags know them by."""
    names = [*map(data.column_label, range(data.X.shape[1]))]
    return user_columns(SimpleNamespace(features=len(names), names=names, options=data.options))


def options_for(som: "flashsom.SOM", args: argparse.Namespace) -> dict[str, Any]:
    kept, given = later_options(schema_of(som)), read_options(args)
    # Training's flags are often typed again, and would give a category this file's levels.
    for name in [name for name in _BY_COLUMN if given.pop(name, None)]:
        warnings.warn(f"--{name} is ignored, as the map keeps that of training.", stacklevel=1)
    new = _new_names(som, given.get("columns", []))
    for name in kept.keys() & _BY_COLUMN:
        kept[name] = {new.get(column, column): value for column, value in kept[name].items()}
    both = {key: [*kept.get(key, []), *given.get(key, [])] for key in ("missing", "real")}
    return kept | given | both


def _new_names(som: "flashsom.SOM", words: list[str]) -> dict[str, str]:
    """What `--columns` calls those of the map's columns that a later file has renamed."""
    old = [column.name for column in user_columns(schema_of(som))] if words else []
    if len(words) != len(old):
        words = [NameOrNumber(part) for word in words for part in word.split(",")]
    pairs = zip(old, words, strict=True) if len(words) == len(old) else ()
    return {name: word for name, word in pairs if word not in old}


def matched(data: Dataset, som: "flashsom.SOM", args: argparse.Namespace) -> Dataset:
    """The data under the map's names for its features."""
    names, found = feature_names(som), data.feature_names
    if data.X.shape[1] != som.n_features_in_:
        raise ValueError(
            f"The map has {som.n_features_in_} features, but the data has {data.X.shape[1]}"
            f"{f' ({listed(found)})' if found else ''}. Choose them with --columns or --exclude."
        )
    if "columns" in args and names and found:
        if any(a != b and b in names for a, b in zip(names, found, strict=True)):
            raise ValueError(f"--columns must follow the map's order: {listed(names)}.")
        if renamed := [f"{b} for {a}" for a, b in zip(names, found, strict=True) if a != b]:
            warnings.warn(f"Taking {listed(renamed)}.", stacklevel=1)
    kept = {name: value for name, value in som.read_options_.items() if name in _BY_COLUMN}
    return replace(data, feature_names=names, options=data.options | kept)


def read_for(
    som: "flashsom.SOM", args: argparse.Namespace, shown: list[str] | None, *, whole: bool = True
) -> Dataset:
    """The data, with these annotations or else all as written. Only `whole` needs it in memory."""
    from flashsom import readers
    from flashsom.readers.spelling import with_classes_as_written

    options = options_for(som, args)
    read = readers.read if whole else readers.open_rows if shown == [] else readers.open_annotated
    data = matched(read(args.data, **options), som, args)
    data = with_classes_as_written(data, args.data, options, shown)
    name_features(som)
    return replace(data, feature_names=feature_names(som))


def name_features(som: "flashsom.SOM") -> None:
    """Tables and pictures then call columns without names what the flags call them."""
    if feature_names(som) is None and not schema_of(som).coordinates:
        columns = Dataset(som.map_.flat_weights, options=som.read_options_)
        labels = map(columns.column_label, range(som.n_features_in_))
        som.feature_names_in_ = np.array([*labels], object)


def keys_of(data: Dataset) -> NDArray[Any] | None:
    """The key column of an ESOM file."""
    return None if data.key is None else data.annotations[data.key].to_numpy()
