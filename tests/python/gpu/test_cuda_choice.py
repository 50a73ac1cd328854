"""The `device` and `n_jobs` parameters, on a machine with or without a GPU."""

import os

import numpy as np
import pytest

import flashsom
from flashsom.sources.gpu_arrays import GpuMatrix, is_gpu_array, to_host
from flashsom.system.devices import open_devices, thread_count


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "CPU", [], ["cpu", "cuda"], 0, None])
def test_an_unknown_device_is_refused_with_the_choices(name):
    with pytest.raises(ValueError, match="'cpu', 'auto', 'cuda'"):
        open_devices(name, 1)


def test_a_gpu_that_is_not_there_is_an_error_that_says_why():
    with pytest.raises(RuntimeError, match=r"without CUDA|driver|There is no cuda:999"):
        flashsom.SOM((2, 2), device="cuda:999").fit(np.eye(3))


def test_auto_takes_a_gpu_if_there_is_one():
    info = flashsom.info()
    assert open_devices("auto", 1)[0].name == ("cuda:0" if info["cuda_devices"] else "cpu")
    assert bool(info["cuda_devices"]) != bool(info["cuda_problem"])


def test_threads_follow_n_jobs_and_only_the_default_follows_openmp(monkeypatch):
    cores = thread_count(-1)
    assert 1 <= cores <= os.cpu_count()
    for setting, expected in (("1", 1), ("1,4", 1), ("9999", cores), ("", cores), ("0", cores)):
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert [thread_count(n) for n in (None, 7, -1, -9999)] == [expected, 7, cores, 1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_meaningless_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        thread_count(n_jobs)


def test_host_data_is_not_taken_for_a_gpu_array():
    for X in (np.eye(2), np.ma.masked_array([1.0]), [[1.0]], None):
        assert not is_gpu_array(X)
        assert to_host(X) is X


def test_another_librarys_gpu_array_is_told_how_to_convert():
    class Foreign:
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(TypeError, match="from_dlpack"):
        GpuMatrix(Foreign())
