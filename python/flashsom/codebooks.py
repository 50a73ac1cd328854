"""One set of weights, on whichever devices ask for it."""

from typing import Any, Self

from numpy.typing import NDArray

from flashsom import _core


class Codebooks:
    """Uploads once to each device and downloads only on demand. Pickles as its weights."""

    def __init__(self, grid: _core.Grid, space: _core.Space, weights: NDArray[Any] | None) -> None:
        self.grid = grid
        self.space = space
        self._weights = weights if weights is None or weights.flags.aligned else weights.copy()
        self._handles: dict[str, _core.Codebook] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Codebooks, (self.grid, self.space, self.weights)

    @property
    def weights(self) -> NDArray[Any]:
        if self._weights is None:
            self._weights = [*self._handles.values()].pop().download()
        return self._weights

    def on(self, device: _core.Device) -> _core.Codebook:
        name = device.name
        if name not in self._handles:
            self._handles[name] = device.upload(self.grid, self.space, self.weights)
        return self._handles[name]

    def successor(self, device: _core.Device, codebook: _core.Codebook) -> Self:
        """The weights that training made from these."""
        trained = type(self)(self.grid, self.space, None)
        trained._handles[device.name] = codebook
        return trained
