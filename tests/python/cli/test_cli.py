import csv
import json
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import flashsom
from flashsom.cli import main
from flashsom.readers.options import Options


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        code = main(command.split())
        out, err = capsys.readouterr()
        assert code == status, err
        if status:
            assert err.splitlines()[-1].startswith("flashsom: error: ")
            assert "Traceback" not in err
        return out + err

    return run


@pytest.fixture
def frame(run):
    """Two groups of rows in t.csv, and their map in t.som."""
    rng = np.random.default_rng(0)
    group = np.arange(60) % 2
    frame = pd.DataFrame(
        rng.normal(size=(60, 2)).round(2) + 9 * group[:, None], columns=["xa", "yb"]
    )
    frame = frame.assign(kind=np.array(["cat", "dog"])[group], year=2000 + rng.integers(0, 3, 60))
    frame.to_csv("t.csv", index=False)
    run("train t.csv -o t.som --shape 4x3 --exclude year --missing -200")
    return frame


def test_train_says_what_it_read_and_equals_the_library(run, frame):
    frame.loc[0, "xa"] = np.nan
    frame.to_csv("t.csv", index=False)
    text = run("train t.csv -o u.som --shape 4x3 --lattice hexagonal --sigma 2,0.5 --epochs 5")
    som = flashsom.SOM((4, 3), scale="std", lattice="hexagonal", sigma=(2, 0.5), epochs=5).fit(
        "t.csv"
    )
    assert_array_equal(flashsom.load("u.som").weights_, som.weights_)
    for part in [
        "60 rows",
        "xa, yb, year",
        "(text): kind",
        "missing cells: 1 ",
        "--exclude year",
        f"quantization error: {som.quantization_error('t.csv'):.4g}",
        "topographic error",
    ]:
        assert part in text


def test_map_matches_columns_by_name_and_applies_the_maps_options(run, frame):
    later = frame[["year", "yb", "kind", "xa"]].rename(columns={"kind": "unit"})
    later.loc[0, "xa"] = later.loc[1, ["xa", "yb"]] = -200
    later.to_csv("later.csv", index=False, sep=";", decimal=",")
    run("map t.som later.csv -o out.csv --clusters 2")
    out = pd.read_csv("out.csv")
    assert list(out) == [
        "year",
        "yb",
        "data_unit",
        "xa",
        "unit",
        "row",
        "col",
        "distance",
        "observed",
        "cluster",
    ]
    distances, units = flashsom.load("t.som").winners(later[["xa", "yb"]].replace(-200, np.nan))
    assert_array_equal(out["unit"], units[:, 0])
    assert_array_equal(out["row"] * 3 + out["col"], np.where(units < 0, np.nan, units)[:, 0])
    assert_allclose(out["distance"], distances[:, 0], 1e-6)
    assert out["observed"][:3].tolist() == [1, 0, 2]
    assert out["cluster"][1] == -1
    assert len(out[2:].groupby(["data_unit", "cluster"])) == out["cluster"][2:].nunique() == 2


def test_clusters_are_those_of_the_training_rows_whatever_file_is_mapped(run, frame):
    som = flashsom.SOM((4, 3), scale="std").fit(frame[["xa", "yb"]])
    frame[:5].to_csv("few.csv", index=False)
    for flag, count in (("auto", None), ("5", 5)):
        expected = flashsom.SOMClustering(som, count, prefit=True).fit_predict(frame[["xa", "yb"]])
        for name in ("t.csv", "few.csv"):
            run(f"map t.som {name} -o out.csv --clusters {flag}")
            found = pd.read_csv("out.csv")["cluster"]
            assert_array_equal(found, expected[: len(found)])
    assert "each cluster needs a unit that wins" in run("map t.som t.csv -o o.csv --clusters 13", 2)


def test_the_page_chooses_the_same_clusters_for_any_file(run, frame):
    frame[::2].to_csv("cats.csv", index=False)
    run("report t.som t.csv -o all.html")
    run("report t.som cats.csv -o cats.html")
    whole, part = (
        re.search(r'"clusters":.*?"codes":(\[.*?\])', Path(name).read_text("utf-8"))[1]
        for name in ("all.html", "cats.html")
    )
    assert whole == part
    assert set(json.loads(whole)) == {0, 1}


