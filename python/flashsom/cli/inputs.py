"""Open a saved map, and read data as that map's own was read."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import flashsom
from flashsom.cli.read_flags import read_options
from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.user_columns import UserColumn, user_columns
from flashsom.som_access import schema_of, split_labels
from flashsom.sources.files import later_options
from flashsom.wrapper import map_of


def load_model(path: Path, args: argparse.Namespace) -> Any:
    """What the file holds, or its map in `--clusters`, on this run's hardware."""
    model = _load(path, args)
    return clusterer(map_of(model), args).fit(None) if "clusters" in args else model


def load_map(path: Path, args: argparse.Namespace) -> "flashsom.SOM":
    return map_of(_load(path, args))


def _load(path: Path, args: argparse.Namespace) -> Any:
    model = flashsom.load(path)
    hardware = {"device": getattr(args, "device", "cpu"), "n_jobs": getattr(args, "n_jobs", None)}
    map_of(model).set_params(**hardware)
    return model


def has_clusters(model: Any) -> bool:
    return hasattr(model, "cluster_names_")


def clusterer(som: "flashsom.SOM", args: argparse.Namespace) -> "flashsom.SOMClustering":
    """Fitted without rows, it gives a cluster the same number for every file and command."""
    count, method = getattr(args, "clusters", None), getattr(args, "method", "graph")
    return flashsom.SOMClustering(som, count, method, prefit=True)


def with_clusters(model: Any, args: argparse.Namespace) -> Any:
    """For what needs clusters, a map that stores none chooses their count."""
    return model if has_clusters(model) else clusterer(map_of(model), args).fit(None)


def feature_names(som: "flashsom.SOM") -> list[str] | None:
    return [*map(str, som.feature_names_in_)] if hasattr(som, "feature_names_in_") else None


def columns_of(data: Dataset) -> list[UserColumn]:
    """The columns behind the features, under the names that flags know them by."""
    names = [*map(data.column_label, range(data.X.shape[1]))]
    return user_columns(SimpleNamespace(features=len(names), names=names, options=data.options))


def options_for(som: "flashsom.SOM", args: argparse.Namespace) -> dict[str, Any]:
    kept, given = later_options(schema_of(som)), read_options(args)
    both = {key: [*kept.get(key, []), *given.get(key, [])] for key in ("missing", "real")}
    return kept | given | both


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
    return replace(data, feature_names=names)


def read_for(
    som: "flashsom.SOM", args: argparse.Namespace, shown: list[str] | None, *, whole: bool = True
) -> Dataset:
    """The data, with these annotations or else all as written. Only `whole` needs it in memory."""
    from flashsom import readers
    from flashsom.readers.spelling import with_classes_as_written

    options = options_for(som, args)
    read = readers.read if whole else readers.open_rows if shown == [] else readers.open_annotated
    data = matched(read(args.data, **options), som, args)
    return with_classes_as_written(data, args.data, options, shown)


def row_labels(
    som: "flashsom.SOM", data: Dataset, args: argparse.Namespace, flag: str = "label"
) -> Any:
    """`--label` or `--by` as a Series: an annotation, a feature, or the last column of a file."""
    import pandas as pd

    from flashsom.readers.values import transform_name

    if flag not in args:
        return None
    name, features = getattr(args, flag), [*map(data.column_label, range(data.X.shape[1]))]
    if name in data.annotations:
        return data.annotations[name]
    if name in features:
        title = transform_name(data.options, name)
        if title and flag == "label":
            # Colours keep the transform, since it spreads the values out.
            return pd.Series(data.X[:, features.index(name)], name=title)
        column = split_labels(som, replace(data, feature_names=features), name)[1]
        column = column.round(4) if title else column
        return column.convert_dtypes() if (column.dropna() % 1 == 0).all() else column
    if not Path(name).is_file():
        if data.coordinates:
            return split_labels(som, data, name)[1]
        own = [column.name for column in columns_of(data)]
        known = listed(dict.fromkeys([*data.annotations.columns, *own]))
        raise ValueError(f"--{flag} {name!r} is neither a file nor a column. There are {known}.")
    given = {key: getattr(args, key) for key in ("verbatim", "real") if key in args}
    labels, theirs = _read_labels(name, given)
    if len(labels) != len(data):
        raise ValueError(f"{name} has {len(labels):,} labels for {len(data):,} rows.")
    ours = keys_of(data)
    if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
        if not np.array_equal(np.sort(ours), np.unique(theirs)):
            raise ValueError(f"The keys in {name} are not those of the data.")
        labels = labels.set_axis(theirs).loc[ours].reset_index(drop=True)
    return labels.rename(Path(name).stem)


def _read_labels(path: str, options: dict[str, Any]) -> tuple[Any, NDArray[Any] | None]:
    """A file's column of labels, and its keys."""
    import pandas as pd

    from flashsom.readers.spelling import MOST_CLASSES, with_classes_as_written

    data = flashsom.read(path, **options)
    keys = keys_of(data)
    if data.X.shape[1] == 1 or not data.annotations.shape[1]:
        # Only an annotation keeps its spelling, and only a table's column can become one.
        numbers = pd.Series(data.X[:, -1]).convert_dtypes()
        options = options | {"exclude": data.options.get("columns", [-1])[-1:]}
        before, data = data.annotations, flashsom.read(path, **options)
        names = [str(name) for name in data.annotations if name not in before]
        # A measurement written with a currency or a per cent sign is numbers only as a feature.
        if not names or (
            data.annotations[names[0]].dtype.kind == "O" and numbers.nunique() > MOST_CLASSES
        ):
            return numbers, keys
    else:
        names = [data.annotations.columns[-1]]
    return with_classes_as_written(data, path, options, names).annotations[names[0]], keys


def keys_of(data: Dataset) -> NDArray[Any] | None:
    """The key column of an ESOM file."""
    return None if data.key is None else data.annotations[data.key].to_numpy()
