"""A table that is read for a trained map comes in runs, and gives what a whole reading gives."""

import warnings

import numpy as np
import pandas as pd
import pytest

import flashsom
from flashsom import SOM
from flashsom.readers import read_chunks
from flashsom.readers.tables.delimited import Body

RNG = np.random.default_rng(0)
X = RNG.normal(5, 1, (300, 2)).round(3)
ROWS = [f"{'007' if i < 3 else i % 5},{'yn'[i % 2]},{a:.4f},{b}" for i, (a, b) in enumerate(X)]
HEADER = "shop id,member,a,b"


def changed(place, *lines):
    return [HEADER, *ROWS[:place], *lines, *ROWS[place:]]


PLAIN = {
    "plain": changed(0),
    "gaps and blank lines": changed(150, "", "3,NA,,4.5", "") + [""] * 3,
    "decimal commas": [line.replace(",", ";").replace(".", ",") for line in changed(0)],
    "no header": [f"r{i},{a},{b}" for i, (a, b) in enumerate(X)],
    "no header, and a sensor stops": [f"{a},{b if i < 200 else ''}" for i, (a, b) in enumerate(X)],
}
IRREGULAR = {
    "total": changed(300, f"Total,,{X[:, 0].sum()},{X[:, 1].sum()}"),
    "note": changed(300, "Source: a survey,,,"),
    "comment": changed(200, "# paused"),
    "bare separators": changed(200, ",,,"),
    "quoted line end": changed(200, '1,"y\nes",5,5'),
    "an empty last column": [f"{line}," for line in changed(0)],
    "no header, and a sensor starts": [
        f"{a},{b if i > 99 else ''},{b}" for i, (a, b) in enumerate(X)
    ],
}


def small_blocks(monkeypatch, size):
    monkeypatch.setattr("flashsom.readers.tables.blocks.BLOCK_CHARACTERS", size)
    monkeypatch.setattr("flashsom.readers.tables.blocks._CHARACTERS_PER_COLUMN", 0)


def exported(path, som):
    with warnings.catch_warnings(record=True, action="always") as told:
        flashsom.export(path, som, out := path.with_name("out.csv"))
        return out.read_text(), som.predict(path).tolist(), {str(each.message) for each in told}


@pytest.mark.parametrize("kind", [*PLAIN, *IRREGULAR])
@pytest.mark.parametrize("size", [250, 411])
def test_runs_give_the_rows_and_warnings_of_a_whole_reading(kind, size, tmp_path, monkeypatch):
    (path := tmp_path / "rows.csv").write_text("\n".join((PLAIN | IRREGULAR)[kind]) + "\n")
    with warnings.catch_warnings(action="ignore"):
        som = SOM((3, 3), epochs=2).fit(path)
    whole = exported(path, som)
    small_blocks(monkeypatch, size)
    if kind in PLAIN:
        monkeypatch.delattr(Body, "read")
        assert len(list(read_chunks(path, _map_features=2))) > 1
    assert exported(path, som) == whole


@pytest.mark.parametrize(
    ("line", "message"), [("1,y,5", "line 252 has 3 cells"), ("1,y,5,x", "line 252, column 'b'")]
)
def test_a_late_fault_has_its_line_and_leaves_no_output(line, message, tmp_path, monkeypatch):
    (path := tmp_path / "rows.csv").write_text("\n".join(changed(250, line)))
    som = SOM((3, 3), epochs=2).fit(pd.DataFrame(X, columns=["a", "b"]))
    small_blocks(monkeypatch, 250)
    with pytest.raises(ValueError, match=message):
        flashsom.export(path, som, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", ["parquet", "h5ad"])
def test_codes_stay_codes_in_runs_that_hold_only_numbers(suffix, tmp_path, monkeypatch):
    library = pytest.importorskip("pyarrow" if suffix == "parquet" else "anndata")
    (path := tmp_path / "rows.csv").write_text("\n".join(changed(0)).replace("007", "+7"))
    som = SOM((3, 3), epochs=2).fit(pd.DataFrame(X, columns=["a", "b"]))
    small_blocks(monkeypatch, 250)
    flashsom.export(path, som, out := tmp_path / f"out.{suffix}")
    table = pd.read_parquet(out) if suffix == "parquet" else library.read_h5ad(out).obs
    assert table["shop id"].tolist() == pd.read_csv(path, dtype=str)["shop id"].tolist()
    assert table["unit"].tolist() == som.predict(path).tolist()
