"""Gives flashsom the host emulation for its GPUs, and arrays that live on it.

With FLASHSOM_EMULATED_CORE=.../emulated_core.so and PYTHONPATH=tests/cuda/python, it is a plugin
(`pytest -p emulated_gpu`) or runs a module (`python -m emulated_gpu benchmarks.gpu ...`).
"""

import contextlib
import ctypes
import importlib.util
import os
import runpy
import sys
import types

import numpy as np
import pytest

import flashsom

CUDA = 2
spec = importlib.util.spec_from_file_location(
    "flashsom._core", os.environ["FLASHSOM_EMULATED_CORE"]
)
sys.modules[spec.name] = flashsom._core = importlib.util.module_from_spec(spec)
spec.loader.exec_module(flashsom._core)

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def as_if_on_gpu(capsule, stream):
    """A host array's DLPack capsule, relabelled. The device follows the pointer to the data."""
    assert stream > 2, "the consumer must name its own stream, or nothing orders its work"
    ctypes.c_int32.from_address(capsule_pointer(capsule, b"dltensor") + 8).value = CUDA
    return capsule


class ndarray:
    """As much of CuPy's array as flashsom uses. Like the real one, it never becomes NumPy's."""

    __module__ = "cupy"
    device = contextlib.nullcontext()

    def __init__(self, values):
        self._values = values
        self.shape, self.strides = values.shape, values.strides
        self.dtype, self.itemsize = values.dtype, values.itemsize

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream):
        return as_if_on_gpu(self._values.__dlpack__(), stream)

    def __getitem__(self, key):
        return ndarray(self._values[key._values if isinstance(key, ndarray) else key])

    def reshape(self, *shape):
        return ndarray(self._values.reshape(*shape))

    def astype(self, dtype, copy):
        return ndarray(self._values.astype(dtype, copy=copy))

    def get(self):
        return self._values.copy()


cupy = types.ModuleType("cupy")
cupy.ndarray, cupy.float32 = ndarray, np.float32
cupy.asarray = lambda values: ndarray(np.array(values))
cupy.ascontiguousarray = lambda array: ndarray(np.ascontiguousarray(array._values))
cupy.empty = lambda shape, dtype: ndarray(np.empty(shape, dtype))


def pytest_runtest_setup(item):
    if item.get_closest_marker("too_long_to_emulate"):
        pytest.skip("it is too long for an emulated GPU")


@pytest.fixture(autouse=True)
def cupy_on_the_emulation(request, monkeypatch):
    if "cupy" in request.node.name:
        monkeypatch.setitem(sys.modules, "cupy", cupy)


@pytest.fixture(autouse=True)
def tensors_on_the_emulation(request, monkeypatch):
    """Real PyTorch tensors in host memory, which claim to be on the GPU."""
    if "torch" in request.node.name:
        relabel_tensors(pytest.importorskip("torch"), monkeypatch)


def relabel_tensors(torch, monkeypatch):
    export = torch.Tensor.__dlpack__
    monkeypatch.setattr(torch.Tensor, "cuda", torch.Tensor.clone)
    monkeypatch.setattr(torch.Tensor, "__dlpack_device__", lambda _: (CUDA, 0))
    monkeypatch.setattr(
        torch.Tensor, "__dlpack__", lambda self, stream: as_if_on_gpu(export(self), stream)
    )
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)


if __name__ == "__main__":
    import torch

    relabel_tensors(torch, pytest.MonkeyPatch())
    # These peers need a real GPU, and an entry of None makes a package look absent.
    sys.modules.update(cupy=None, fastersom=None)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
