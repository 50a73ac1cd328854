"""A fit from end to end. Nothing here changes an estimator, so a failed fit leaves it whole."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashsom.fitted_map import FittedMap
from flashsom.sources import Source
from flashsom.spaces import summarize
from flashsom.training.batch import BatchTraining
from flashsom.training.online import OnlineTraining, StreamPosition
from flashsom.training.progress import progress_bar
from flashsom.training.run import History, Run, Watchers
from flashsom.training.settings import Settings
from flashsom.training.start import fresh_start, next_start, warm_start

Callback: TypeAlias = Callable[[int, NDArray[Any]], object]


@dataclass(frozen=True)
class Outcome:
    map: FittedMap
    labels: Any
    history: History
    position: StreamPosition


def fit(
    source: Source,
    settings: Settings,
    earlier: FittedMap | None,
    callback: Callback | None,
    verbose: bool | None,
    checkpoint_path: str | os.PathLike[str] | None,
) -> Outcome:
    plain = summarize(source)
    seed, checkpoint = settings.draw_seed(), None
    if checkpoint_path is not None:
        from flashsom.training.checkpoint import Checkpoint

        checkpoint = Checkpoint(checkpoint_path, source, plain, settings, earlier)
    run = (checkpoint and checkpoint.resume()) or Run(
        warm_start(earlier, source, plain, settings)
        if earlier
        else fresh_start(source, plain, settings, seed),
        seed,
    )
    rule = BatchTraining if settings.algorithm == "batch" else OnlineTraining.whole_run
    training = rule(source, settings, run.codebooks.grid)
    dtype = source.layout.dtype
    on_epoch = callback and (lambda epoch, weights: callback(epoch, weights.astype(dtype)))
    on_pause = checkpoint.save_if_due if checkpoint else None
    with progress_bar(verbose, training.epochs) as on_progress:
        training.advance(run, Watchers(on_epoch, on_progress, on_pause))
    if checkpoint:
        checkpoint.save(run)
    position = StreamPosition(None if run.epochs_done or earlier else 0, 0, run.seed)
    return _outcome(source, run, run.history(training.sigmas, training.rates), position, dtype)


def fit_piece(
    source: Source,
    settings: Settings,
    earlier: FittedMap | None,
    history: History,
    position: StreamPosition,
) -> Outcome:
    seed = settings.draw_seed() if position.seed is None else position.seed
    if earlier:
        start = next_start(earlier, source, settings)
    else:
        start = fresh_start(source, summarize(source), settings, seed)
    run = Run(start, seed)
    training = OnlineTraining.next_piece(source, settings, start.grid, position)
    training.advance(run, Watchers())
    latest = run.history(training.sigmas, training.rates)
    history = {name: np.append(history[name], latest[name]) for name in latest}
    steps = None if position.steps is None else position.steps + len(source)
    dtype = earlier.weights.dtype if earlier else source.layout.dtype
    return _outcome(source, run, history, StreamPosition(steps, position.pieces + 1, seed), dtype)


def _outcome(
    source: Source, run: Run, history: History, position: StreamPosition, dtype: np.dtype[Any]
) -> Outcome:
    grid, space = run.codebooks.grid, run.codebooks.space
    # The labels come from the weights as rounded, so that they equal a later predict.
    fitted = FittedMap(grid, space, run.codebooks.weights.astype(dtype, copy=False))
    del run.codebooks
    return Outcome(fitted, source.collect(fitted.chunk_units, (), np.int64), history, position)
