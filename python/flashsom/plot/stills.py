"""A fresh training run, with the map kept at chosen moments."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from flashsom import _core
from flashsom.som import SOM
from flashsom.som_access import settings_of, source_for
from flashsom.sources import open_source, sizes
from flashsom.training.batch import DEFAULT_EPOCHS
from flashsom.training.online import OnlineTraining
from flashsom.training.run import Run, Watchers

# An online run on more rows than memory holds takes this many of them.
_MOST_ROWS = 200_000


class Still(NamedTuple):
    caption: str
    weights: NDArray[Any]  # (units, features)


def stills(som: SOM, X: Any, most: int) -> tuple[SOM, list[Still]]:
    """The map at its start, and up to `most` pictures of its run from there to the end."""
    som = clone(som).set_params(random_state=settings_of(som).draw_seed(), verbose=False)
    start = clone(som).set_params(epochs=0).fit(X)
    run = _online(som, start, X, most) if som.algorithm == "online" else _batch(som, X, most)
    return start, [Still("start", start.map_.flat_weights), *run]


def _moments(total: int, most: int) -> NDArray[np.int64]:
    """Up to `most` counts from 0 to `total`, closer at first, when a map changes fastest."""
    count = min(most, total + 1)
    extra = (total + 1 - count) * np.linspace(0, 1, count) ** 4
    return np.arange(count) + np.rint(extra).astype(np.int64)


def _batch(som: SOM, X: Any, most: int) -> list[Still]:
    epochs = set(_moments(int(settings_of(som).span(DEFAULT_EPOCHS)), most).tolist())
    kept = []

    def keep(epoch: int, weights: NDArray[Any]) -> None:
        if epoch + 1 in epochs:
            kept.append(Still(f"epoch {epoch + 1:,}", weights.reshape(-1, weights.shape[2])))

    som.fit(X, callback=keep)
    return kept


def _online(som: SOM, start: SOM, X: Any, most: int) -> Iterator[Still]:
    """The steps of `fit`, in its order, as one short run between each two moments."""
    source, settings = source_for(start, X, None, "online"), settings_of(som)
    rows = (source.chunk(0) if source.is_whole else source.sample(_MOST_ROWS, 0)).values
    count, seed, grid = rows.shape[0], settings.draw_seed(), start.map_.grid

    def opened(values: Any) -> Any:
        return open_source(values, device=som.device, n_jobs=som.n_jobs, purpose="online")

    @lru_cache(1)
    def order(epoch: int) -> NDArray[Any]:
        return _core.epoch_order(count, seed, epoch) if som.shuffle else np.arange(count)

    whole, codebooks = OnlineTraining.whole_run(opened(rows), settings, grid), start.map_.codebooks
    in_order = replace(settings, shuffle=False)
    # Rows are copied into their order a block at a time.
    block = max(1, sizes.CHUNK_BYTES // (8 * rows.shape[1]))
    for since, until in pairwise(_moments(whole.steps, most).tolist()):
        for first, stop in pairwise([*range(since, until, block), until]):
            epochs = range(first // count, (stop - 1) // count + 1)
            steps = np.concatenate([order(epoch) for epoch in epochs])[first % count :]
            run, piece = Run(codebooks, seed), opened(rows[steps[: stop - first]])
            OnlineTraining(piece, in_order, whole.stages, 1, first).advance(run, Watchers())
            codebooks = run.codebooks
        weights = codebooks.weights.reshape(grid.units, -1).astype(start.weights_.dtype)
        yield Still(f"epoch {epochs[-1] + 1:,}, step {until:,}", weights)
