"""NumPy's `.npy` and `.npz` files, and any other matrix that is already numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom._core import MAX_FEATURES
from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers.columns import Columns, listed
from flashsom.readers.converted import converted
from flashsom.readers.limits import check_archive, declared
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table
from flashsom.readers.values import changes_values, prepared
from flashsom.storage.damage import parsing


@dataclass(frozen=True)
class FileArray:
    """An array of any dimensions, a CSR matrix or `ConvertedRows`, a row to each annotation."""

    values: Any
    names: list[str] | None = None
    annotations: dict[str, Any] = field(default_factory=dict)


def _features(chosen: list[int] | None, options: Options, rows: Any) -> Any:
    if isinstance(rows, np.ndarray):
        rows = np.asarray(rows).reshape(-1, math.prod(rows.shape[1:]))
        return prepared(rows if chosen is None else rows.take(chosen, axis=1), options)
    rows = rows if chosen is None else rows[:, chosen]
    return type(rows)((prepared(rows.data, options), rows.indices, rows.indptr), rows.shape)


def to_dataset(matrix: FileArray, options: Options) -> Dataset:
    """Its `X` is `ConvertedRows` where the values on disk are not yet the features."""
    values = matrix.values
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype} values, not real numbers.")
    if not values.shape or 0 in values.shape:
        raise ValueError(f"it holds no rows of numbers: its shape is {values.shape}.")
    width = declared(str(math.prod(values.shape[1:])), "features", MAX_FEATURES)
    names, chosen = matrix.names, None
    if names or options.columns is not None or options.exclude:
        columns = Columns(width, names)
        chosen = columns.choose(list(range(width)), options)
        names = columns.feature_names(chosen)
        chosen = None if chosen == list(range(width)) else chosen
    ready = chosen is None and not changes_values(options)
    if ready and not isinstance(values, np.ndarray):
        X = values
    elif ready and (values.ndim < 3 or values.flags.c_contiguous):
        X = values.reshape(len(values), width)
    else:
        X = converted(values, partial(_features, chosen, options))
    pinned = names or chosen
    return Dataset(
        X,
        names,
        pd.DataFrame(matrix.annotations, index=pd.RangeIndex(values.shape[0])),
        image_shape=values.shape[1:] if values.ndim > 2 and chosen is None else None,
        options=options.kept(list(pinned) if pinned else None),
    )


def read_npy(path: Path, options: Options) -> Iterator[FileArray | Table]:
    with parsing():
        values = np.lib.format.open_memmap(path, mode="r")
    yield _shaped(values)


def read_npz(path: Path, options: Options) -> Iterator[FileArray | Table]:
    """The one array of several dimensions is the data; vectors that fit it describe it."""
    check_archive(path)
    with parsing(), np.load(path) as archive:
        if {"format", "data", "shape"} <= set(archive):
            from scipy import sparse

            X = sparse.load_npz(path)
            if hasattr(X, "check_format"):
                X.check_format(full_check=True)
            yield FileArray(sparse.csr_matrix(X))
            return
        arrays = {key: np.asarray(archive[key]) for key in archive}
    tables = [key for key, array in arrays.items() if array.ndim > 1] or list(arrays)
    key = options.array or (tables[0] if len(tables) == 1 else None)
    if key is None or key not in arrays:
        raise ValueError(
            Message(
                f"it holds {listed(arrays) or 'nothing'}. Name the data with ", Option("array"), "."
            )
        )
    values = arrays.pop(key)
    if values.dtype.names or not values.ndim:
        yield _shaped(values)
        return
    vectors = {key: array for key, array in arrays.items() if array.ndim == 1}
    texts = [k for k, v in vectors.items() if v.dtype.kind in "US" and v.shape == values.shape[1:]]
    named = len(texts) == 1 and len(values) != values.shape[1]
    names = vectors[texts[0]].astype(str).tolist() if named else None
    yield FileArray(values, names, {k: v for k, v in vectors.items() if len(v) == len(values)})


def _shaped(values: NDArray[Any]) -> FileArray | Table:
    if values.dtype.names and values.ndim == 1 and len(values):
        frame = pd.DataFrame(values.astype(values.dtype.newbyteorder("=")))
        return Table(frame, list(values.dtype.names), lambda row: f"row {row + 1}", typed=True)
    return FileArray(values)
