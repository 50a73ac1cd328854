"""A label for each row, from `--label` or `--by`."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import flashsom
from flashsom.cli.inputs import columns_of, keys_of
from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.spelling import MOST_CLASSES, with_classes_as_written
from flashsom.readers.values import transform_name
from flashsom.som_access import split_labels


def row_labels(
    som: "flashsom.SOM", data: Dataset, args: argparse.Namespace, flag: str = "label"
) -> Any:
    """`--label` or `--by` as a Series: an annotation, a feature, or the last column of a file."""
    if flag not in args:
        return None
    name, features = getattr(args, flag), [*map(data.column_label, range(data.X.shape[1]))]
    # As in the other flags, a column without a name goes by its number.
    if name not in (known := [*data.annotations, *features]) and f"column {name}" in known:
        name = f"column {name}"
    if name in data.annotations:
        return data.annotations[name]
    if name in features:
        title = transform_name(data.options, name)
        if title and flag == "label":
            # Colours keep the transform, since it spreads the values out.
            return pd.Series(data.X[:, features.index(name)], name=title)
        column = split_labels(som, data, name)[1]
        column = column.round(4) if title else column
        return column.convert_dtypes() if (column.dropna() % 1 == 0).all() else column
    if not Path(name).is_file():
        if data.coordinates:
            return split_labels(som, data, name)[1]
        own = [column.name for column in columns_of(data)]
        columns = listed(dict.fromkeys([*data.annotations.columns, *own]))
        raise ValueError(f"--{flag} {name!r} is neither a file nor a column. There are {columns}.")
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
