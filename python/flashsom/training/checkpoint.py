"""A run saved between epochs, so that the same call can resume it."""

import hashlib
import json
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.codebooks import Codebooks
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source
from flashsom.sources.chunk import plain_space
from flashsom.spaces import summarize
from flashsom.storage.archive import (
    Arrays,
    FilePath,
    read_archive,
    require_arrays,
    require_fields,
    write_archive,
)
from flashsom.storage.parameter_json import encode
from flashsom.training.run import Run
from flashsom.training.settings import Settings

INTERVAL_SECONDS = 3.0
# Saving a very large map may take this share of the time at most.
_TIME_SHARE = 0.1
_ROWS_COMPARED = 64
_ROUNDING = 1e-12


class Checkpoint:
    def __init__(
        self,
        path: FilePath,
        source: Source,
        given_weights: NDArray[np.float64] | None,
        plain: _core.Summary,
        settings: Settings,
        earlier: FittedMap | None,
    ) -> None:
        self.path = Path(path)
        self.source = source
        self.settings = settings
        self.fingerprints = {
            "data": _data_fingerprint(source, given_weights, plain),
            "parameters": _parameter_fingerprint(settings, earlier),
        }
        self.moments = np.array([plain.mean, np.sqrt(plain.variance)])
        self._due = 0.0
        self._saved_epochs: int | None = None
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"The folder of the checkpoint {self.path} does not exist.")

    def resume(self) -> Run | None:
        if not self.path.exists() or self.path.stat().st_size == 0:
            return None
        with read_archive(self.path, "checkpoint") as (record, arrays):
            require_fields(record, data=str, parameters=str, seed=int)
            require_arrays(arrays, weights=3, factors=1, origin=1, moments=2, errors=2)
            other = [name for name, value in self.fingerprints.items() if record[name] != value]
            if not other and not self._has_moments(arrays["moments"]):
                other = ["data"]
            if not other:
                weights = arrays["weights"]
                space = _core.Space(self.settings.metric, arrays["factors"], arrays["origin"])
                codebooks = Codebooks(self.settings.grid(weights.shape), space, weights)
                errors = list(map(tuple, arrays["errors"].tolist()))
                self._saved_epochs = len(errors)
                return Run(codebooks, record["seed"], errors, self._rows_seen(arrays, space))
        raise ValueError(
            f"The checkpoint {self.path} is from other {' and '.join(other)}. Delete it to start "
            "afresh, or use another path."
        )

    def save_if_due(self, run: Run) -> None:
        if (began := time.monotonic()) >= self._due:
            self.save(run)
            now = time.monotonic()
            self._due = now + max(INTERVAL_SECONDS, (now - began) / _TIME_SHARE)

    def save(self, run: Run) -> None:
        if run.epochs_done == self._saved_epochs:
            return
        arrays = {
            "weights": run.codebooks.weights,
            "factors": run.codebooks.space.factors,
            "origin": run.codebooks.space.origin,
            "moments": self.moments,
            "errors": np.reshape(run.errors, (-1, 2)),
            "rows": np.array(run.rows[: run.epochs_done], float),
        }
        write_archive(self.path, "checkpoint", self.fingerprints | {"seed": run.seed}, arrays)
        self._saved_epochs = run.epochs_done

    def _rows_seen(self, arrays: dict[str, NDArray[Any]], space: _core.Space) -> list[float]:
        _, weight = arrays["errors"].T
        if (rows := arrays.get("rows")) is None:
            # A full pass has all the weight, and each row of a sample has a weight of 1.
            full = np.isclose(weight, summarize(self.source, space).total_weight, 1e-6, 0)
            rows = np.where(full, len(self.source), weight)
        if rows.shape != weight.shape:
            raise ValueError("it lacks a count of rows for each epoch")
        return list(map(float, rows))

    def _has_moments(self, saved: NDArray[np.float64]) -> bool:
        """Means and deviations see a changed cell, but their last bits depend on the processor."""
        margin = _ROUNDING * abs(self.moments).sum(axis=0)
        return not np.any(abs(saved - self.moments) > margin)


def _data_fingerprint(
    source: Source, weights: NDArray[np.float64] | None, plain: _core.Summary
) -> str:
    """What is exact on any device. The few rows see a change of order."""
    count = len(source)
    which = np.unique(np.linspace(0, count - 1, _ROWS_COMPARED).astype(np.int64))
    space = plain_space(source.schema.features)
    rows = list(source.map(partial(_gather, which, space)))
    # Zeros and NaNs have several patterns of bits.
    cells = np.nan_to_num(np.vstack([plain.minimum, plain.maximum, *rows]), nan=np.inf) + 0.0
    return _digest([count, source.schema.dtype.name], [cells, weights])


def _gather(which: Any, space: _core.Space, device: _core.Device, chunk: Chunk) -> Any:
    return device.gather(chunk.rows(device, space), chunk.own(which))


def _parameter_fingerprint(settings: Settings, earlier: FittedMap | None) -> str:
    params, arrays = dict(vars(settings)), Arrays()
    if not isinstance(settings.random_state, int | np.integer):
        # The checkpoint holds the seed that was drawn.
        params["random_state"] = None
    if settings.subsample == "auto":
        # Checkpoints of release 0.1.0 have no such parameter.
        del params["subsample"]
    start = [earlier.weights, earlier.space.factors] if earlier else []
    return _digest(encode(params, arrays), [*arrays.values(), *start])


def _digest(record: Any, arrays: Iterable[Any]) -> str:
    digest = hashlib.sha256(json.dumps(record).encode())
    for array in arrays:
        if array is not None:
            digest.update(np.ravel(array).data)
    return digest.hexdigest()
