"""How `sigma` and `learning_rate` change over a run.

Wherever a schedule goes, a number is a constant, a tuple `(start, end)` is `Geometric`, and a list
or array holds one value for each epoch.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Exponential", "Geometric", "InverseTime", "Linear", "Piecewise", "Schedule"]

Values: TypeAlias = NDArray[np.float64]
ScheduleLike: TypeAlias = "float | Sequence[float] | NDArray[Any] | Schedule"


class Schedule(ABC):
    """A value that changes over a run."""

    @abstractmethod
    def read(self, times: Values, span: float) -> Values:
        """The values at `times`: all the readings of a run of `span` epochs, rising, in epochs."""


@dataclass(frozen=True)
class _Ramp(Schedule):
    start: float
    end: float

    def __post_init__(self) -> None:
        _require_numbers(self, self.start, self.end)

    def read(self, times: Values, span: float) -> Values:
        if self.start == self.end or times[-1] == 0:
            return np.full(len(times), float(self.end))
        values = self._at(times / times[-1])
        # Rounding must not take a rate of 1 past its bound, or a bubble's radius below its end.
        values[-1] = self.end
        return values.clip(min(self.start, self.end), max(self.start, self.end))

    @abstractmethod
    def _at(self, progress: Values) -> Values: ...


class Linear(_Ramp):
    """From `start` at the first reading to `end` at the last, in equal steps."""

    def _at(self, progress: Values) -> Values:
        return self.start + (self.end - self.start) * progress


class _PositiveRamp(_Ramp):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start != self.end and min(self.start, self.end) <= 0:
            raise ValueError(
                f"{self!r} needs both ends above zero. Use schedules.Linear to reach zero; "
                "negative values are not allowed."
            )


class Geometric(_PositiveRamp):
    """From `start` to `end`, by an equal factor at each step."""

    def _at(self, progress: Values) -> Values:
        return self.start * (self.end / self.start) ** progress


class InverseTime(_PositiveRamp):
    """From `start` to `end` as start / (1 + c·t)."""

    def _at(self, progress: Values) -> Values:
        return self.start / (1 + (self.start / self.end - 1) * progress)


@dataclass(frozen=True)
class Exponential(Schedule):
    """start · e^(−t/tau), with t in epochs."""

    start: float
    tau: float

    def __post_init__(self) -> None:
        _require_numbers(self, self.start, self.tau)
        if self.tau <= 0:
            raise ValueError(f"{self!r} needs a tau above zero.")

    def read(self, times: Values, span: float) -> Values:
        return self.start * np.exp(-times / self.tau)


@dataclass(frozen=True)
class Piecewise(Schedule):
    """`{first_epoch: schedule}`. Each piece starts its clock at zero and spans up to the next."""

    pieces: Mapping[int, ScheduleLike]

    def __post_init__(self) -> None:
        _require_numbers(self, *self.pieces)
        if min(self.pieces, default=None) != 0:
            raise ValueError(f"The first piece of {self!r} must start at epoch 0.")
        for piece in self.pieces.values():
            as_schedule(piece)

    def read(self, times: Values, span: float) -> Values:
        values = np.empty(len(times))
        firsts = sorted(self.pieces)
        for first, end in zip(firsts, [*firsts[1:], span], strict=True):
            inside = (times >= first) & (times < end)
            own = times[inside] - first
            if len(own) == 0:
                continue
            # A run that stops inside a piece does not hurry it to its end.
            unread = [max(own[-1], end - first - 1)] if end > span else []
            piece = as_schedule(self.pieces[first])
            values[inside] = piece.read(np.append(own, unread), end - first)[: len(own)]
        return values


@dataclass(frozen=True, eq=False)
class PerEpoch(Schedule):
    """What a list or an array stands for: each value holds through its epoch."""

    values: Values

    def read(self, times: Values, span: float) -> Values:
        if len(self.values) != math.ceil(span):
            raise ValueError(
                f"A list or array needs one value per epoch: {math.ceil(span)} here, but it has "
                f"{len(self.values)}. For a start and an end, use a tuple."
            )
        return self.values[times.astype(np.intp)]


def as_schedule(form: object) -> Schedule:
    """The schedule that a number, tuple, list or array stands for."""
    if isinstance(form, Schedule):
        return form
    if isinstance(form, np.ndarray) and form.ndim == 0:
        form = form.item()
    if isinstance(form, Real):
        return Linear(float(form), float(form))
    if isinstance(form, tuple):
        if len(form) == 2:
            return Geometric(*form)
    elif (values := np.asarray(form)).ndim == 1 and values.dtype.kind in "iuf" and len(values):
        return PerEpoch(values.astype(np.float64))
    raise ValueError(
        "A schedule is a number, a tuple (start, end), a list or array with one value per epoch, "
        f"or one of flashsom.schedules, but got {form!r}."
    )


def _require_numbers(schedule: Schedule, *values: object) -> None:
    if not all(isinstance(value, Real) and math.isfinite(value) for value in values):
        raise ValueError(f"{schedule!r} needs finite numbers.")
