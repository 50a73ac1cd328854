"""A damaged binary file is refused by name, and a bug of ours shows as itself."""

import os
import random
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from flashsom import read

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))
CASES = int(os.environ.get("FLASHSOM_FUZZ_CASES", "25"))


def write_fcs(path):
    with path.open("wb") as file:
        pytest.importorskip("flowio").create_fcs(file, TABLE.to_numpy().ravel(), list("abc"))


WRITERS = {
    "npy": lambda path: np.save(path, TABLE),
    "npz": lambda path: np.savez_compressed(path, TABLE),
    "xlsx": lambda path: pytest.importorskip("openpyxl") and TABLE.to_excel(path),
    "parquet": lambda path: pytest.importorskip("pyarrow") and TABLE.to_parquet(path),
    "fcs": write_fcs,
    **{f"csv.{packing}": TABLE.to_csv for packing in ("gz", "bz2", "xz", "zip")},
}


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    WRITERS[request.param](path := tmp_path / f"rows.{request.param}")
    return path


def refusal(path):
    try:
        read(path)
    except (ValueError, MemoryError) as error:
        return str(error)
    return None


def test_half_a_file_is_refused_by_name(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    # These two formats' readers say what is lacking in words of their own.
    reason = "" if path.suffix in (".npy", ".fcs") else "it is damaged"
    with pytest.raises(ValueError, match=f"{path.name}: {reason}"):
        read(path)


@pytest.mark.filterwarnings("ignore")
def test_changed_bytes_give_data_or_a_refusal_by_name(path):
    content, rng = path.read_bytes(), random.Random(path.name)
    for _ in range(CASES):
        changed = bytearray(content)
        changed[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        path.write_bytes(changed)
        assert (refusal(path) or str(path)).startswith(str(path))


@pytest.mark.parametrize("bug", [AttributeError, IndexError, KeyError, TypeError])
def test_a_bug_of_ours_is_not_called_damage(path, bug):
    with mock.patch("flashsom.readers.options.Options.kept", side_effect=bug), pytest.raises(bug):
        read(path)


def test_a_bug_while_unpacked_text_is_read_is_not_called_damage(tmp_path):
    TABLE.to_csv(tmp_path / "rows.csv.gz")
    broken = mock.patch("flashsom.readers.tables.blocks.parse", side_effect=EOFError)
    with broken, pytest.raises(EOFError):
        read(tmp_path / "rows.csv.gz")


@pytest.mark.parametrize("row", ["{},3", "3,{}"])
def test_a_whole_number_past_float64_is_refused_in_its_place(tmp_path, row):
    (tmp_path / "rows.csv").write_text("a,b\n" + "1,2\n" * 300 + row.format("9" * 400))
    with pytest.raises(ValueError, match=r"line 302.*infinite"):
        read(tmp_path / "rows.csv")


def test_a_parquet_file_with_fewer_rows_than_it_declares_is_refused(tmp_path):
    WRITERS["parquet"](tmp_path / "rows.parquet")
    lost = mock.patch("pyarrow.parquet.ParquetFile.iter_batches", return_value=[])
    with lost, pytest.raises(ValueError, match="declares 30 rows, but holds 0"):
        read(tmp_path / "rows.parquet")
