"""Write `.h5ad` files a run of rows at a time, in the layout that anndata documents."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from flashsom.readers.values import transform_name
from flashsom.writers.levels import level_codes
from flashsom.writers.parts import Part
from flashsom.writers.results import giving_way

# Columns of whole numbers that scanpy should not take for measurements.
_CLASSES = ("cluster", "unit_label")
_MAPPINGS = ("obsm", "varm", "obsp", "varp", "layers", "uns")
_CELLS_PER_CHUNK = 1 << 15


def extend(path: Path, source: Any, parts: Iterator[Part]) -> int:
    """Copy an `.h5ad` file or an AnnData whole, and add to its `obs`. Gives the count of rows."""
    import h5py  # type: ignore[import-untyped]

    if isinstance(source, Path):
        shutil.copyfile(source, path)
    else:
        _write_anndata(path, source)
    with h5py.File(path, "r+") as file:
        obs, columns, count = file["obs"], None, 0
        for part in parts:
            if columns is None:
                index, order = obs.attrs["_index"], obs.attrs["column-order"]
                for name in {*part.repeated} & {*order}:
                    del obs[name]
                order = [name for name in order if name not in part.repeated]
                renamed = giving_way(list(obs), list(part.results.columns))
                for old, new in renamed.items():
                    obs.move(old, new)
                obs.attrs["_index"] = renamed.get(index, index)
                columns = _Frame(obs, [renamed.get(name, name) for name in order])
            columns.append(part.results)
            count += len(part.results)
        assert columns
        columns.finish()
    return count


def _write_anndata(path: Path, adata: Any) -> None:
    """`write_h5ad` would turn the object's text into categories, and move a backed one's file."""
    import anndata
    import h5py

    with (
        h5py.File(path, "w") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        for key in ("X", "obs", "var", "raw"):
            if (value := getattr(adata, key)) is not None:
                anndata.io.write_elem(file, key, value)
        for key in _MAPPINGS:
            # Since version 0.13, anndata lists `X` as the layer None.
            mapping = getattr(adata, key)
            named = {name: mapping[name] for name in mapping if name is not None}
            anndata.io.write_elem(file, key, named)
        _mark(file, "anndata", "0.1.0")


def write(path: Path, parts: Iterator[Part]) -> int:
    """`X` gets the measured columns, or else the features. Gives the count of rows."""
    import anndata
    import h5py

    with h5py.File(path, "w") as file:
        _mark(file, "anndata", "0.1.0")
        obs, count = _Frame(file.create_group("obs"), []), 0
        for part in parts:
            rows, names = _matrix(part)
            if hasattr(rows, "tocsr"):
                _append_sparse(file.require_group("X"), rows)
            else:
                _append(file, "X", rows)
            part.own = part.own.drop(columns=part.measured)
            obs.append(part.table())
            numbers = range(count, count := count + rows.shape[0])
            _append(obs.group, "_index", np.fromiter(map(str, numbers), object))
        obs.group.attrs["_index"] = "_index"
        obs.finish()
        anndata.io.write_elem(file, "var", pd.DataFrame(index=pd.Index(names, dtype=object)))
    return count


def _matrix(part: Part) -> tuple[Any, list[str]]:
    if part.measured:
        cells = part.own[part.measured]
        single = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in cells.dtypes)
        return cells.to_numpy(np.float32 if single else np.float64, na_value=np.nan), part.measured
    data = part.data
    names = map(data.column_label, range(data.X.shape[1]))
    rows = data.X if hasattr(data.X, "tocsr") else np.asarray(data.X)
    return rows, [transform_name(data.options, name) or name for name in names]


class _Frame:
    """A DataFrame's group, to which rows are added."""

    def __init__(self, group: Any, order: list[str]) -> None:
        self.group, self._order = group, order
        self._levels: dict[str, dict[Any, int]] = {}

    def append(self, table: pd.DataFrame) -> None:
        for label, column in table.items():
            # HDF5 takes a slash for a path.
            name = str(label).replace("/", "\u2215")
            if name not in self._order:
                self._order.append(name)
                if name in _CLASSES or _has_levels(column):
                    self._levels[name] = {}
                    _mark(self.group.create_group(name), "categorical", "0.2.0", ordered=False)
            if name in self._levels:
                _append(self.group[name], "codes", level_codes(column, self._levels[name]))
            else:
                _append(self.group, name, _plain(column))

    def finish(self) -> None:
        for name, levels in self._levels.items():
            found, codes = pd.Series(list(levels)), self.group[name]["codes"]
            if found.dtype.kind == "i" and not found.is_monotonic_increasing:
                found, places = found.sort_values(), np.append(found.rank() - 1, -1)
                for rows in codes.iter_chunks():
                    codes[rows] = places[codes[rows]]
            _append(self.group[name], "categories", _plain(found))
        _mark(self.group, "dataframe", "0.2.0")
        self.group.attrs["column-order"] = self._order


def _has_levels(column: "pd.Series[Any]") -> bool:
    """As anndata has it, text is a category unless each row has its own."""
    if is_numeric_dtype(column.dtype):
        return False
    return isinstance(column.dtype, pd.CategoricalDtype) or not column.astype("string").is_unique


def _plain(column: "pd.Series[Any]") -> Any:
    """Whole numbers beside gaps become floats, or text where a float would change them."""
    kind = column.dtype.kind
    if kind in "iufb" and not column.hasnans:
        return column.to_numpy(getattr(column.dtype, "numpy_dtype", None))
    if not is_numeric_dtype(column.dtype) or (kind in "iu" and (column.abs() > 2**53).any()):
        return column.astype("string").to_numpy(object, na_value="")
    return column.to_numpy(float, na_value=np.nan)


def _append(group: Any, name: str, values: Any) -> None:
    """Where a later file needs a wider type, all rows get it."""
    import h5py

    if name in group and not np.can_cast(values.dtype, group[name].dtype):
        earlier = group[name][...]
        del group[name]
        _append(group, name, earlier.astype(np.result_type(earlier, values)))
    if name not in group:
        text, shape = values.dtype == object, values.shape[1:]
        dtype = h5py.string_dtype() if text else values.dtype
        rows = min(max(len(values), 256), _CELLS_PER_CHUNK // max(1, values[:1].size))
        chunks = tuple(max(1, size) for size in (rows, *shape))
        limit = (None,) * values.ndim
        group.create_dataset(name, (0, *shape), dtype, maxshape=limit, chunks=chunks)
        _mark(group[name], "string-array" if text else "array", "0.2.0")
    stored = group[name]
    if stored.dtype == object and not isinstance(values.flat[0] if values.size else "", str):
        values = pd.Series(values).astype("string").to_numpy(object, na_value="")
    stored.resize(len(stored) + len(values), axis=0)
    stored[len(stored) - len(values) :] = values


def _append_sparse(group: Any, rows: Any) -> None:
    if "indptr" not in group:
        _append(group, "indptr", np.zeros(1, np.int64))
    _append(group, "indptr", group["indptr"][-1] + rows.indptr[1:].astype(np.int64))
    _append(group, "indices", rows.indices)
    _append(group, "data", rows.data)
    _mark(group, "csr_matrix", "0.1.0", shape=(len(group["indptr"]) - 1, rows.shape[1]))


def _mark(element: Any, kind: str, version: str, **more: Any) -> None:
    element.attrs.update({"encoding-type": kind, "encoding-version": version, **more})
