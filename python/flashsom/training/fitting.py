"""A fit from end to end. Nothing here changes an estimator, so a failed fit leaves it whole.

Data on disk is read once for the scales and ranges (twice under an angular metric), once for the
initial map's sample, once for each 256 MiB of the early epochs' samples, once for each full epoch
and once for the labels. Far outliers in every column take one more pass, suspected fill values up
to three, and a few distinct rows one.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashsom.fitted_map import FittedMap
from flashsom.sources import Source
from flashsom.spaces import column_statistics, summarize
from flashsom.training import fill_values
from flashsom.training.batch import BatchTraining
from flashsom.training.distinct_rows import separated
from flashsom.training.hits import as_rows, carried_hits, count_hits, search_hits
from flashsom.training.online import OnlineTraining, StreamPosition, normalize_weights
from flashsom.training.progress import progress_bar
from flashsom.training.run import History, Run, Watchers
from flashsom.training.sample_weights import row_count
from flashsom.training.settings import Settings
from flashsom.training.start import fresh_start, next_start, warm_start

Callback: TypeAlias = Callable[[int, NDArray[Any]], object]

# A piece of a stream is searched for fill values only if its error is this many times the last.
_ERROR_JUMP = 10
# In a shorter run, the last epoch moves the units away from the rows that they won in it.
_SETTLED_EPOCHS = 10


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
    given_weights, position = source.weights, StreamPosition()
    if settings.algorithm == "online":
        position = normalize_weights(source, position)
    plain = summarize(source)
    seed, checkpoint = settings.draw_seed(), None
    if checkpoint_path is not None:
        from flashsom.training.checkpoint import Checkpoint

        checkpoint = Checkpoint(checkpoint_path, source, given_weights, plain, settings, earlier)
    run = (checkpoint and checkpoint.resume()) or Run(
        warm_start(earlier, source, plain, settings)
        if earlier
        else fresh_start(source, plain, settings, seed),
        seed,
    )
    training = (
        BatchTraining(source, plain, settings, run.codebooks)
        if settings.algorithm == "batch"
        else OnlineTraining.whole_run(source, settings, run.codebooks.grid)
    )
    dtype = source.schema.dtype
    on_epoch = callback and (lambda epoch, weights: callback(epoch, weights.astype(dtype)))
    on_pause = checkpoint.save_if_due if checkpoint else None
    with progress_bar(verbose, training.epochs) as on_progress:
        training.advance(run, Watchers(on_epoch, on_progress, on_pause))
    if checkpoint:
        checkpoint.save(run)
    position = replace(position, steps=None if run.epochs_done or earlier else 0, seed=run.seed)
    history, fitted = run.history(training.sigmas, training.rates), _release(run, dtype)
    trained = fitted
    if separates_rows(settings, history, goes_on=earlier is not None):
        fitted = separated(fitted, source, row_count(plain.total_weight, source.weights))
    settled = fitted is trained and run.epochs_done >= _SETTLED_EPOCHS
    labels, hits = _winners(source, fitted, run.mass if settled else None)
    return Outcome(fitted.with_hits(hits), labels, history, position)


def separates_rows(settings: Settings, history: History, goes_on: bool = False) -> bool:
    """Not where the user has laid down the run, nor where the radius asks for a smooth map."""
    start_given = goes_on or not isinstance(settings.init, str)
    given = settings.sigma is not None and (start_given or settings.learning_rate is not None)
    return not given and len(history["sigma"]) > 0 and bool(history["sigma"][-1] <= 1)


def fit_piece(
    source: Source,
    settings: Settings,
    earlier: FittedMap | None,
    history: History,
    position: StreamPosition,
) -> Outcome:
    seed = settings.draw_seed() if position.seed is None else position.seed
    position = normalize_weights(source, position)
    if earlier:
        start = next_start(earlier, source, settings)
    else:
        start = fresh_start(source, summarize(source), settings, seed)
    run = Run(start, seed)
    training = OnlineTraining.next_piece(source, settings, start.grid, position)
    training.advance(run, Watchers())
    latest = run.history(training.sigmas, training.rates)
    errors = history["quantization_error"][-1:]
    if earlier and not any(latest["quantization_error"] <= _ERROR_JUMP * errors):
        fill_values.check_new_rows(source, column_statistics(source), earlier)
    history = {name: np.append(history[name], latest[name]) for name in latest}
    steps = None if position.steps is None else position.steps + len(source)
    dtype = earlier.weights.dtype if earlier else source.schema.dtype
    position = replace(position, steps=steps, pieces=position.pieces + 1, seed=seed)
    fitted = _release(run, dtype)
    labels, hits = _winners(source, fitted)
    if earlier is None:
        fitted = fitted.with_hits(hits)
    elif earlier.hits is not None:
        # One piece cannot stand for the rows of a map that came without hits.
        error = latest["quantization_error"][-1]
        fitted = fitted.with_hits(hits + carried_hits(earlier, fitted, error))
    return Outcome(fitted, labels, history, position)


def _release(run: Run, dtype: np.dtype[Any]) -> FittedMap:
    """The run's map in the data's precision. Its float64 weights are freed."""
    grid, space = run.codebooks.grid, run.codebooks.space
    fitted = FittedMap(grid, space, run.codebooks.weights.astype(dtype, copy=False))
    del run.codebooks
    return fitted


def _winners(
    source: Source, fitted: FittedMap, mass: NDArray[np.float64] | None = None
) -> tuple[Any, NDArray[np.float64]]:
    """The labels and the hits. Where labels are lazy, the last epoch's `mass` saves a pass."""
    # The labels come from the weights as rounded, so that they equal a later predict.
    labels = source.collect(fitted.chunk_units, (), np.int64)
    if isinstance(labels, np.ndarray):
        return labels, count_hits(labels, source.weights, fitted.grid.units)
    return labels, search_hits(fitted, source) if mass is None else as_rows(mass, source.weights)
