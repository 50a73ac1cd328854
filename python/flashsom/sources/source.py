"""The one way in which training and every measure reach rows: a job run on each chunk."""

import math
import mmap
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from flashsom import _core
from flashsom.sources.chunk import Chunk, plain_space
from flashsom.sources.gpu_arrays import GpuMatrix
from flashsom.sources.matrices import Block, is_mapped, stack
from flashsom.sources.schema import FeatureSchema
from flashsom.system.memory import require_memory

T = TypeVar("T")
# A job may travel to another process, so it carries nothing that grows with the data.
Job: TypeAlias = Callable[[_core.Device, Chunk], T]


class Part(NamedTuple):
    """Where a chunk lies in the data, and how to read it."""

    start: int
    stop: int
    read: Callable[[], Block]


@dataclass(eq=False)
class Source:
    """Rows in chunks, with their sample weights and the devices that work on them."""

    schema: FeatureSchema
    parts: Sequence[Part]
    devices: Sequence[_core.Device]
    weights: NDArray[np.float64] | None = None
    # The chunks read so far, for data that is held from pass to pass.
    kept: dict[int, Chunk] | None = None
    # The first row of each file that the rows were read from.
    file_starts: Sequence[int] = (0,)

    def __len__(self) -> int:
        return self.parts[-1].stop

    @property
    def device(self) -> _core.Device:
        """The device for work that is not split by rows."""
        return self.devices[0]

    @property
    def is_whole(self) -> bool:
        """Whether all rows are one chunk in this process."""
        return len(self.parts) == 1

    def chunk(self, index: int) -> Chunk:
        if self.kept is not None and index in self.kept:
            return self.kept[index]
        start, stop, read = self.parts[index]
        chunk = Chunk(read(), start, None if self.weights is None else self.weights[start:stop])
        if self.kept is not None:
            self.kept[index] = chunk
        return chunk

    def chunks(self, order: Iterable[int] | None = None) -> Iterator[Chunk]:
        """Each chunk in this process, the next being read while the caller works on this one."""
        indices = range(len(self.parts)) if order is None else order
        if len(self.parts) == 1:
            return map(self.chunk, indices)
        return _ahead((partial(self._fetch, index) for index in indices), 1)

    def map(self, job: Job[T]) -> Iterator[T]:
        """The job's result for each chunk, in order. The devices take chunks in turn."""
        count = len(self.devices)
        if count == 1:
            return map(partial(job, self.device), self.chunks())
        calls = (partial(job, self.devices[i % count], c) for i, c in enumerate(self.chunks()))
        return _ahead(calls, count)

    def peek(self, job: Job[T]) -> T:
        """The job's result for the first chunk alone."""
        return job(self.device, self.chunk(0))

    def reduce(self, job: Job[T]) -> T:
        """The sum of the job's results, added in the same order on every run."""
        return reduce(operator.add, self.map(job))

    def collect(self, job: Job[Any], row_shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        """The job's arrays, which have a row for each row, as one array. Lazy for Dask input."""
        if not row_shape and self.is_whole:
            # One value a row needs no check of memory, which would slow a call on a single row.
            return job(self.device, self.chunk(0))
        return self.collect_each(partial(_alone, job), row_shape, dtype)[0]

    def collect_each(
        self, job: Job[Sequence[Any]], row_shape: tuple[int, ...], *dtypes: DTypeLike
    ) -> Sequence[Any]:
        """`collect` for a job that gives several arrays of one shape."""
        shape = (len(self), *row_shape)
        size = math.prod(shape) * sum(np.dtype(dtype).itemsize for dtype in dtypes)
        require_memory(size, f"A result of shape {shape}", "Pass the rows a part at a time.")
        if self.is_whole:
            return job(self.device, self.chunk(0))
        wholes = [np.empty(shape, dtype) for dtype in dtypes]
        for part, results in zip(self.parts, self.map(job), strict=True):
            for whole, result in zip(wholes, results, strict=True):
                whole[part.start : part.stop] = result
        return wholes

    def take(self, which: NDArray[np.int64]) -> Chunk:
        """The rows with these numbers, which rise."""
        blocks = list(self.map(partial(_take, which)))
        return Chunk(stack(blocks), 0, None if self.weights is None else self.weights[which])

    def sample(self, count: int, seed: int, among: NDArray[np.bool_] | None = None) -> Chunk:
        """Up to `count` rows that have weight, from across the data, which may be sorted."""
        if self.weights is not None:
            among = (self.weights > 0) & (True if among is None else among)
        pool = None if among is None else np.flatnonzero(among)
        size = len(self) if pool is None else len(pool)
        # One row from each of `count` equal stretches takes no memory for the other rows.
        edges = np.linspace(0, size, min(count, size) + 1).astype(np.int64)
        which = np.random.default_rng(seed).integers(
            edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)
        )
        return self.take(which if pool is None else pool[which])

    def _fetch(self, index: int) -> Chunk:
        chunk = self.chunk(index)
        if is_mapped(chunk.values) and chunk.values.flags.c_contiguous:
            # A mapped file is read when touched, a page at a time.
            chunk.values.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].max()
        return chunk


def _alone(job: Job[T], device: _core.Device, chunk: Chunk) -> tuple[T]:
    return (job(device, chunk),)


def _take(which: NDArray[np.int64], device: _core.Device, chunk: Chunk) -> Block:
    if isinstance(X := chunk.values, GpuMatrix):
        rows = chunk.rows(device, plain_space(X.shape[1]))
        return device.gather(rows, chunk.own(which)).astype(X.dtype)
    return X[chunk.own(which)]


def _ahead(calls: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    """Results in order, with the next `threads` calls under way, each on a thread of its own."""
    pools = [ThreadPoolExecutor(1, "flashsom") for _ in range(threads)]
    pending: deque[Future[T]] = deque()
    try:
        for turn, call in enumerate(calls):
            pending.append(pools[turn % threads].submit(call))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for pool in pools:
            # Ctrl-C does not wait for a read that is under way.
            pool.shutdown(wait=not pending, cancel_futures=True)
