"""Training on rows with their targets beside them, as a second layer (X-Y fused maps)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from flashsom import _core, spaces
from flashsom.analysis.pairwise import as_map
from flashsom.analysis.training_errors import with_errors
from flashsom.choices import ANGULAR, CENTERED
from flashsom.fitted_map import FittedMap
from flashsom.som import SOM
from flashsom.som_access import (
    adopt_outcome,
    settings_of,
)
from flashsom.sources import Chunk, FeatureSchema, Source, open_source, sizes
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import Block, stack
from flashsom.sources.source import Part
from flashsom.supervised.left_out import left_out_winners
from flashsom.supervised.unit_targets import unit_targets
from flashsom.training import fill_values, fitting
from flashsom.training.distinct_rows import separated
from flashsom.training.hits import count_hits
from flashsom.training.sample_weights import row_count
from flashsom.training.settings import Settings
from flashsom.training.start import checked_map, fresh_space

# A layer with a factor of zero would not be trained at all, so each keeps at least this share.
_LEAST_SHARE = 1e-20


class Fusion:
    """One supervised fit of `som`.

    In `source` and `weights`, a row that takes no part has no weight.
    """

    def __init__(self, som: SOM, X: Any, sample_weight: ArrayLike | None) -> None:
        self.som = som
        self._settings = settings_of(som)
        self.source = open_source(
            to_host(X),
            sample_weight,
            device=som.device,
            n_jobs=som.n_jobs,
            # A batch fit needs no second copy of the rows, but an online one shuffles them all.
            purpose="online" if som.algorithm == "online" else "measure",
        )
        plain = spaces.summarize(self.source)
        found = fill_values.find(self.source, plain)
        self._space, summary = fresh_space(self.source, plain, self._settings, found)
        # The target's share of a fill value's variance would drown the features.
        variances = found.variance if summary is plain else summary.variance
        self._variance = np.nansum(variances * self._space.factors**2)
        # Otherwise such a row would come back in through its target.
        takes_part = np.asarray(_zero(self._space).predict(self.source)) >= 0
        weights = self.source.weights
        self._row_count = row_count(summary.total_weight, weights)
        self.weights = np.where(takes_part, 1.0 if weights is None else weights, 0)
        if not takes_part.all():
            self.source.weights = self.weights

    def train(self, targets: NDArray[np.float64], share: float) -> NDArray[np.int64]:
        """Make `som` the fitted map of the features alone, and give the left-out winners.

        `targets` is (n, m), NaN where unknown, and takes `share` of the total variance.
        """
        som, source, features = self.som, self.source, self.source.schema.features
        settings = self._fused_settings(targets, share)
        outcome = fitting.fit(self._fused_source(targets), settings, None, None, som.verbose, None)
        weights = outcome.map.weights[..., :features].copy()
        fitted = FittedMap(outcome.map.grid, self._space, weights)
        if fitting.separates_rows(self._settings, outcome.history):
            fitted = separated(fitted, source, self._row_count)
        labels: NDArray[np.int64] = np.asarray(fitted.predict(source))
        fitted = fitted.with_hits(count_hits(labels, source.weights, fitted.grid.units))
        fitted = with_errors(fitted, source)
        adopt_outcome(som, replace(outcome, map=fitted, labels=labels), source.schema)
        if not len(sigmas := outcome.history["sigma"]):
            return labels
        return left_out_winners(
            fitted, source, self.weights, outcome.labels, som.neighborhood, sigmas[-1]
        )

    def estimate(
        self, winners: NDArray[np.int64], targets: NDArray[np.float64], together: bool
    ) -> NDArray[np.float64]:
        """(rows, cols, m): what the trained map's units predict. See `unit_targets`."""
        fitted, source = self.som.map_, self.source
        values = unit_targets(fitted, source.device, winners, targets, self.weights, together)
        return values.reshape(*fitted.grid.shape, -1)

    def _fused_settings(self, targets: NDArray[np.float64], share: float) -> Settings:
        space, init = self._space, self._settings.init
        layer = spaces.summarize(open_source(targets, self.source.weights))
        # A layer without variance needs no particular scale.
        ratio = (self._variance or 1) / (layer.variance.sum() or 1)
        factor = np.sqrt(ratio * max(share, _LEAST_SHARE) / max(1 - share, _LEAST_SHARE))
        factors = np.append(np.where(space.factors, space.factors, 1), [factor] * targets.shape[1])
        if not isinstance(init, str):
            init = checked_map(init, "init", space.factors > 0)
            init = np.dstack([init, np.tile(layer.mean, (*init.shape[:2], 1))])
        # An angle would mix the layers. Between rows of length 1, Euclidean distance ranks like it.
        metric = "euclidean" if space.metric in ANGULAR else space.metric
        return replace(self._settings, metric=metric, scale=1 / factors, init=init)

    def _fused_source(self, targets: NDArray[np.float64]) -> Source:
        """The rows with the targets as more columns. Large dense data is joined chunk by chunk."""
        source = self.source
        schema = FeatureSchema(source.schema.features + targets.shape[1], source.schema.dtype)
        reads = [partial(self._read, targets, index) for index in range(len(source.parts))]
        parts = [part._replace(read=read) for part, read in zip(source.parts, reads, strict=True)]
        small = len(source) * schema.features * schema.dtype.itemsize <= sizes.HELD_BYTES
        if small and len(source.devices) == 1:
            parts = [Part(0, len(source), lambda: stack([read() for read in reads]))]
        keep = small or source.is_whole or sparse.issparse(source.chunk(0).values)
        return Source(schema, parts, source.devices, source.weights, {} if keep else None)

    def _read(self, targets: NDArray[np.float64], index: int) -> Block:
        chunk, dtype = self.source.chunk(index), self.source.schema.dtype
        rows, beside = chunk.values, targets[chunk.span]
        if self._space.metric in ANGULAR:
            rows = _directions(self._space, self.source.device, chunk)
        if sparse.issparse(rows):
            return sparse.hstack([rows, sparse.csr_array(beside)], format="csr", dtype=dtype)
        return np.hstack([rows, beside], dtype=dtype)


def _zero(space: _core.Space) -> FittedMap:
    return as_map(space, np.zeros((1, len(space.factors))))


def _directions(space: _core.Space, device: _core.Device, chunk: Chunk) -> Block:
    """The rows as an angular metric prepares them."""
    if not sparse.issparse(chunk.values):
        return device.gather(chunk.rows(device, space), np.arange(len(chunk)))
    if space.metric in CENTERED:
        raise ValueError(
            f"Supervised training under metric={space.metric!r} centres each row, which would make "
            "sparse rows dense. Use metric='cosine', or pass X.toarray()."
        )
    lengths = _zero(_core.Space("euclidean", space.factors)).chunk_distances(device, chunk).ravel()
    rows = chunk.values.astype(np.float64)
    rows.data /= np.where(lengths > 0, lengths, 1).repeat(np.diff(rows.indptr))
    return rows
