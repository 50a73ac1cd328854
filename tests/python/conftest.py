import os
from pathlib import Path

import pytest

import flashsom


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets that docs/real-data.md lists."""
    if named := os.environ.get("FLASHSOM_DATA"):
        return Path(named).resolve(strict=True)
    folder = Path(__file__).resolve().parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("FLASHSOM_DATA names no folder of real data")
    return folder


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not flashsom.info()["cuda_devices"]:
        pytest.skip("there is no CUDA device")
    return request.param
