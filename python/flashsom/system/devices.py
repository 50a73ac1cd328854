"""What the `device` and `n_jobs` parameters mean on this machine."""

import os
import re
from collections.abc import Sequence
from functools import cache
from numbers import Integral
from typing import Any

from flashsom import _core


def open_devices(device: str | Sequence[str], n_jobs: int | None) -> list[_core.Device]:
    """The devices that share the work. Only `"auto"` falls back to the CPU."""
    threads = thread_count(n_jobs)
    if isinstance(device, str) and device == "cpu":
        return [_core.Device("cpu", threads)]
    if isinstance(device, str) and device == "auto":
        try:
            return [_core.Device("cuda:0", threads)]
        except (RuntimeError, MemoryError):
            return [_core.Device("cpu", threads)]
    return [_core.Device(name, threads) for name in _gpu_names(device)]


def thread_count(n_jobs: int | None) -> int:
    """`None` is every core allowed, capped by `OMP_NUM_THREADS`; -1 is all, -2 all but one."""
    if n_jobs is None:
        # OpenMP allows a list, with one number for each level of nesting.
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_cores(), int(cap)) if cap.isdecimal() and int(cap) > 0 else _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be None, a number of threads, or -1 for every core, but got {n_jobs!r}."
        )
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


def info() -> dict[str, Any]:
    """Describe this installation and the hardware that it will use.

    Returns
    -------
    dict
        With these keys:

        - `version`: the version of flashsom.
        - `instruction_set`: the processor's vector instructions that are in use, such as `"avx2"`.
        - `threads`: how many threads `n_jobs=None` gives.
        - `cuda_build`: the CUDA version that the GPU code was built with, or `None` without any.
        - `cuda_devices`: a list with a line of text on each GPU.
        - `cuda_problem`: why that list is empty, or `None`.
    """
    from importlib.metadata import version

    try:
        gpus, problem = _core.cuda_devices(), None
    except RuntimeError as error:
        gpus, problem = [], str(error)
    return {
        "version": version("flashsom"),
        "instruction_set": _core.default_instruction_set(),
        "threads": thread_count(None),
        "cuda_build": _core.CUDA_BUILD,
        "cuda_devices": gpus,
        "cuda_problem": problem,
    }


def _gpu_names(device: object) -> list[str]:
    asked = list(device) if isinstance(device, list | tuple) else [device]
    found = [re.fullmatch(r"cuda(?::([0-9]{1,4}))?", n) for n in asked if isinstance(n, str)]
    names = [f"cuda:{int(match[1] or 0)}" for match in found if match]
    if not names or len(names) != len(asked):
        raise ValueError(
            "device must be 'cpu', 'auto', 'cuda', a numbered GPU such as 'cuda:1', or a list of "
            f"GPUs, but got {device!r}."
        )
    return names


def _cores() -> int:
    return _cores_within_quota(len(os.sched_getaffinity(0)) if _HAS_AFFINITY else 0)


_HAS_AFFINITY = hasattr(os, "sched_getaffinity")


@cache
def _cores_within_quota(_allowed: int) -> int:
    """joblib reads a container's CPU quota from files, so ask again only if the affinity moves."""
    from joblib import cpu_count

    return int(cpu_count())