def test_the_plot_of_clusters_draws_saved_labels_unless_given_a_count(run, frame):
    som = flashsom.load("t.som")
    som.save("named.som", labels=np.repeat(["north", "middle", "south"], 4))
    som.save("partly.som", labels=["north", *[None] * 11])

    def drawn(arguments):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            run(f"plot {arguments} --kind clusters -o out.svg")
        return set(re.findall(r">(north|middle|south)<", Path("out.svg").read_text("utf-8")))

    assert drawn("named.som") == {"north", "middle", "south"}
    assert drawn("named.som --clusters 2") == drawn("partly.som") == set()


def test_text_is_never_written_as_a_formula(run, frame):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-5", 'a,"b"\nc', "plain"]
    frame[:7].assign(**{"=name": cells}).to_csv("f.csv", index=False)
    run("map t.som f.csv -o out.csv")
    with Path("out.csv").open(newline="") as file:
        written = [row["'=name"] for row in csv.DictReader(file)]
    assert written == ["'" + cell for cell in cells[:4]] + cells[4:]


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx"])
def test_map_writes_annotations_as_they_were_read(run, frame, name):
    notes = {
        "land": ["NA", "DE", "", "null"],
        "version": ["1.10", "1.1", "2", "1e3"],
        "phone": ["+4930123", "+4940456", "", "+1555"],
        "fax": ["+49 30 123", "-1,5", "n/a", "0049"],
        "ok": ["TRUE", "false", "TRUE", "TRUE"],
    }
    table = frame[["xa", "yb"]][:4].assign(**notes)
    if name == "f.xlsx":
        pytest.importorskip("openpyxl")
    (table.to_csv if name == "f.csv" else table.to_excel)(name, index=False)
    run(f"map t.som {name} -o out.csv")
    out = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert out[list(notes)].to_dict("list") == notes


def test_no_input_is_overwritten_by_any_name(run, frame):
    # Windows asks for a privilege to make a symbolic link.
    (os.symlink if os.name == "posix" else os.link)("t.csv", "link.csv")
    Path("hard.som").hardlink_to("t.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in [
        "map t.som t.csv -o ./t.csv",
        "map t.som t.csv -o link.csv",
        "train t.csv -o hard.som",
        "train t.csv -o new.som --checkpoint t.csv",
        "train t.csv -o t.som --warm-start t.som",
    ]:
        assert "is an input" in run(command, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_bad_later_file_leaves_the_old_output_whole(run, frame):
    Path("out.csv").write_text("old")
    Path("bad.csv").write_text("xa,yb\n1,2\n3,oops\n4,5\n")
    assert "line 3, column 'yb': 'oops' is not a number. Give --missing oops" in run(
        "map t.som t.csv bad.csv -o out.csv", 2
    )
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "COMMAND"),
        ("train absent.csv -o a.som", "error: absent.csv: "),
        ("train t.csv -o absent/a.som", "no folder absent"),
        ("train t.csv -o other.csv", "data file"),
        ("train t.csv -o a.cod", "--scale none"),
        ("train t.csv -o a.wts --scale none --lattice hexagonal", "--lattice hexagonal"),
        ("train t.csv -o a.som --shape big", "20x30"),
        ("train t.csv -o a.som --columns xb", "no column 'xb'"),
        ("train t.som -o a.som", "is a map"),
        ("map t.csv t.csv -o a.csv", "t.csv"),
        ("map t.som t.csv -o a.csv --columns yb xa", "order"),
        ("plot t.som -o a.png --kind hits", "needs DATA"),
        ("plot t.som -o a.png --lag 2", "does not take --lag"),
        ("plot t.som -o a.png --kind history --clusters 2", "does not take --clusters"),
        ("plot t.som t.csv -o a.png --kind pies", "needs --label"),
        ("report t.som t.csv -o a.html --label sort", "kind"),
    ],
)
def test_mistakes_get_one_line_and_status_2(run, frame, command, message):
    text = run(command, 2)
    assert message in text
    assert len(text.splitlines()) == 1


def test_columns_go_by_number_where_no_name_matches(run, frame):
    run("train t.csv -o u.som --shape 2x2 --columns 4,1-2")
    assert list(flashsom.load("u.som").feature_names_in_) == ["year", "xa", "yb"]


