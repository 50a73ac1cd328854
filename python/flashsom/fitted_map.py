"""A trained map, and the searches on it."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flashsom import _core
from flashsom.codebooks import Codebooks
from flashsom.sources import Chunk, Source
from flashsom.sources.gpu_arrays import GpuMatrix


class ClusterTree(NamedTuple):
    """What rows showed of a map's clusters, so that it can be cut at any count without them."""

    # (2, m - 1): a spanning tree of the m units that win rows, counted among themselves. Without
    # its first k - 1 links, it falls into k clusters.
    links: NDArray[np.intp]
    n_clusters: int  # the count to take when none is given


class TrainingErrors(NamedTuple):
    """What a sample of a map's own rows showed of its fit."""

    quantization: float
    topographic: float
    # (101,): p% of the rows lay no farther from their winner than `percentiles[p]`.
    percentiles: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class FittedMap:
    """Immutable. `weights` is (rows, cols, features) in the data's units, NaN where left out.

    `hits`, the rows that each unit wins, and `cluster_tree` are kept for clustering without rows,
    and `errors` for judging later rows.
    Methods that take `(device, chunk)` are jobs for a `Source`. Unit -1 is a row with no part.
    """

    grid: _core.Grid
    space: _core.Space
    weights: NDArray[Any] = field(repr=False)
    hits: NDArray[np.float64] | None = field(default=None, repr=False)
    cluster_tree: ClusterTree | None = field(default=None, repr=False)
    errors: TrainingErrors | None = field(default=None, repr=False)
    codebooks: Codebooks = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.weights.flags.writeable = False
        object.__setattr__(self, "codebooks", Codebooks(self.grid, self.space, self.weights))

    def __reduce__(self) -> tuple[Any, ...]:
        kept = self.hits, self.cluster_tree, self.errors
        return FittedMap, (self.grid, self.space, self.weights, *kept)

    def with_hits(self, hits: NDArray[np.float64], tree: ClusterTree | None = None) -> Self:
        """The same map with these hits. No rows leave it no hits."""
        return self._with(hits=hits if hits.any() else None, cluster_tree=tree)

    def with_errors(self, errors: TrainingErrors | None) -> Self:
        return self._with(errors=errors)

    def _with(self, **kept: Any) -> Self:
        """A twin, with the codebooks still on their devices."""
        twin = replace(self, **kept)
        object.__setattr__(twin, "codebooks", self.codebooks)
        return twin

    @property
    def flat_weights(self) -> NDArray[Any]:
        """(units, features)."""
        return self.weights.reshape(self.grid.units, -1)

    def unit_distances(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
        """The metric's distance between the units `a[i]` and `b[i]`."""
        return _core.unit_distances(self.space, self.flat_weights, a, b)

    def are_apart(self, units: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether each row's first and last unit are neither the same nor neighbours."""
        best, second = np.maximum(units[:, 0], 0), np.maximum(units[:, -1], 0)
        apart: NDArray[np.bool_] = (best != second) & ~self.grid.are_neighbors(best, second)
        return apart

    def positions(self, units: Any) -> NDArray[np.float64]:
        """Each unit's x, y, and NaN for -1."""
        places: NDArray[np.float64] = self._places.take(units, axis=0)
        return places

    @cached_property
    def _places(self) -> NDArray[np.float64]:
        return np.vstack([self.grid.positions().reshape(-1, 2), [np.nan, np.nan]])

    def chunk_units(self, device: _core.Device, chunk: Chunk) -> NDArray[np.int64]:
        return device.predict(*self._held(device, chunk))

    def chunk_winners(
        self, k: int, device: _core.Device, chunk: Chunk
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        return device.winners(*self._held(device, chunk), k)

    def chunk_distances(self, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
        return device.distances(*self._held(device, chunk)).reshape(-1, *self.grid.shape)

    def predict(self, source: Source) -> Any:
        if gpu := self._on_gpu(source):
            return gpu[0].predict(*gpu[1:])
        return source.collect(self.chunk_units, (), np.int64)

    def transform(self, source: Source) -> Any:
        if gpu := self._on_gpu(source):
            return gpu[0].lookup(self._places[:-1], self.predict(source))
        return source.collect(self._chunk_positions, (2,), np.float64)

    def embed(self, source: Source) -> Any:
        return source.collect(self._chunk_embedding, (2,), np.float64)

    def winners(self, source: Source, k: int) -> tuple[Any, Any]:
        if not isinstance(k, int | np.integer) or not 1 <= k <= self.grid.units:
            raise ValueError(
                f"k must be a whole number from 1 to the map's {self.grid.units} units, "
                f"but got {k!r}."
            )
        if gpu := self._on_gpu(source):
            return gpu[0].winners(*gpu[1:], k)
        job = partial(self.chunk_winners, int(k))
        distances, units = source.collect_each(job, (k,), np.float64, np.int64)
        return distances, units

    def distances(self, source: Source) -> Any:
        if gpu := self._on_gpu(source):
            return gpu[0].distances(*gpu[1:]).reshape(-1, *self.grid.shape)
        return source.collect(self.chunk_distances, self.grid.shape, np.float64)

    def quantization_error(self, source: Source) -> float:
        return _mean(source.reduce(self._chunk_quantization))

    def topographic_error(self, source: Source) -> float:
        return _mean(source.reduce(self._chunk_topography))

    def _held(self, device: _core.Device, chunk: Chunk) -> tuple[_core.Rows, _core.Codebook]:
        return chunk.rows(device, self.space), self.codebooks.on(device)

    def _on_gpu(
        self, source: Source
    ) -> tuple[GpuMatrix, _core.Device, _core.Rows, _core.Codebook] | None:
        """The rows' own GPU array, which makes results of its kind, and its arguments."""
        if not source.schema.on_gpu:
            return None
        chunk = source.chunk(0)
        return chunk.values, source.device, *self._held(source.device, chunk)

    def _chunk_positions(self, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
        return self.positions(self.chunk_units(device, chunk))

    def _chunk_embedding(self, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
        from flashsom.analysis import embedding

        k = min(embedding.NEIGHBORS, self.grid.units)
        return embedding.positions(self.grid, *self.chunk_winners(k, device, chunk))

    def _chunk_quantization(self, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
        distances, units = self.chunk_winners(1, device, chunk)
        return _weighted_total(distances[:, 0], units[:, 0] >= 0, chunk)

    def _chunk_topography(self, device: _core.Device, chunk: Chunk) -> NDArray[np.float64]:
        units = self.chunk_winners(min(2, self.grid.units), device, chunk)[1]
        return _weighted_total(self.are_apart(units), units[:, 0] >= 0, chunk)


def _weighted_total(
    values: NDArray[Any], takes_part: NDArray[np.bool_], chunk: Chunk
) -> NDArray[np.float64]:
    if chunk.weights is None:
        return np.array([values[takes_part].sum(), np.count_nonzero(takes_part)], np.float64)
    weights = chunk.weights[takes_part]
    return np.array([(values[takes_part] * weights).sum(), weights.sum()])


def _mean(total: NDArray[np.float64]) -> float:
    if total[1] == 0:
        raise ValueError("No row of X takes part: nothing is observed that the map can compare.")
    return float(total[0] / total[1])
