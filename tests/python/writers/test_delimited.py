import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flashsom.writers import delimited


@pytest.mark.parametrize("arrow", [False, delimited._HAS_ARROW])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_float_comes_back_from_few_digits(tmp_path, monkeypatch, arrow, dtype):
    monkeypatch.setattr(delimited, "_HAS_ARROW", arrow)
    bits = np.frombuffer(np.random.default_rng(0).bytes(8000), dtype)
    values = np.concatenate([np.array([0.1, 3, np.nan, -np.inf], dtype), bits[np.isfinite(bits)]])
    delimited.write_table(tmp_path / "t.csv", [pd.DataFrame({"x": values})])
    cells = (tmp_path / "t.csv").read_text().splitlines()[1:]
    assert cells[:4] == ["0.1", "3", "", "-inf"]
    assert_array_equal(np.array([cell or "nan" for cell in cells], dtype), values)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_any_text_comes_back_and_none_is_a_formula(tmp_path, separator):
    rng, marks = np.random.default_rng(0), [*'1111.e--+=@a \t\n\r",;', "\uff1d"]
    words = ["".join(rng.choice(marks, rng.integers(5))) for _ in range(600)]
    table = pd.DataFrame([words, ["plain"] * len(words)]).add_prefix("c")
    delimited.write_table(tmp_path / "t.csv", [table], separator)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        found = list(csv.reader(file, delimiter=separator))[1]
    assert found == [f"'{word}" if delimited._FORMULA.match(word) else word for word in words]
