"""Every kind of local input, as a matrix whose rows are read in the form that the core takes."""

import math
import mmap
import sys
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from flashsom.dataset import Dataset
from flashsom.readers.converted import ConvertedRows, cells_per_row
from flashsom.readers.objects import is_anndata
from flashsom.readers.objects import is_frame as is_frame
from flashsom.readers.stacked import StackedRows
from flashsom.sources.schema import FeatureSchema

# Aligned float32 or float64 rows, each contiguous; canonical CSR rows; or a GpuMatrix.
Block: TypeAlias = Any

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Matrix:
    """Anything with a shape that can be sliced by rows: NumPy, HDF5, Zarr, netCDF, xarray."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.count, features = checked_shape(X.shape)
        stored = self._stored_dtype()
        if stored.kind == "c":
            raise ValueError("Complex data not supported. Give real and imaginary parts columns.")
        if stored.kind not in "biufO":
            raise ValueError(
                f"X must hold numbers, but has dtype {stored} (text or dates) from row 0, column 0."
            )
        single = stored.kind == "f" and stored.itemsize == 4
        self.block_dtype = FLOAT32 if single or stored.itemsize <= 2 else FLOAT64
        image_shape = tuple(map(int, X.shape[1:])) if len(X.shape) > 2 else None
        self.schema = FeatureSchema(features, FLOAT32 if single else FLOAT64, None, image_shape)
        # Whether reading makes views, not copies.
        self.in_place = self._is_native()

    def _stored_dtype(self) -> np.dtype[Any]:
        dtype = getattr(self.X, "dtype", None)
        return dtype if isinstance(dtype, np.dtype) else np.asarray(self.X[:1]).dtype

    @property
    def row_bytes(self) -> float:
        return self.schema.features * self.block_dtype.itemsize

    def _is_native(self) -> bool:
        X = self.X
        return (
            isinstance(X, np.ndarray)
            and not isinstance(X, np.ma.MaskedArray)
            and X.dtype == self.block_dtype
            and X.flags.aligned
            and (X.flags.c_contiguous or (X.strides[0] > 0 and X[:1].flags.c_contiguous))
        )

    @property
    def in_memory(self) -> bool:
        if isinstance(self.X, np.ndarray):
            return not is_mapped(self.X)
        return isinstance(self.X, ConvertedRows) and self.X.in_memory

    def read(self, start: int, stop: int) -> Block:
        rows = unmasked(self.X[start:stop])
        if not self.in_place:
            rows = self._convert(rows.reshape(stop - start, -1), start)
        return rows.reshape(stop - start, -1)

    def _convert(self, rows: NDArray[Any], start: int) -> NDArray[Any]:
        try:
            return np.require(rows, self.block_dtype, ("C", "A"))
        except (TypeError, ValueError):
            for (row, column), cell in np.ndenumerate(rows):
                try:
                    float(np.nan if cell is None else cell)
                except (TypeError, ValueError) as error:
                    name = column if self.schema.names is None else self.schema.names[column]
                    raise type(error)(
                        f"{error} (row {start + row}, column {name!r}). Features must be numbers, "
                        "with NaN for a missing one. Leave out a column of text, or encode it."
                    ) from None
            raise


class SparseMatrix(Matrix):
    in_memory = True

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.X = X.tocsr()

    @property
    def row_bytes(self) -> float:
        return float(self.X.nnz / self.count * (self.block_dtype.itemsize + 4) + 8)

    def _is_native(self) -> bool:
        return bool(self.X.dtype == self.block_dtype)

    def read(self, start: int, stop: int) -> Block:
        rows = self.X if self.in_memory and stop - start == self.count else self.X[start:stop]
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return rows.astype(self.block_dtype, copy=False)


class StoredSparseMatrix(SparseMatrix):
    """Sparse rows on disk."""

    in_memory = False

    def __init__(self, X: Any) -> None:
        Matrix.__init__(self, X)
        self.in_place = False

    @cached_property
    def row_bytes(self) -> float:
        return cells_per_row(self.X) * (self.block_dtype.itemsize + 4) + 8


class DataFrameMatrix(Matrix):
    """A pandas or polars DataFrame."""

    in_memory = True

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        probe = BaseEstimator()
        validate_data(probe, X, skip_check_array=True)
        self.schema.names = getattr(probe, "feature_names_in_", None)
        if self.schema.names is None and list(X.columns) != list(range(X.shape[1])):
            # scikit-learn ignores names such as wavelengths, and in version 1.6 those of polars 2,
            # and so would miss a change of order.
            self.schema.names = np.array([str(name) for name in X.columns], dtype=object)

    def _stored_dtype(self) -> np.dtype[Any]:
        dtypes = list(self.X.dtypes)
        for dtype in set(dtypes):
            if str(dtype).lower().startswith(("date", "time", "duration", "period", "complex")):
                kind = "Complex data" if "complex" in str(dtype) else f"Data of type {dtype} is"
                name = self.X.columns[dtypes.index(dtype)]
                raise ValueError(f"{kind} not supported, but column {name!r} holds it.")
        return FLOAT32 if all(str(dtype).lower() == "float32" for dtype in set(dtypes)) else FLOAT64

    def read(self, start: int, stop: int) -> Block:
        if not is_frame(self.X, "pandas"):
            return self._convert(self.X[start:stop].to_numpy(), start)
        rows = self.X.iloc[start:stop]
        try:
            cells = rows.to_numpy(self.block_dtype, na_value=np.nan)
        except (TypeError, ValueError):
            cells = rows.astype(object).to_numpy(copy=True)
            cells[rows.isna().to_numpy()] = np.nan
        return self._convert(cells, start)


def as_matrix(X: Any) -> Matrix:
    if isinstance(X, np.ndarray):
        return Matrix(np.asarray(X) if isinstance(X, np.matrix) else X)
    if isinstance(X, Dataset):
        matrix = as_matrix(X.X)
        names = None if X.feature_names is None else np.array(X.feature_names, dtype=object)
        shape = X.image_shape or matrix.schema.image_shape
        matrix.schema = replace(
            matrix.schema,
            names=names,
            image_shape=shape,
            options=X.options,
            coordinates=X.coordinates,
        )
        return matrix
    if sparse.issparse(X):
        return SparseMatrix(X)
    if is_frame(X, "pandas") or is_frame(X, "polars"):
        return DataFrameMatrix(X)
    if "pyarrow" in sys.modules and isinstance(X, sys.modules["pyarrow"].Table):
        return DataFrameMatrix(X.to_pandas())
    if isinstance(X, ConvertedRows | StackedRows) and X.is_sparse:
        return StoredSparseMatrix(X)
    if hasattr(X, "shape") and hasattr(X, "__getitem__"):
        return Matrix(X)
    if (
        isinstance(X, list | tuple)
        and X
        and (isinstance(X[0], Dataset) or hasattr(X[0], "columns") or is_anndata(X[0]))
    ):
        raise ValueError("X is a list of tables. Join their rows first, or pass the files' paths.")
    cells = unmasked(X)
    if cells.ndim == 0 and cells.dtype.kind == "O":
        raise ValueError(
            f"X must be an array, a table or paths, but is of type {type(X).__name__}."
        )
    # One word turns a whole list into text; as objects, the word can be found.
    return Matrix(np.asarray(X, dtype=object) if cells.dtype.kind in "US" else cells)


def unmasked(values: Any) -> NDArray[Any]:
    """`np.asarray` with NaN for masked cells, whose hidden values it would bring out."""
    if is_anndata(values):
        # NumPy would take it as a sequence, whose items are AnnData again.
        raise TypeError("Expected an array, but got an AnnData. Pass its X, or a column of obs.")
    if isinstance(values, list | tuple) and np.ma.MaskedArray in map(type, values):
        values = np.ma.stack(values)
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return np.asarray(values)
    numeric = values.dtype.kind in "biuf"
    dtype = np.result_type(values.dtype, np.float32) if numeric else object
    return np.asarray(np.ma.filled(values.astype(dtype), np.nan))


def checked_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The numbers of rows and features, in scikit-learn's words when there are none."""
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead. Reshape your data with "
            "X.reshape(-1, 1) if it has a single feature, or X.reshape(1, -1) if it is one row."
        )
    count, features = int(shape[0]), int(math.prod(shape[1:]))
    if count == 0 or features == 0:
        raise ValueError(
            f"Found array with 0 {'feature' if count else 'sample'}(s) (shape={tuple(shape)}) "
            "while a minimum of 1 is required."
        )
    return count, features


def is_mapped(array: object) -> bool:
    """Whether an array's memory is a file's."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def dense(block: Block) -> NDArray[Any]:
    return np.asarray(block.toarray() if sparse.issparse(block) else block)


def stack(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if any(sparse.issparse(block) for block in blocks):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)
