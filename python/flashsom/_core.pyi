"""The native core. `cpp/device/device.hpp` and `cpp/map/space.hpp` give the definitions.

Every call checks its arguments (`ValueError`, `TypeError`), releases the GIL, and answers Ctrl-C.
"""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_UNITS: int
MAX_FEATURES: int
MAX_HELD_ROWS: int
CUDA_BUILD: str | None
METRICS: tuple[str, ...]
ANGULAR_METRICS: tuple[str, ...]
CENTERED_METRICS: tuple[str, ...]
LATTICES: tuple[str, ...]
BOUNDARIES: tuple[str, ...]
NEIGHBORHOODS: tuple[str, ...]
INITS: tuple[str, ...]
CPU_FILTERS: tuple[str, ...]

def instruction_sets() -> list[str]: ...
def default_instruction_set() -> str: ...
def cuda_devices() -> list[str]:
    """A line on each GPU. A `RuntimeError` says why there is none."""

class Grid:
    """A map's geometry. Immutable and picklable."""

    def __init__(
        self, rows: int, cols: int, lattice: str = "rectangular", boundary: str = "planar"
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def units(self) -> int: ...
    @property
    def lattice(self) -> str: ...
    @property
    def boundary(self) -> str: ...
    def positions(self) -> NDArray[np.float64]:
        """(rows, cols, 2): each unit's x, y."""
    def neighbors(self) -> NDArray[np.int32]:
        """(units, 8): each neighbour once, in rising order, then -1s."""
    def are_neighbors(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.bool_]:
        """Whether units are neighbours. This and the next three broadcast a against b."""
    def distance(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
        """Map distance between units."""
    def offset(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
        """(..., 2): the x, y step from a to b by the shorter way round."""
    def pull(
        self, a: ArrayLike, b: ArrayLike, neighborhood: str, sigma: float
    ) -> NDArray[np.float64]:
        """The neighbourhood function between units."""

class Space:
    """A metric with a factor (1 / scale, or 0 to leave it out) for each feature. Picklable."""

    def __init__(
        self, metric: str, factors: ArrayLike, origin: ArrayLike | None = None
    ) -> None: ...
    @property
    def metric(self) -> str: ...
    @property
    def factors(self) -> NDArray[np.float64]: ...
    @property
    def origin(self) -> NDArray[np.float64]: ...

class Summary:
    """Column statistics of prepared rows. Picklable; `a + b` describes both sets of rows."""

    @property
    def weight(self) -> NDArray[np.float64]: ...
    @property
    def mean(self) -> NDArray[np.float64]: ...
    @property
    def variance(self) -> NDArray[np.float64]: ...
    @property
    def minimum(self) -> NDArray[np.float64]: ...
    @property
    def maximum(self) -> NDArray[np.float64]: ...
    @property
    def total_weight(self) -> float: ...
    def __add__(self, other: Self) -> Self: ...

class Rows:
    """Rows held by a device. They keep their arrays alive, and make later epochs faster."""

    def __len__(self) -> int: ...

class Codebook:
    """Weights on a device. Immutable; keep one, since it caches what searches derive from it."""

    @property
    def units(self) -> int: ...
    def download(self) -> NDArray[np.float64]:
        """(rows, cols, features), NaN for the features that are left out."""

class Sums:
    """One epoch's sums by winner, on a device."""

    @property
    def error(self) -> tuple[float, float]:
        """The sum of weight * distance to the winner, and the sum of weight."""
    def download(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Totals (units, features), and mass (units, 1) or (units, features). Both add."""

class Device:
    """Cheap to make. Handles pass freely between Devices of one name and instruction set."""

    def __init__(
        self,
        name: str = "cpu",
        threads: int = 1,
        *,
        prune: bool = True,
        instruction_set: str | None = None,
        filter: str | None = None,
    ) -> None:
        """`filter`, one of `CPU_FILTERS`, starts every search that it serves, whatever it costs."""
    @property
    def name(self) -> str:
        """Either "cpu" or "cuda:N"."""
    def hold(
        self, X: NDArray[Any], space: Space, weights: ArrayLike | None = None, first_row: int = 0
    ) -> Rows:
        """Hold native, aligned float32 or float64 rows, each contiguous, without a copy."""
    def hold_sparse(
        self,
        data: NDArray[Any],
        indices: ArrayLike,
        indptr: ArrayLike,
        space: Space,
        weights: ArrayLike | None = None,
        first_row: int = 0,
    ) -> Rows:
        """Hold canonical CSR rows, with float32 or float64 data."""
    def hold_again(self, rows: Rows, space: Space) -> Rows:
        """The same rows in another space, without copying them to the device again."""
    def hold_some(self, rows: Rows, which: ArrayLike) -> Rows:
        """A copy of the rows with these numbers, made on the device, without sample weights."""
    def upload(self, grid: Grid, space: Space, weights: ArrayLike) -> Codebook: ...
    def upload_sums(self, totals: ArrayLike, mass: ArrayLike) -> Sums: ...
    def summarize(self, rows: Rows) -> Summary: ...
    def gather(self, rows: Rows, which: ArrayLike) -> NDArray[np.float64]:
        """Prepared rows, NaN where nothing takes part."""
    def initial_map(
        self, rows: Rows, summary: Summary, grid: Grid, init: str, seed: int, trials: int = 16
    ) -> NDArray[np.float64]:
        """(rows, cols, features). `summary` is of all the data; `rows` may be a sample."""
    def main_spreads(self, rows: Rows, summary: Summary) -> tuple[float, float]: ...
    def predict(self, rows: Rows, codebook: Codebook) -> NDArray[np.int64]:
        """Each row's winner, or -1."""
    def winners(
        self, rows: Rows, codebook: Codebook, k: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def distances(self, rows: Rows, codebook: Codebook) -> NDArray[np.float64]:
        """(n, units)."""
    def hold_dlpack(self, X: Any, space: Space, weights: ArrayLike | None = None) -> Rows:
        """Hold float32 or float64 rows, each contiguous, that are on this device's GPU."""
    def winners_into(
        self, rows: Rows, codebook: Codebook, k: int, units: Any, distances: Any = None
    ) -> None:
        """`winners` into (n, k) int64 and float64 arrays on this device's GPU."""
    def distances_into(self, rows: Rows, codebook: Codebook, distances: Any) -> None: ...
    def sum_by_winner(self, rows: Rows, codebook: Codebook) -> Sums: ...
    def smooth(
        self, sums: Sums, previous: Codebook, neighborhood: str, sigma: float
    ) -> Codebook: ...
    def train_online(
        self,
        rows: Rows,
        start: Codebook,
        neighborhood: str,
        ends: ArrayLike,
        sigmas: ArrayLike,
        rates: ArrayLike,
        *,
        shuffle: bool = True,
        seed: int = 0,
        first_epoch: int = 0,
        trainer: str = "cheapest",
        on_epoch: Callable[[int, NDArray[np.float64]], object] | None = None,
        on_progress: Callable[[int], object] | None = None,
    ) -> tuple[Codebook, NDArray[np.float64]]:
        """Run `ends[-1]` steps; those below `ends[i]` that are left use `sigmas[i]`, `rates[i]`.

        Also gives (epochs, 2): each epoch's sum of weight * distance, and sum of weight.
        `trainer` is "cheapest", "direct" or "table". Epochs count from `first_epoch`.
        """

def epoch_order(count: int, seed: int, epoch: int) -> NDArray[np.int32]:
    """The order in which a shuffled online epoch takes its rows."""

def unit_distances(
    space: Space, weights: ArrayLike, a: ArrayLike, b: ArrayLike
) -> NDArray[np.float64]:
    """The metric's distance between the units a[i] and b[i] of (units, features) weights."""

def bracketed_middles(
    blocks: Iterable[tuple[ArrayLike, ArrayLike]],
    low: NDArray[Any],
    high: NDArray[Any],
    threads: int,
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The two middle values, (2, bins, columns), and where [low, high] missed one of them.

    A block is rows, and each row's bin or -1. The work is in float32 if `low` is.
    """
