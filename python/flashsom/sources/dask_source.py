"""Dask arrays and DataFrames. Jobs travel to the chunks, and only their results come back."""

# mypy: allow-untyped-calls

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, get_scheduler, persist
from dask.delayed import delayed
from numpy.typing import DTypeLike

from flashsom.sources.chunk import Chunk, as_chunk
from flashsom.sources.matrices import as_matrix, checked_shape
from flashsom.sources.source import Job, Part, Source, T
from flashsom.system.devices import open_devices

# A task adds this many results. The tree's shape depends on the number of chunks alone.
_FAN_IN = 8


def _task(function: Any, *arguments: Any) -> Any:
    return delayed(function, pure=False)(*arguments)


def _literal(value: Any) -> Any:
    """One key that holds `value`, so that it is sent once and Dask does not look inside it."""
    return delayed(_Sealed(value), pure=False, traverse=False)


class _Sealed:
    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass(eq=False, kw_only=True)
class DaskSource(Source):
    blocks: Sequence[Any] = field(repr=False)
    worker_device: str
    worker_threads: int | None
    # Whether chunks stay in the workers' memory, with their last winners, from pass to pass.
    resident: bool

    @property
    def is_whole(self) -> bool:
        return False

    def chunk(self, index: int) -> Chunk:
        chunk: Chunk = self._chunks[index].compute()
        return chunk

    def map(self, job: Job[T]) -> Iterator[T]:
        results: Sequence[T] = compute(*self._results(job, self._chunks))
        return iter(results)

    def peek(self, job: Job[T]) -> T:
        result: T = self._results(job, self._chunks[:1])[0].compute()
        return result

    def reduce(self, job: Job[T]) -> T:
        level = self._results(job, self._chunks)
        while len(level) > _FAN_IN:
            level = [_task(_add, *level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        total: T = _task(_add, *level).compute()
        return total

    def collect_each(
        self, job: Job[Sequence[Any]], row_shape: tuple[int, ...], *dtypes: DTypeLike
    ) -> Sequence[Any]:
        # A lazy result starts from the user's graph, so it pins no memory on the cluster.
        results = self._results(job, self._lazy)
        shapes = [(part.stop - part.start, *row_shape) for part in self.parts]
        return [
            da.concatenate(
                [
                    da.from_delayed(r[i], shape, dtype)
                    for r, shape in zip(results, shapes, strict=True)
                ]
            )
            for i, dtype in enumerate(dtypes)
        ]

    @functools.cached_property
    def _lazy(self) -> list[Any]:
        return [
            _task(as_chunk, block, a, None if self.weights is None else self.weights[a:b])
            for block, (a, b, _) in zip(self.blocks, self.parts, strict=True)
        ]

    @functools.cached_property
    def _chunks(self) -> Sequence[Any]:
        return persist(*self._lazy) if self.resident else self._lazy

    def _results(self, job: Job[Any], chunks: Sequence[Any]) -> list[Any]:
        work = _literal((job, self.worker_device, self.worker_threads))
        return [_task(_run, work, chunk) for chunk in chunks]


def open_dask(
    X: Any, device: str | Sequence[str], n_jobs: int | None, training: bool
) -> DaskSource:
    if not isinstance(device, str):
        raise ValueError("With Dask each worker uses its own GPU: pass device='cuda', not a list.")
    if isinstance(X, da.Array):
        # Dask writes the sizes into the array that it is asked about.
        X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
        checked_shape(X.shape)
        blocks = list(X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel())
        counts, example = X.chunks[0], np.empty((1, *X.shape[1:]), X.dtype)
    else:
        blocks = X.to_delayed()
        counts, example = compute(*(_task(len, b) for b in blocks)), X._meta_nonempty
        checked_shape((sum(counts), *example.shape[1:]))
    blocks = list(itertools.compress(blocks, counts))
    edges = itertools.accumulate(filter(None, counts), initial=0)
    parts = [
        Part(a, b, block.compute)
        for (a, b), block in zip(itertools.pairwise(edges), blocks, strict=True)
    ]
    on_cluster = type(getattr(get_scheduler(), "__self__", None)).__module__.startswith(
        "distributed"
    )
    return DaskSource(
        as_matrix(example).schema,
        parts,
        # The client only smooths and makes the initial map, and need not have a GPU.
        open_devices("cpu", n_jobs),
        blocks=blocks,
        worker_device=device,
        # The local scheduler already runs a chunk on each core.
        worker_threads=n_jobs if on_cluster or n_jobs or len(parts) == 1 else 1,
        resident=training and on_cluster,
    )


def _run(work: _Sealed, chunk: Chunk) -> Any:
    job, device, threads = work.value
    return job(open_devices(device, threads)[0], chunk)


def _add(*results: Any) -> Any:
    return functools.reduce(operator.add, results)
