from pathlib import Path

import pytest

import flashsom


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout, which may not be redistributed."""
    folder = Path(__file__).resolve().parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not flashsom.info()["cuda_devices"]:
        pytest.skip("there is no CUDA device")
    return request.param
