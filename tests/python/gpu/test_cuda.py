"""SOM on a GPU, and on arrays that live there. Small enough for the host emulation too."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM, _core
from flashsom.sources.gpu_arrays import is_gpu_array, to_host

pytestmark = pytest.mark.skipif(not flashsom.info()["cuda_devices"], reason="there is no GPU")


@pytest.fixture(params=["cupy", "torch"])
def put(request):
    """Copies a NumPy array to the GPU."""
    library = pytest.importorskip(request.param)
    return library.asarray if request.param == "cupy" else lambda X: library.tensor(X).cuda()


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(70, 6)) * [3, 2, 1, 1, 1, 1]


def small(device="cuda", **parameters):
    return SOM((3, 4), **{"epochs": 2, "random_state": 0, "device": device, **parameters})


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"init": "corners", "metric": "manhattan", "scale": "std"},
        {"init": "trials", "n_trials": 2, "metric": "correlation", "neighborhood": "bubble"},
        {"init": "samples", "algorithm": "online", "epochs": 1, "lattice": "hexagonal"},
    ],
)
def test_a_fit_gives_the_cpus_map(X, parameters):
    X[::9, 2] = np.nan
    weights = np.arange(len(X)) % 3
    gpu, cpu = (small(on, **parameters).fit(X, sample_weight=weights) for on in ("cuda", "cpu"))
    assert_allclose(gpu.weights_, cpu.weights_, atol=1e-4)
    assert_array_equal(gpu.labels_, cpu.labels_)


@pytest.mark.parametrize("features", [34, 60, 100])
def test_the_tensor_cores_are_trusted_and_find_the_cpus_winners(features):
    rng = np.random.default_rng(features)
    weights, rows = rng.normal(size=(9, 11, features)), rng.normal(size=(70, features))
    gpu, cpu = (SOM.from_weights(weights, device=on) for on in ("cuda", "cpu"))
    assert_array_equal(gpu.predict(rows), cpu.predict(rows))
    assert_array_equal(gpu.winners(rows, 2)[1], cpu.winners(rows, 2)[1])
    # A kernel that fails its check is passed over, which leaves every answer right.
    assert "failed" not in flashsom.info()["cuda_devices"][0]


def test_sparse_rows_give_the_dense_map(X):
    X[X < 0.3] = 0
    assert_array_equal(small().fit(sparse.csr_array(X)).weights_, small().fit(X).weights_)


def test_a_list_of_gpus_shares_the_rows(X):
    names = [line.split()[0] for line in flashsom.info()["cuda_devices"]]
    assert_allclose(small([*names, "cuda"]).fit(X).weights_, small().fit(X).weights_, atol=1e-12)


def test_a_gpu_array_trains_as_its_values_do(X, put):
    weights = np.linspace(0, 2, len(X))
    som = small().fit(put(X), sample_weight=put(weights))
    expected = small().fit(X, sample_weight=weights)
    assert_array_equal(som.weights_, expected.weights_)
    assert_array_equal(som.labels_, expected.labels_)
    assert som.quantization_error(put(X)) == expected.quantization_error(X)
    assert_array_equal(som.hits(put(X)), expected.hits(X))


def test_results_for_a_gpu_array_stay_on_the_gpu(X, put):
    som = small().fit(X)
    X[5] = np.nan
    for method in (som.predict, som.transform, som.distances, lambda X: som.winners(X, 3)):
        results, expected = method(put(X)), method(X)
        if not isinstance(results, tuple):
            results, expected = [results], [expected]
        for result, values in zip(results, expected, strict=True):
            assert type(result) is type(put(X))
            assert is_gpu_array(result)
            assert_array_equal(to_host(result), values, strict=True)


def test_methods_that_work_on_the_host_take_a_gpu_array(X, put):
    som = small().fit(X)
    labels = np.arange(len(X)) % 2
    assert_array_equal(to_host(som.embed(put(X))), som.embed(X))
    assert_array_equal(som.aggregate(put(X)), som.aggregate(X))
    assert_array_equal(som.calibrate(put(X), put(labels)), som.calibrate(X, labels))
    assert_array_equal(to_host(som.impute(put(X))), X)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "uint8", "bool"])
def test_any_real_dtype_and_layout_is_read_as_its_values(X, put, dtype):
    X = np.abs(X).round().astype(dtype)
    som = SOM.from_weights(np.random.default_rng(1).random((2, 3, 3)), device="cuda")
    for part in (np.s_[::2, 1:4], np.s_[:, ::2], np.s_[3:4, :3]):
        assert_array_equal(to_host(som.distances(put(X)[part])), som.distances(X[part]))


def test_a_stack_of_images_keeps_its_shape(X, put):
    som = small(epochs=0).fit(put(X.reshape(-1, 2, 3).astype("float32")))
    assert som.image_shape_ == (2, 3)
    assert som.weights_.dtype == np.float32


def test_torch_gradients_and_bfloat16_are_no_obstacle(X):
    torch = pytest.importorskip("torch")
    som = small().fit(X)
    tensor = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True).cuda()
    assert_array_equal(to_host(som.predict(tensor)), som.predict(to_host(tensor)))


def test_torch_work_queued_on_the_callers_stream_comes_first(X):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no streams here")
    som = small().fit(X)
    source = torch.tensor(X).cuda()
    late = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        late.copy_(source)
        assert_array_equal(to_host(som.predict(late)), som.predict(X))


def test_a_bad_gpu_array_is_refused_by_its_fault(X, put):
    som = small(epochs=0).fit(X)
    infinite = X.copy()
    infinite[7, 3] = np.inf
    for bad, message in (
        (infinite, "infinity at row 7, column 3"),
        (X[0], "Expected 2D array"),
        (X[:0], "at least one row"),
        (X[:, :2], "features"),
        (X + 1j, "Complex data"),
    ):
        with pytest.raises(ValueError, match=message):
            som.predict(put(bad))
    for device in ("cpu", "cuda:1"):
        with pytest.raises(ValueError, match="X is on cuda:0"):
            small(device).fit(put(X))


def test_the_core_refuses_arrays_that_it_would_misread_or_overrun(X, put):
    device, space = _core.Device("cuda"), _core.Space("euclidean", np.ones(6))
    rows = device.hold_dlpack(put(X), space)
    codebook = device.upload(_core.Grid(1, 2), space, X[None, :2])
    with pytest.raises(ValueError, match="contiguous"):
        device.hold_dlpack(put(np.tile(X, 2))[:, ::2], space)
    with pytest.raises(TypeError, match="float32 or float64"):
        device.hold_dlpack(put(X.astype("int64")), space)
    with pytest.raises(ValueError, match="Only a CUDA device"):
        _core.Device("cpu").hold_dlpack(put(X), space)
    for shape, dtype in (((69, 1), "int64"), ((70, 2), "int64"), ((70, 1), "int32")):
        with pytest.raises(ValueError, match="compact array of its shape"):
            device.winners_into(rows, codebook, 1, put(np.zeros(shape, dtype)))


def test_only_managed_memory_may_carry_another_gpus_number(X, put):
    device, space = _core.Device("cuda"), _core.Space("euclidean", np.ones(6))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))

    def labelled(device_type):
        def export(stream):
            capsule = put(X).__dlpack__(stream=stream)
            place = (ctypes.c_int32 * 2).from_address(pointer(capsule, b"dltensor") + 8)
            place[:] = device_type, 1
            return capsule

        return SimpleNamespace(__dlpack__=export)

    assert len(device.hold_dlpack(labelled(13), space)) == len(X)
    with pytest.raises(ValueError, match="not on this device's GPU"):
        device.hold_dlpack(labelled(2), space)
