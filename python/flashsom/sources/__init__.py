"""Turns whatever a user passes as `X` into a checked `Source` of row chunks."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.dataset import Dataset
from flashsom.readers import user_columns
from flashsom.readers.objects import category_columns
from flashsom.sources import sizes
from flashsom.sources.chunk import Chunk
from flashsom.sources.files import first_rows
from flashsom.sources.gpu_arrays import GpuMatrix, is_gpu_array, to_host
from flashsom.sources.matrices import Matrix, as_matrix, unmasked
from flashsom.sources.schema import FeatureSchema, check_schema
from flashsom.sources.source import Part, Source
from flashsom.system.devices import open_devices
from flashsom.system.memory import require_memory

__all__ = [
    "Chunk",
    "FeatureSchema",
    "Purpose",
    "Source",
    "check_schema",
    "checked_weights",
    "open_source",
    "user_columns",
]

# A "search" hands the core's results over as they are, while a "measure" works on them further and
# must keep its intermediates small.
Purpose: TypeAlias = Literal["measure", "search", "batch", "online"]
_TRAINING = ("batch", "online")


def open_source(
    X: Any,
    sample_weight: Any = None,
    *,
    device: str | Sequence[str] = "cpu",
    n_jobs: int | None = None,
    purpose: Purpose = "measure",
) -> Source:
    """The rows are one chunk where the purpose gains by it and memory allows."""
    source: Source
    if type(X) is not np.ndarray and is_gpu_array(X):
        gpu = GpuMatrix(X)
        schema = FeatureSchema(
            gpu.shape[1], np.dtype(gpu.dtype), None, gpu.image_shape, on_gpu=True
        )
        parts = [Part(0, gpu.shape[0], lambda: gpu)]
        source = Source(schema, parts, [gpu.open_device(device, n_jobs)], kept={})
    elif type(X).__module__.startswith(("dask.", "dask_expr.")):
        from flashsom.sources.dask_source import open_dask

        if hasattr(X, "map_partitions") and (typed := category_columns(X)):
            raise ValueError(
                f"Column {X.columns[typed[0]]!r} holds categories, which a Dask DataFrame cannot "
                "give. Use flashsom.readers.open_rows(paths, categorical=...), or make it numeric."
            )
        source = open_dask(X, device, n_jobs, training=purpose in _TRAINING)
    else:
        devices = open_devices(device, n_jobs)[: 1 if purpose == "online" else None]
        X = X if type(X) is np.ndarray else first_rows(X)
        source = _local_source(as_matrix(X), devices, purpose)
        if isinstance(X, Dataset):
            source.file_starts = [0, *(row for row in X.file_starts if 0 < row < len(source))]
    if sample_weight is not None:
        source.weights = checked_weights(sample_weight, len(source))
    return source


def checked_weights(sample_weight: Any, count: int) -> NDArray[np.float64]:
    weights = np.asarray(unmasked(to_host(sample_weight)), dtype=np.float64, order="C")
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


def _local_source(matrix: Matrix, devices: Sequence[_core.Device], purpose: Purpose) -> Source:
    size = matrix.count * matrix.row_bytes
    whole = (
        (purpose != "measure" and matrix.in_memory and matrix.in_place)
        or (purpose in _TRAINING and size <= sizes.HELD_BYTES)
        # The order in which online training takes rows must not depend on their dtype.
        or (purpose == "online" and matrix.in_memory)
    )
    if whole and not matrix.in_place:
        require_memory(size, "Converting X", "Pass it as float32 rows, or as a .npy file.")
    edges = sizes.chunk_edges(matrix, whole, len(devices))
    parts = [
        Part(start, stop, partial(matrix.read, start, stop)) for start, stop in pairwise(edges)
    ]
    return Source(matrix.schema, parts, devices, kept={} if whole else None)
