"""A map's parameters, checked."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from flashsom import _core
from flashsom.choices import CHOICES
from flashsom.schedules import Geometric, PerEpoch, Schedule, Values, as_schedule

_BESIDE_CHOICES = {
    "init": ", or an array (rows, cols, features)",
    "scale": ", None, or one divisor per feature",
}


@dataclass(frozen=True, eq=False)
class Settings:
    """The parameters that decide what a fit gives. `SOM` documents them."""

    shape: Any
    lattice: str
    boundary: str
    neighborhood: str
    metric: str
    scale: Any
    init: Any
    n_trials: int
    algorithm: str
    epochs: float | None
    subsample: bool | str
    sigma: Any
    learning_rate: Any
    shuffle: bool
    random_state: Any

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if value not in allowed if isinstance(value, str) else name not in _BESIDE_CHOICES:
                choices = ", ".join(map(repr, allowed)) + _BESIDE_CHOICES.get(name, "")
                self._refuse(name, f"one of {choices}")
        if self.shape is not None:
            sides = self.shape if isinstance(self.shape, tuple | list | np.ndarray) else ()
            if np.shape(sides) != (2,) or not all(_is_whole(side, 1) for side in sides):
                self._refuse("shape", "None or (rows, cols), two whole numbers of at least 1")
            if int(sides[0]) * int(sides[1]) > _core.MAX_UNITS:
                self._refuse("shape", f"of at most {_core.MAX_UNITS:,} units")
            self.grid(self.shape)
        if not _is_whole(self.n_trials, 1) or self.n_trials >= 2**31:
            self._refuse("n_trials", "a whole number from 1 to 2**31 - 1")
        if not isinstance(self.shuffle, bool | np.bool_):
            self._refuse("shuffle", "True or False")
        if not isinstance(self.subsample, bool | np.bool_) and str(self.subsample) != "auto":
            self._refuse("subsample", "'auto', True or False")
        if self.algorithm == "online" and str(self.subsample) == "True":
            self._refuse("subsample", "'auto' or False unless algorithm='batch'")
        if self.epochs is not None:
            if not (isinstance(self.epochs, Real) and 0 <= self.epochs < math.inf):
                self._refuse("epochs", "None or a finite number that is not negative")
            if self.algorithm == "batch" and self.epochs % 1:
                self._refuse("epochs", "a whole number unless algorithm='online'")
        if self.algorithm == "batch" and self.learning_rate is not None:
            self._refuse("learning_rate", "None unless algorithm='online': batch training has none")
        self._schedule("sigma")
        self._schedule("learning_rate")

    def grid(self, shape: Any) -> _core.Grid:
        return _core.Grid(int(shape[0]), int(shape[1]), self.lattice, self.boundary)

    def grid_of(self, weights: NDArray[Any], name: str) -> _core.Grid:
        shape = weights.shape[:2]
        if self.shape is not None and tuple(self.shape) != shape:
            raise ValueError(
                f"shape={self.shape} differs from the shape {shape} of {name}. Use shape=None."
            )
        return self.grid(shape)

    def draw_seed(self) -> int:
        state = self.random_state
        if isinstance(state, Integral):
            if not 0 <= int(state) < 2**63:
                self._refuse("random_state", "None, a generator, or a number from 0 to 2**63 - 1")
            return int(state)
        if isinstance(state, np.random.Generator):
            return int(state.integers(2**63))
        return int(check_random_state(state).randint(2**63 - 1, dtype=np.int64))

    def span(self, default: float) -> float:
        """The number of epochs: as given, else a per-epoch array's length, else `default`."""
        given = self._given_span()
        return default if given is None else given

    def samples_early_epochs(self) -> bool:
        return self._given_span() is None if self.subsample == "auto" else bool(self.subsample)

    def sigmas(self, grid: _core.Grid, times: Values, span: float) -> Values:
        side = max(grid.shape)
        end = min(0.65, side / 10) if self.neighborhood == "gaussian" else min(1, side / 8)
        return self._read("sigma", Geometric(side / 4, end), times, span, math.inf)

    def rates(self, times: Values, span: float) -> Values:
        return self._read("learning_rate", Geometric(0.5, 0.01), times, span, 1)

    def _given_span(self) -> float | None:
        if self.epochs is not None:
            return self.epochs
        for name in ("sigma", "learning_rate"):
            if isinstance(schedule := self._schedule(name), PerEpoch):
                return len(schedule.values)
        return None

    def _schedule(self, name: str) -> Schedule | None:
        form = getattr(self, name)
        try:
            return None if form is None else as_schedule(form)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _read(self, name: str, default: Schedule, times: Values, span: float, top: float) -> Values:
        if len(times) == 0:
            return np.empty(0)
        schedule = self._schedule(name) or default
        try:
            values = np.asarray(schedule.read(times, span), dtype=np.float64)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        wrong = ~((values >= 0) & (values <= top) & np.isfinite(values))
        if wrong.any():
            allowed = "between 0 and 1" if top == 1 else "finite and not negative"
            raise ValueError(f"{name} must be {allowed}, but reaches {values[wrong][0]}.")
        return values

    def _refuse(self, name: str, allowed: str) -> None:
        raise ValueError(f"{name} must be {allowed}, but got {getattr(self, name)!r}.")


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
