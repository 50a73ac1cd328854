"""A run of rows in memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from flashsom import _core
from flashsom.sources.matrices import Block, as_matrix


def plain_space(features: int) -> _core.Space:
    """The space of the rows as they are."""
    return _core.Space("euclidean", np.ones(features))


@dataclass(slots=True, eq=False)
class Chunk:
    values: Block
    start: int = 0
    weights: NDArray[np.float64] | None = None
    _held: tuple[str, _core.Space, _core.Rows] | None = field(default=None, init=False)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __reduce__(self) -> tuple[Any, ...]:
        # An array that arrives over a network lies wherever its message put it, often unaligned.
        return as_chunk, (self.values, self.start, self.weights)

    def __sizeof__(self) -> int:
        """Dask places and spills chunks by their size."""
        X = self.values
        return int(X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes)

    @property
    def span(self) -> slice:
        """Where these rows are in the whole data."""
        return slice(self.start, self.start + len(self))

    def own(self, which: NDArray[np.int64]) -> NDArray[np.int64]:
        """Those of some rising row numbers that are in this chunk, counted from its start."""
        first, last = np.searchsorted(which, (self.start, self.span.stop))
        return which[first:last] - self.start

    def rows(self, device: _core.Device, space: _core.Space) -> _core.Rows:
        """The rows on a device. They are kept, since their last winners speed the next search."""
        if self._held is None or self._held[0] != device.name:
            self._held = None
            self._held = (device.name, space, self._hold(device, space))
        elif self._held[1] != space:
            self._held = (device.name, space, device.hold_again(self._held[2], space))
        return self._held[2]

    def _hold(self, device: _core.Device, space: _core.Space) -> _core.Rows:
        X = self.values
        if isinstance(X, np.ndarray):
            return device.hold(X, space, self.weights, self.start)
        if sparse.issparse(X):
            return device.hold_sparse(X.data, X.indices, X.indptr, space, self.weights, self.start)
        rows: _core.Rows = X.hold(device, space, self.weights)
        return rows


def as_chunk(X: Any, start: int = 0, weights: NDArray[np.float64] | None = None) -> Chunk:
    matrix = as_matrix(X)
    weights = None if weights is None else np.require(weights, requirements="A")
    return Chunk(matrix.read(0, matrix.count), start, weights)
