"""Rows that become features only as they are asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np

_ROWS_SEEN = 1000


class ConvertedRows:
    """A matrix that is sliced by rows: `convert(rows)` gives a slice's features, dense or CSR.

    `in_memory` says whether what they are made from is in memory already.
    """

    ndim = 2

    def __init__(self, count: int, convert: Callable[[slice], Any], in_memory: bool) -> None:
        self._convert, self.in_memory = convert, in_memory
        first = convert(slice(0, 1))
        self.shape, self.dtype = (count, int(first.shape[1])), first.dtype
        self.is_sparse = hasattr(first, "tocsr")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Any:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("These rows are read in runs, as X[start:stop].")
        return self._convert(slice(*rows.indices(len(self))[:2]))


def is_in_memory(X: Any) -> bool:
    if isinstance(X, ConvertedRows):
        return X.in_memory
    return hasattr(X, "tocsr") or (isinstance(X, np.ndarray) and not isinstance(X, np.memmap))


def cells_per_row(X: Any) -> float:
    """Of sparse rows on disk, judged from the first ones."""
    first = X[:_ROWS_SEEN]
    return float(first.nnz / first.shape[0])


def converted(X: Any, convert: Callable[[Any], Any]) -> Any:
    """`convert(X)`, which waits until rows are asked for unless `X` is an array in memory."""
    if is_in_memory(X) and not isinstance(X, ConvertedRows):
        return convert(X)
    return ConvertedRows(X.shape[0], lambda rows: convert(X[rows]), is_in_memory(X))
