"""Online training: schedules become stages of steps, which the core runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.sources import Chunk, Source
from flashsom.sources.disk_shuffle import shuffled_on_disk
from flashsom.training.run import Run, Watchers, require_history_memory
from flashsom.training.settings import Settings

STEPS_PER_UNIT = 500
LEAST_READINGS = 1000
# Whole epochs of about this many steps are one call of the core. Runs pause at the same places
# with and without a checkpoint, so both give the same bits.
STEPS_PER_CALL = 1 << 20


@dataclass(frozen=True)
class Stages:
    """Steps from `starts[i]` on use `sigmas[i]` and `rates[i]`. The last stage never ends."""

    starts: NDArray[np.int64]
    sigmas: NDArray[np.float64]
    rates: NDArray[np.float64]

    @classmethod
    def read(cls, settings: Settings, grid: _core.Grid, epoch: int, epochs: float) -> Self:
        """Read the schedules over `epochs` of `epoch` steps. Every epoch begins a stage."""
        steps = step_count(epoch, epochs)
        per_epoch = min(epoch, math.ceil(LEAST_READINGS / epochs)) if steps else 1
        starts = np.arange(math.ceil(epochs * per_epoch)) * epoch // per_epoch
        starts = starts[starts < steps]
        times = starts / epoch
        sigmas, rates = settings.sigmas(grid, times, epochs), settings.rates(times, epochs)
        changes = np.ones(len(starts), bool)
        changes[1:] = (sigmas[1:] != sigmas[:-1]) | (rates[1:] != rates[:-1])
        return cls(starts[changes], sigmas[changes], rates[changes])

    def at(self, steps: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        stage = np.searchsorted(self.starts, steps, "right") - 1
        return self.sigmas[stage], self.rates[stage]

    def between(self, first: int, stop: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The ends (counted from `first`), sigmas and rates of a stretch of steps."""
        a, b = np.searchsorted(self.starts, (first, stop - 1), "right")
        ends = np.append(self.starts[a:b], stop) - first
        return ends, self.sigmas[a - 1 : b], self.rates[a - 1 : b]


@dataclass(frozen=True)
class StreamPosition:
    """How far `partial_fit` has come. `steps` is `None` on a map that is past its schedule.

    `rows` counts those so far with a positive sample weight, and `weight` is their sum.
    """

    steps: int | None = None
    pieces: int = 0
    seed: int | None = None
    rows: int = 0
    weight: float = 0.0


def normalize_weights(source: Source, position: StreamPosition) -> StreamPosition:
    """Divide the source's sample weights by the mean of all so far, and count them in.

    The learning rate is then that of an average row, whatever the unit of the weights.
    """
    given = source.weights
    rows = position.rows + (len(source) if given is None else int(np.count_nonzero(given)))
    weight = position.weight + (len(source) if given is None else float(given.sum()))
    if weight != rows:
        source.weights = (np.ones(len(source)) if given is None else given) * (rows / weight)
    return StreamPosition(position.steps, position.pieces, position.seed, rows, weight)


def step_count(epoch: int, epochs: float) -> int:
    return max(1, round(epoch * epochs)) if epochs else 0


class OnlineTraining:
    """`epochs` passes over a source, which begin at `first_step` of the stages."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        stages: Stages,
        epochs: float,
        first_step: int = 0,
        first_epoch: int = 0,
    ) -> None:
        self.source = source
        self.settings = settings
        self.stages = stages
        self.epochs = epochs
        self.first_step = first_step
        self.first_epoch = first_epoch
        self.steps = step_count(len(source), epochs)
        starts = np.arange(0, self.steps, len(source))
        self.sigmas, self.rates = stages.at(first_step + starts)
        self._rows = np.diff(starts, append=self.steps)

    @classmethod
    def whole_run(cls, source: Source, settings: Settings, grid: _core.Grid) -> Self:
        epochs = settings.span(math.ceil(STEPS_PER_UNIT * grid.units / len(source)))
        require_history_memory(epochs)
        return cls(source, settings, Stages.read(settings, grid, len(source), epochs), epochs)

    @classmethod
    def next_piece(
        cls, source: Source, settings: Settings, grid: _core.Grid, position: StreamPosition
    ) -> Self:
        """One pass, further along a schedule whose epochs share 500 steps per unit."""
        epochs = settings.span(1) or 1
        require_history_memory(epochs)
        epoch = math.ceil(STEPS_PER_UNIT * grid.units / epochs)
        stages = Stages.read(settings, grid, epoch, epochs)
        first_step = int(stages.starts[-1]) if position.steps is None else position.steps
        return cls(source, settings, stages, 1, first_step, position.pieces)

    def advance(self, run: Run, watchers: Watchers) -> None:
        run.rows = self._rows.tolist()
        if self.settings.shuffle and not self.source.is_whole and run.epochs_done < self.epochs:
            # A map forgets within one chunk, so every chunk must hold all kinds of rows.
            with shuffled_on_disk(self.source, run.seed) as mixed:
                self._advance(mixed, run, watchers)
        else:
            self._advance(self.source, run, watchers)

    def _advance(self, source: Source, run: Run, watchers: Watchers) -> None:
        count = len(source)
        while (done := run.epochs_done * count) < self.steps:
            if source.is_whole:
                stop = min(self.steps, done + math.ceil(STEPS_PER_CALL / count) * count)
                chunk = source.chunk(0)
                errors = self._train(run, chunk, done, stop, run.seed, watchers, watchers.on_epoch)
                run.errors += map(tuple, errors.tolist())
            else:
                self._stream_epoch(source, run, done, watchers)
            if watchers.on_pause:
                watchers.on_pause(run)

    def _stream_epoch(self, source: Source, run: Run, done: int, watchers: Watchers) -> None:
        """Shuffles the chunks, and the rows within each."""
        epoch, parts = run.epochs_done, len(source.parts)
        order = _core.epoch_order(parts, run.seed, self.first_epoch + epoch).tolist()
        total = np.zeros(2)
        for chunk in source.chunks(order if self.settings.shuffle else None):
            stop = min(self.steps, done + len(chunk))
            total += self._train(run, chunk, done, stop, run.seed + chunk.start, watchers)[0]
            if (done := stop) == self.steps:
                break
        run.errors.append((total[0], total[1]))
        if watchers.on_epoch:
            watchers.on_epoch(epoch, run.codebooks.weights)

    def _train(
        self,
        run: Run,
        chunk: Chunk,
        first: int,
        stop: int,
        seed: int,
        watchers: Watchers,
        on_epoch: Callable[[int, NDArray[np.float64]], object] | None = None,
    ) -> NDArray[np.float64]:
        device, report = self.source.device, watchers.on_progress
        codebook, errors = device.train_online(
            chunk.rows(device, run.codebooks.space),
            run.codebooks.on(device),
            self.settings.neighborhood,
            *self.stages.between(self.first_step + first, self.first_step + stop),
            shuffle=bool(self.settings.shuffle),
            seed=seed,
            first_epoch=self.first_epoch + run.epochs_done,
            on_epoch=on_epoch,
            on_progress=(lambda n: report((first + n) / len(self.source))) if report else None,
        )
        run.codebooks = run.codebooks.successor(device, codebook)
        if report:
            report(stop / len(self.source))
        return errors