def test_streamed_files_train_and_map_as_one_array(run, monkeypatch):
    monkeypatch.setattr("flashsom.readers.stacked.HELD_BYTES", 0)
    monkeypatch.setattr("flashsom.readers._ROWS_PER_CHUNK", 16)
    X = np.random.default_rng(0).normal(size=(90, 3))
    np.save("a.npy", X[:50])
    np.save("b.npy", X[50:])
    run("train a.npy b.npy -o m.som --shape 3x3 --checkpoint m.checkpoint")
    run("map m.som a.npy b.npy -o out.tsv")
    som, out = flashsom.SOM((3, 3), scale="std").fit(X), pd.read_csv("out.tsv", sep="\t")
    assert_allclose(flashsom.load("m.som").weights_, som.weights_, atol=1e-9)
    assert_array_equal(out["unit"], som.predict(X))
    assert out["file"].tolist() == ["a.npy"] * 50 + ["b.npy"] * 40


def test_a_warm_start_goes_on_from_a_saved_map(run, frame):
    run("train t.csv -o u.som --warm-start t.som --sigma 0.5 --epochs 2")
    som = flashsom.load("t.som").set_params(warm_start=True, sigma=0.5, epochs=2).fit("t.csv")
    assert_array_equal(flashsom.load("u.som").weights_, som.weights_)


def test_esom_files_are_written_with_the_datas_keys(run):
    Path("t.lrn").write_text("%3\n%3\n%9 1 1\n%Key a b\n30 0 0\n10 9 9\n20 NaN NaN\n")
    flashsom.SOM.from_weights(np.arange(12.0).reshape(2, 3, 2)).save("m.wts")
    run("map m.wts t.lrn -o m.bm")
    run("plot m.wts -o m.umx")
    assert Path("m.bm").read_text() == "%2 3\n%2\n30\t0\t0\n10\t1\t1\n"
    assert_array_equal(flashsom.read("m.umx").X, flashsom.load("m.wts").umatrix())


@pytest.mark.parametrize(
    "rest",
    [
        "--clusters 2",
        "--kind components --features yb",
        "t.csv --kind pies --label kind",
        "t.csv --kind hits",
        "t.csv --kind profiles --clusters 3 --dendrogram",
        "t.csv --kind tree --clusters 2 --label kind",
    ],
)
def test_plots_are_drawn(run, frame, rest):
    run(f"plot t.som {rest} -o p.png --dpi 40")
    with Image.open("p.png") as image:
        assert len(image.convert("L").getcolors()) > 10


def test_a_report_takes_its_labels_from_a_column_or_a_file(run, frame):
    Path("gates.csv").write_text("gated in\ngated out\n" * 30)
    for label, word in ("kind", "dog"), ("gates.csv", "gated out"):
        run(f"report t.som t.csv --label {label} -o r.html")
        assert word in Path("r.html").read_text(encoding="utf-8")


def test_info_describes_the_machine_or_a_map(run, frame):
    assert f"instruction set: {flashsom.info()['instruction_set']}" in run("info")
    assert "4x3 rectangular planar" in run("info t.som")


def test_help_has_a_flag_for_every_parameter_and_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "flashsom", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    options = [field.name for field in fields(Options) if not field.name.startswith("_")]
    for name in [*flashsom.SOM().get_params(), *options]:
        assert f"--{name.replace('_', '-')}" in done.stdout
    assert not any(library in done.stderr for library in ("sklearn", "pandas", "numpy"))


def test_a_warm_start_refuses_the_flags_that_it_would_ignore(run, frame):
    assert "drop --scale" in run("train t.csv -o w.som --warm-start t.som --scale range", 2)


def test_fields_are_drawn_by_slice_and_described_by_season(run):
    xr = pytest.importorskip("xarray")
    pytest.importorskip("netCDF4")
    times = pd.date_range("2000", periods=24, freq="MS")
    coords = {"time": times, "level": [500, 850], "lat": [60, 50, 40], "lon": [0, 10, 20, 30]}
    values = np.random.default_rng(0).normal(size=(24, 2, 3, 4))
    xr.DataArray(values, coords, name="z").to_netcdf("z.nc")
    run("train z.nc -o z.som --shape 2x2 --clusters 2")
    assert "has no value 300" in run("plot z.som --kind fields --select level=300 -o p.png", 2)
    for rest in ("fields --select level=850", "transitions --lag 2", "mesh --projection sammon"):
        run(f"plot z.som z.nc -o p.png --dpi 40 --kind {rest}")
        with Image.open("p.png") as image:
            assert len(image.convert("L").getcolors()) > 10
    run("describe z.som z.nc --by time.season -o out.csv")
    rows = pd.read_csv("out.csv").groupby("time.season")["rows"].sum()
    assert rows.to_dict() == {"DJF": 6, "JJA": 6, "MAM": 6, "SON": 6}
