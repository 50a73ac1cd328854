"""A run's state between epochs, and who is told of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flashsom.codebooks import Codebooks
from flashsom.system.memory import require_memory

HISTORY = ("sigma", "learning_rate", "quantization_error", "rows")
History: TypeAlias = dict[str, NDArray[np.float64]]


def empty_history() -> History:
    return {name: np.empty(0) for name in HISTORY}


@dataclass(eq=False)
class Run:
    """All that training needs in order to go on. The training rules advance it in place."""

    codebooks: Codebooks
    seed: int
    # For each epoch done: Σ weight · distance to the winner, and Σ weight.
    errors: list[tuple[float, float]] = field(default_factory=list)
    # The rows that each epoch saw. A resumed run may have had samples of other sizes.
    rows: list[float] = field(default_factory=list)
    # The sample weight that each unit won in the last batch epoch, if that was summed on the host.
    mass: NDArray[np.float64] | None = None

    @property
    def epochs_done(self) -> int:
        return len(self.errors)

    def history(self, sigmas: NDArray[Any], rates: NDArray[Any]) -> History:
        distance, weight = np.array(self.errors).reshape(-1, 2).T
        errors = np.divide(distance, weight, out=np.full(len(weight), np.nan), where=weight > 0)
        return dict(zip(HISTORY, (sigmas, rates, errors, np.array(self.rows, float)), strict=True))


@dataclass(frozen=True)
class Watchers:
    """Each is optional, so that nothing is downloaded or counted for nobody."""

    on_epoch: Callable[[int, NDArray[np.float64]], object] | None = None
    on_progress: Callable[[float], object] | None = None  # the epochs done, with fractions
    on_pause: Callable[[Run], object] | None = None  # a point from which the run can be resumed


def require_history_memory(epochs: float) -> None:
    require_memory(200 * epochs, f"The history of {epochs:,.0f} epochs", "Use fewer epochs.")
