"""Turns whatever a user passes as `X` into a checked `Source` of row chunks."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from flashsom.devices import open_devices
from flashsom.gpu_arrays import GpuMatrix, is_gpu_array, to_host
from flashsom.sources import sizes
from flashsom.sources.chunk import Chunk
from flashsom.sources.layout import Layout, check_layout
from flashsom.sources.matrices import as_matrix
from flashsom.sources.source import Part, Source

__all__ = ["Chunk", "Layout", "Source", "check_layout", "checked_weights", "open_source"]


def open_source(
    X: Any,
    sample_weight: Any = None,
    *,
    device: str | Sequence[str] = "cpu",
    n_jobs: int | None = None,
    purpose: Literal["search", "batch", "online"] = "search",
    read_options: Mapping[str, Any] | None = None,
) -> Source:
    """A search takes a chunk at a time; training holds the rows whole where that is cheap."""
    source: Source
    if type(X) is not np.ndarray and is_gpu_array(X):
        gpu = GpuMatrix(X)
        layout = Layout(gpu.shape[1], np.dtype(gpu.dtype), None, gpu.image_shape, on_gpu=True)
        parts = [Part(0, gpu.shape[0], lambda: gpu)]
        source = Source(layout, parts, [gpu.open_device(device, n_jobs)], kept={})
    elif type(X).__module__.startswith(("dask.", "dask_expr.")):
        from flashsom.sources.dask_source import open_dask

        source = open_dask(X, device, n_jobs, persist=purpose != "search")
    else:
        devices = open_devices(device, n_jobs)[: 1 if purpose == "online" else None]
        if _names_files(X):
            from flashsom.sources.files import open_files

            source = open_files(X, read_options or {}, devices)
        else:
            matrix = as_matrix(X)
            # Online training is slow to stream, and its order would depend on the dtype.
            free = matrix.in_memory and (matrix.in_place or purpose == "online")
            whole = purpose != "search" and (
                free or matrix.count * matrix.row_bytes <= sizes.HELD_BYTES
            )
            edges = sizes.chunk_edges(matrix, whole, len(devices))
            parts = [Part(a, b, partial(matrix.read, a, b)) for a, b in pairwise(edges)]
            keep = whole or (purpose == "batch" and matrix.in_place)
            source = Source(matrix.layout, parts, devices, kept={} if keep else None)
    if sample_weight is not None:
        source.weights = checked_weights(sample_weight, len(source))
    return source


def checked_weights(sample_weight: Any, count: int) -> NDArray[np.float64]:
    weights = np.asarray(to_host(sample_weight), dtype=np.float64, order="C")
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(count,)}: one weight for each row."
        )
    heaviest = weights.max()
    if not (weights.min() >= 0 and heaviest < np.inf):
        row = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[0]
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weights[row]}."
        )
    if heaviest == 0:
        raise ValueError("Every sample weight is zero. At least one row needs a positive weight.")
    return weights


def _names_files(X: Any) -> bool:
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, str | os.PathLike) or (first is not X and callable(first))
