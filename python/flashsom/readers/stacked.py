"""The rows of several files as one matrix, without holding them all in memory."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from flashsom.readers.converted import is_in_memory
from flashsom.system.temporary_files import append

# Parsed rows past this go to a temporary file, so that no epoch parses them again.
HELD_BYTES = 1 << 27
# Each mapping takes a file descriptor, of which a process may have as few as 256.
_MOST_MAPPED = 128


class StackedRows:
    """Matrices of one width, sliced by rows as one."""

    ndim = 2

    def __init__(self, parts: list[Any]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0] + [len(part) for part in parts])
        self.shape = (int(self._starts[-1]), int(parts[0].shape[1]))
        self.dtype = np.result_type(*{part.dtype for part in parts})
        self.is_sparse = any(getattr(part, "is_sparse", False) for part in parts)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Any:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("Rows in files are read in runs, as X[start:stop].")
        start, stop, _ = rows.indices(len(self))
        first = int(np.searchsorted(self._starts[:-1], start, "right")) - 1
        end = max(first + 1, int(np.searchsorted(self._starts, stop)))
        runs = [
            self._parts[i][max(0, start - self._starts[i]) : max(0, stop - self._starts[i])]
            for i in range(first, end)
        ]
        if self.is_sparse:
            from scipy import sparse

            return sparse.vstack([*map(sparse.csr_matrix, runs)], "csr", self.dtype)
        return np.asarray(runs[0] if len(runs) == 1 else np.concatenate(runs), self.dtype)


def stack(matrices: Iterable[Any]) -> Any:
    """One array when that is small, and otherwise something that is sliced by rows."""
    parts: list[Any] = []
    spilled: dict[int, tuple[int, tuple[int, ...], np.dtype[Any]]] = {}
    held = mapped = 0
    with ExitStack() as files:
        spill = None
        for X in matrices:
            size = X.shape[0] * X.shape[1] * X.dtype.itemsize
            in_file = not is_in_memory(X)
            if in_file and mapped < _MOST_MAPPED:
                mapped += 1
            elif not in_file and (held + size <= HELD_BYTES or not parts):
                held += size
            else:
                spill = spill or files.enter_context(tempfile.TemporaryFile())
                spilled[len(parts)] = (_spill(spill, X), X.shape, X.dtype)
                X = None
            parts.append(X)
        if spill:
            whole = np.memmap(spill, mode="r")
            for i, (offset, shape, dtype) in spilled.items():
                parts[i] = np.ndarray(shape, dtype, whole, offset)
    if len(parts) == 1:
        return parts[0]
    rows = StackedRows(parts)
    return (
        rows[:] if rows.shape[0] * rows.shape[1] * rows.dtype.itemsize <= HELD_BYTES // 2 else rows
    )


def _spill(file: Any, X: Any) -> int:
    """Write the rows at an aligned offset, and give it."""
    offset = int(file.seek(-file.tell() % 64, 1))
    step = max(1, (1 << 22) // X.shape[1])
    for start in range(0, len(X), step):
        rows = X[start : start + step]
        append(file, np.ascontiguousarray(rows.toarray() if hasattr(rows, "tocsr") else rows).data)
    return offset
