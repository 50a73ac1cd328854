"""CuPy and PyTorch arrays as data, and as results, without a trip through the host.

Results are allocated by the array's own library, so they come from its memory pool and obey its
streams. The core borrows both through DLPack.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flashsom import _core
from flashsom.system.devices import open_devices

_GPU_MEMORY = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged


def is_gpu_array(X: object) -> bool:
    """Whether `X` is an array in the memory of an NVIDIA GPU."""
    if type(X) is np.ndarray or not hasattr(type(X), "__dlpack_device__"):
        return False
    try:
        return X.__dlpack_device__()[0] in _GPU_MEMORY  # type: ignore[attr-defined]
    except TypeError:  # Arrow has no DLPack form of text, or of a column with nulls
        return False


def to_host(X: Any) -> Any:
    """A GPU array as a NumPy array, and anything else as it is."""
    return _library_of(X).to_host(X) if is_gpu_array(X) else X


class _CuPy:
    def __init__(self, X: Any) -> None:
        self.module: Any = sys.modules["cupy"]
        self._device = X.device

    def selected(self) -> Any:
        """A context in which the array's GPU is the current one."""
        return self._device

    def is_real(self, X: Any) -> bool:
        return bool(X.dtype.kind in "biuf")

    def as_rows(self, X: Any, dtype: str) -> Any:
        X = X.astype(dtype, copy=False)
        forwards = X.strides[0] >= 0 and X.strides[1] == X.itemsize
        return X if forwards else self.module.ascontiguousarray(X)

    def empty(self, shape: tuple[int, int], dtype: str) -> Any:
        return self.module.empty(shape, dtype)

    def from_host(self, values: NDArray[Any]) -> Any:
        return self.module.asarray(values)

    def to_host(self, X: Any) -> Any:
        return X.get()


class _PyTorch:
    def __init__(self, X: Any) -> None:
        self.module: Any = sys.modules["torch"]
        self._device = X.device

    def selected(self) -> Any:
        return self.module.cuda.device(self._device)

    def is_real(self, X: Any) -> bool:
        return not X.is_complex()

    def as_rows(self, X: Any, dtype: str) -> Any:
        # DLPack carries neither gradients nor PyTorch's lazy negation.
        X = X.detach().resolve_neg().to(getattr(self.module, dtype))
        return X if X.stride(1) == 1 else X.contiguous()

    def empty(self, shape: tuple[int, int], dtype: str) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=self._device)

    def from_host(self, values: NDArray[Any]) -> Any:
        return self.module.as_tensor(values, device=self._device)

    def to_host(self, X: Any) -> Any:
        return (X.double() if X.dtype == self.module.bfloat16 else X).numpy(force=True)


def _library_of(X: Any) -> _CuPy | _PyTorch:
    packages = {kind.__module__.partition(".")[0] for kind in type(X).__mro__}
    if "cupy" in packages:
        return _CuPy(X)
    if "torch" in packages:
        return _PyTorch(X)
    raise TypeError(
        f"Arrays on a GPU must be CuPy's or PyTorch's, but got {type(X).__name__}. "
        "cupy.from_dlpack(X) converts one without a copy."
    )


class GpuMatrix:
    """A GPU array as checked float rows. A stack `(n, h, w)` is flattened."""

    def __init__(self, X: Any) -> None:
        self._library = _library_of(X)
        shape = tuple(int(side) for side in X.shape)
        if len(shape) < 2:
            raise ValueError(
                f"Expected 2D array, got {len(shape)}D array instead. Reshape your data with "
                "X.reshape(-1, 1) if it has one feature, or X.reshape(1, -1) if it is one row."
            )
        if 0 in shape:
            raise ValueError(f"X needs at least one row and one feature, but has shape {shape}.")
        if not self._library.is_real(X):
            raise ValueError(f"Complex data not supported: X has dtype {X.dtype}.")
        self.shape = (shape[0], math.prod(shape[1:]))
        self.image_shape = shape[1:] if len(shape) > 2 else None
        self.dtype = np.dtype("float32" if X.dtype == self._library.module.float32 else "float64")
        self._name = f"cuda:{X.__dlpack_device__()[1]}"
        with self._library.selected():
            self._values = self._library.as_rows(X.reshape(self.shape), self.dtype.name)

    def open_device(self, device: str | Sequence[str], n_jobs: int | None) -> _core.Device:
        """The array's own GPU, provided that the `device` parameter allows it."""
        asked = list(device) if isinstance(device, list | tuple) else [device]
        if not any(name in ("auto", "cuda", self._name) for name in asked):
            raise ValueError(
                f"X is on {self._name}, but device={device!r}. Use device='{self._name}', or "
                "copy X to the host with X.get() (CuPy) or X.cpu() (PyTorch)."
            )
        return open_devices(self._name, n_jobs)[0]

    def hold(
        self, device: _core.Device, space: _core.Space, weights: ArrayLike | None = None
    ) -> _core.Rows:
        """Rows that every method of the device takes."""
        with self._library.selected():
            return device.hold_dlpack(self._values, space, weights)

    def predict(self, device: _core.Device, rows: _core.Rows, codebook: _core.Codebook) -> Any:
        """`Device.predict`, with the result on the GPU. So are those of the methods below."""
        with self._library.selected():
            units = self._library.empty((len(rows), 1), "int64")
            device.winners_into(rows, codebook, 1, units)
            return units.reshape(-1)

    def winners(
        self, device: _core.Device, rows: _core.Rows, codebook: _core.Codebook, k: int
    ) -> tuple[Any, Any]:
        with self._library.selected():
            distances = self._library.empty((len(rows), k), "float64")
            units = self._library.empty((len(rows), k), "int64")
            device.winners_into(rows, codebook, k, units, distances)
            return distances, units

    def distances(self, device: _core.Device, rows: _core.Rows, codebook: _core.Codebook) -> Any:
        with self._library.selected():
            distances = self._library.empty((len(rows), codebook.units), "float64")
            device.distances_into(rows, codebook, distances)
            return distances

    def lookup(self, table: NDArray[Any], units: Any) -> Any:
        """`table[units]` for a float table of (units, m), with NaN where a unit is -1."""
        padded = np.vstack([table, np.full_like(table[:1], np.nan)])
        with self._library.selected():
            return self._library.from_host(padded)[units]
