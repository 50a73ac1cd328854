"""Windows cannot delete or replace a file that is open or mapped."""

import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flashsom


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".npz", ".parquet", ".xlsx"])
def test_a_fit_lets_go_of_its_file(tmp_path, suffix):
    psutil = pytest.importorskip("psutil")
    X = np.random.default_rng(0).normal(size=(40, 2))
    frame, path = pd.DataFrame(X, columns=["a", "b"]), tmp_path / f"données 表{suffix}"
    module, write = {
        ".csv": ("pandas", lambda: frame.to_csv(path, index=False)),
        ".npy": ("numpy", lambda: np.save(path, X)),
        ".npz": ("numpy", lambda: np.savez(path, X)),
        ".parquet": ("pyarrow", lambda: frame.to_parquet(path)),
        ".xlsx": ("openpyxl", lambda: frame.to_excel(path, index=False)),
    }[suffix]
    pytest.importorskip(module)
    write()
    som = flashsom.SOM((2, 2)).fit(path)
    units = som.predict(path)
    if sys.platform == "linux":
        held = psutil.Process().open_files() + psutil.Process().memory_maps()
        assert path not in [Path(file.path) for file in held]
    path.unlink()
    np.testing.assert_array_equal(units, som.labels_)


def test_saving_outlasts_a_reader_that_holds_the_file_for_a_moment(tmp_path):
    (path := tmp_path / "m.som").touch()
    with path.open("rb") as held:
        threading.Timer(0.1, held.close).start()
        flashsom.SOM.from_weights(np.ones((2, 3, 4))).save(path)
    assert flashsom.load(path).weights_.shape == (2, 3, 4)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows keeps an open file in place")
def test_a_file_that_stays_open_is_named_and_left_whole(tmp_path):
    (path := tmp_path / "m.som").write_bytes(b"old")
    with path.open("rb"), pytest.raises(PermissionError, match=r"Close the file.*m\.som"):
        flashsom.SOM.from_weights(np.ones((2, 3, 4))).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
