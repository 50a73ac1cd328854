"""Batch training: one epoch loop, over any source of sums."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.codebooks import Codebooks
from flashsom.sources import Chunk, Source
from flashsom.training.run import Run, Watchers, require_history_memory
from flashsom.training.settings import Settings
from flashsom.training.subsample import Sample, epoch_samples, sample_sizes

DEFAULT_EPOCHS = 30


class BatchTraining:
    def __init__(
        self, source: Source, plain: _core.Summary, settings: Settings, start: Codebooks
    ) -> None:
        self.source = source
        self.neighborhood = settings.neighborhood
        self.epochs = int(settings.span(DEFAULT_EPOCHS))
        require_history_memory(self.epochs)
        self.sigmas = settings.sigmas(start.grid, np.arange(float(self.epochs)), self.epochs)
        self.rates = np.full(self.epochs, np.nan)
        self.draws = np.zeros(self.epochs, np.int64)
        if settings.samples_early_epochs():
            self.draws = sample_sizes(
                source, plain, start.grid, start.space, self.neighborhood, self.sigmas
            )

    def advance(self, run: Run, watchers: Watchers) -> None:
        device = self.source.device
        samples = epoch_samples(self.source, self.draws, run.epochs_done)
        for epoch, (source, sample) in enumerate(samples, run.epochs_done):
            sums, error, run.mass = _epoch_sums(source, sample, run.codebooks)
            previous = run.codebooks.on(device)
            smoothed = device.smooth(sums, previous, self.neighborhood, self.sigmas[epoch])
            run.codebooks = run.codebooks.successor(device, smoothed)
            run.errors.append(error)
            run.rows.append(len(source if sample is None else sample))
            if watchers.on_pause:
                watchers.on_pause(run)
            if watchers.on_epoch:
                watchers.on_epoch(epoch, run.codebooks.weights)
            if watchers.on_progress:
                watchers.on_progress(epoch + 1)


@dataclass(frozen=True)
class _HostSums:
    totals: NDArray[np.float64]
    mass: NDArray[np.float64]
    error: NDArray[np.float64]

    def __add__(self, other: "_HostSums") -> "_HostSums":
        # A chunk with gaps has a mass for each feature, to which the others' broadcasts.
        return _HostSums(
            self.totals + other.totals, self.mass + other.mass, self.error + other.error
        )


def _epoch_sums(
    source: Source, sample: Sample, codebooks: Codebooks
) -> tuple[_core.Sums, tuple[float, float], NDArray[np.float64] | None]:
    if source.is_whole:
        sums = _sums(sample, codebooks, source.device, source.chunk(0))
        return sums, sums.error, None
    total = source.reduce(partial(_host_sums, sample, codebooks))
    sums = source.device.upload_sums(total.totals, total.mass)
    return sums, tuple(total.error), total.mass.max(axis=1)


def _sums(sample: Sample, codebooks: Codebooks, device: _core.Device, chunk: Chunk) -> _core.Sums:
    rows = chunk.rows(device, codebooks.space)
    if sample is not None:
        rows = device.hold_some(rows, chunk.own(sample))
    return device.sum_by_winner(rows, codebooks.on(device))


def _host_sums(
    sample: Sample, codebooks: Codebooks, device: _core.Device, chunk: Chunk
) -> _HostSums:
    sums = _sums(sample, codebooks, device, chunk)
    return _HostSums(*sums.download(), np.array(sums.error))
