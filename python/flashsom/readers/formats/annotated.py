"""AnnData objects and `.h5ad` files. A matrix that is on disk stays there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.converted import ConvertedRows
from flashsom.readers.formats.arrays import FileArray
from flashsom.readers.options import Options
from flashsom.storage.damage import parsing


def from_anndata(adata: Any, options: Options) -> FileArray:
    matrix = chosen_matrix(adata, options.layer, options.obsm)
    return _with_names(matrix, adata.var_names, adata.obs if options._annotated else None, options)


def chosen_matrix(adata: Any, layer: str | None, obsm: str | None) -> Any:
    return _choose(lambda: adata.X, adata.layers, adata.obsm, layer, obsm)


def matrix_names(matrix: Any, var_names: Any, obsm: str | None) -> list[str]:
    if obsm is None or isinstance(matrix, pd.DataFrame):
        return [str(name) for name in (var_names if obsm is None else matrix.columns)]
    return [f"{obsm}[{j}]" for j in range(matrix.shape[1])]


def read_h5ad(path: Path, options: Options) -> Iterator[FileArray]:
    """The file is opened again for each run of rows, so that nothing keeps it open."""
    import anndata
    import h5py  # type: ignore[import-untyped]

    with parsing():
        file = h5py.File(path, "r")
    with file:
        with parsing():
            var = anndata.io.read_elem(file["var"])
            obs = anndata.io.read_elem(file["obs"]) if options._annotated else None
            groups = file.get("layers", {}), file.get("obsm", {})
        if not isinstance(var, pd.DataFrame):
            raise ValueError("it has the layout of an early anndata. Write it with a new one.")
        stored = _choose(lambda: file.get("X"), *groups, options.layer, options.obsm)
        with parsing():
            if isinstance(stored, h5py.Group) and stored.attrs["encoding-type"] != "csr_matrix":
                matrix = anndata.io.read_elem(stored)
            else:
                shape = tuple(map(int, stored.attrs.get("shape", getattr(stored, "shape", ()))))
                matrix = _StoredMatrix(path.resolve(), stored.name, shape)
    yield _with_names(matrix, var.index, obs, options)


@dataclass(frozen=True)
class _StoredMatrix:
    """An HDF5 array, or the group of a CSR matrix."""

    path: Path
    name: str
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> Any:
        import h5py
        from scipy import sparse

        with h5py.File(self.path, "r") as file:
            if not isinstance(stored := file[self.name], h5py.Group):
                return stored[rows]
            ends = stored["indptr"][rows.start : rows.stop + 1]
            cells = slice(ends[0], ends[-1])
            parts = stored["data"][cells], stored["indices"][cells], ends - ends[0]
        matrix = sparse.csr_matrix(parts, (len(ends) - 1, self.shape[1]))
        matrix.check_format(full_check=True)
        return matrix


def _choose(
    main: Any,
    layers: Mapping[str, Any],
    embeddings: Mapping[str, Any],
    layer: str | None,
    obsm: str | None,
) -> Any:
    for option, key, known in (("layer", layer, layers), ("obsm", obsm, embeddings)):
        names = [name for name in known if name is not None]  # anndata 0.13 lists X as None.
        if key is not None and key not in names:
            raise ValueError(f"it has no {option} {key!r}. It has {listed(names) or 'none'}.")
        if key is not None:
            return known[key]
    if (matrix := main()) is None:
        raise ValueError(
            Message("it has no X. Give ", Option("layer"), " or ", Option("obsm"), ".")
        )
    return matrix


def _with_names(matrix: Any, var_names: Any, obs: Any, options: Options) -> FileArray:
    if len(matrix.shape) != 2 or 0 in matrix.shape:
        raise ValueError(f"it holds no rows of numbers: its shape is {matrix.shape}.")
    if obs is not None and matrix.shape[0] != len(obs):
        raise ValueError(f"it has {matrix.shape[0]:,} rows, but obs has {len(obs):,}.")
    names = matrix_names(matrix, var_names, options.obsm)
    if len(names) != matrix.shape[1]:
        raise ValueError(f"it has {matrix.shape[1]:,} columns, but var has {len(names):,}.")
    if getattr(matrix, "format", None) == "csc" and hasattr(matrix, "to_memory"):
        # Each run of rows would read the whole matrix.
        matrix = matrix.to_memory()
    if isinstance(matrix, np.ndarray | pd.DataFrame) or hasattr(matrix, "tocsr"):
        values = _loaded(matrix)
    else:
        values = ConvertedRows(matrix.shape[0], lambda rows: _read(matrix, rows), in_memory=False)
    if obs is None:
        return FileArray(values, names)
    label = "obs_names" if obs.index.name in (None, *obs.columns) else obs.index.name
    notes = {name: obs[name].array for name in obs} | {label: obs.index.array}
    return FileArray(values, names, notes)


def _read(matrix: Any, rows: slice) -> Any:
    with parsing():
        part = matrix[rows]
    return _loaded(part.compute() if hasattr(part, "compute") else part)


def _loaded(matrix: Any) -> Any:
    """A plain array or CSR matrix, where anndata may give views of its own."""
    from scipy import sparse

    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
