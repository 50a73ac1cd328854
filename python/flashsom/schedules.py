"""How `sigma` and `learning_rate` change during training.

Wherever a schedule goes, a number is a constant, a tuple `(start, end)` is `Geometric`, and a list
or an array holds one value for each epoch.

Batch training reads a schedule once in each epoch, and a single epoch takes the `end` value. Online
training reads it at the start of each epoch and at least 1,000 times over the run (at every step of
a shorter run), so the values change within a single pass too.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashsom.help_text import documented

__all__ = ["Exponential", "Geometric", "InverseTime", "Linear", "Piecewise", "Schedule"]

Values: TypeAlias = NDArray[np.float64]
ScheduleLike: TypeAlias = "float | Sequence[float] | NDArray[Any] | Schedule"


@documented
class Schedule(ABC):
    """A value that changes during training. To make your own, subclass it and define `read`."""

    @abstractmethod
    def read(self, times: Values, span: float) -> Values:
        """Give the values for a whole run.

        Parameters
        ----------
        times : ndarray of shape (n_times,)
            All the times at which the run needs a value, in epochs, rising from 0.
        span : float
            The length of the run, in epochs.

        Returns
        -------
        ndarray of shape (n_times,)
            The value at each time.
        """


@documented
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
    """A schedule that changes in equal steps.

    Parameters
    ----------
    start, end : float
        The first and the last value. Either may be zero.
    """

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
    """A schedule that changes by an equal factor at each step. A tuple `(start, end)` means this.

    Parameters
    ----------
    start, end : float
        The first and the last value, both above zero.
    """

    def _at(self, progress: Values) -> Values:
        return self.start * (self.end / self.start) ** progress


class InverseTime(_PositiveRamp):
    """The schedule start / (1 + c·t), which falls fast at first and slowly later.

    Parameters
    ----------
    start, end : float
        The first and the last value, both above zero. c is chosen so that the run reaches `end`.
    """

    def _at(self, progress: Values) -> Values:
        return self.start / (1 + (self.start / self.end - 1) * progress)


@documented
@dataclass(frozen=True)
class Exponential(Schedule):
    """The schedule start · exp(−t/tau), with t in epochs, whatever the length of the run.

    Parameters
    ----------
    start : float
        The first value.
    tau : float
        The number of epochs in which the value falls by a factor of e. It must be above zero.
    """

    start: float
    tau: float

    def __post_init__(self) -> None:
        _require_numbers(self, self.start, self.tau)
        if self.tau <= 0:
            raise ValueError(f"{self!r} needs a tau above zero.")

    def read(self, times: Values, span: float) -> Values:
        return self.start * np.exp(-times / self.tau)


@documented
@dataclass(frozen=True)
class Piecewise(Schedule):
    """A schedule in several phases.

    Parameters
    ----------
    pieces : dict
        From the first epoch of each phase to its schedule, in any form. One phase must start at 0.
        Each counts its time from zero, and lasts until the next phase or the end of the run.

    Examples
    --------
    >>> import flashsom
    >>> from flashsom.schedules import Piecewise
    >>> from sklearn.datasets import load_iris
    >>> sigma = Piecewise({0: (4, 1), 3: 0.7})
    >>> som = flashsom.SOM((8, 12), epochs=5, sigma=sigma).fit(load_iris().data)
    >>> som.history_["sigma"].round(1).tolist()
    [4.0, 2.0, 1.0, 0.7, 0.7]
    """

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
