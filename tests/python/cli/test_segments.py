"""An analyst's way from a table of customers to named segments in a later file."""

import re
import shlex
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import test_cli
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import flashsom
from flashsom.cli import main

run = test_cli.run
TRAIN = "train may.csv --exclude vat --categorical plan --log spend orders"


def customers(count, seed):
    rng = np.random.default_rng(seed)
    kind = rng.choice(4, count, p=[0.45, 0.3, 0.2, 0.05])
    return pd.DataFrame(
        {
            "age": rng.normal(np.array([28, 45, 70, 41])[kind], 5).round(),
            "spend": rng.lognormal(np.log([40, 300, 60, 4000])[kind], 0.5).round(2),
            "orders": rng.poisson(np.array([2, 12, 3, 40])[kind]),
            "plan": np.array(["basic", "plus", "basic", "gold"])[kind],
            "region": rng.choice(["north", "NA"], count),
            "vat": 0.19,
            "kind": np.array(list("abcd"))[kind],
        }
    )


@pytest.fixture
def may(run):
    """The table in may.csv, its four segments in may.som, and a later table in june.csv."""
    table = customers(400, 0)
    table.to_csv("may.csv", index=False)
    customers(300, 1).to_csv("june.csv", index=False)
    run(f"{TRAIN} -o may.som --clusters 4")
    return table


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def test_segments_are_described_named_and_found_in_a_later_file(run, may):
    run("describe may.som may.csv -o segments.csv")
    segments = read("segments.csv")
    groups = may.groupby(flashsom.load("may.som").predict("may.csv"))
    assert list(segments) == ["cluster", "rows", "share", "age", "spend", "orders", "plan"]
    assert_array_equal(segments["rows"], groups.size())
    assert_allclose(segments[["age", "spend"]], groups[["age", "spend"]].median(), 1e-6)
    assert_array_equal(segments["plan"], groups["plan"].first())

    segments.assign(name=groups["kind"].first().to_numpy()).to_csv("names.csv", index=False)
    run("relabel may.som names.csv -o named.som")
    text = run("map named.som june.csv -o scored.csv")
    scored = read("scored.csv")
    assert (scored["cluster"] == scored["kind"]).mean() > 0.98
    for name, rows in scored["cluster"].value_counts().items():
        assert re.search(rf"{name} +{rows} +{rows / 300:.1%} +\d+\.\d%", text)
    assert "warning" not in text


def test_stored_clusters_are_the_cut_that_other_commands_make(run, may):
    run(f"{TRAIN} -o plain.som")
    assert type(flashsom.load("plain.som")) is flashsom.SOM
    for flags in ("--clusters 4", "--clusters auto", "--clusters 6 --method kmeans"):
        run(f"{TRAIN} -o stored.som {flags}")
        found = []
        for start in (
            "stored.som june.csv",
            *(f"{m}.som june.csv {flags}" for m in ("may", "plain")),
        ):
            run(f"map {start} -o out.csv")
            found.append(read("out.csv")["cluster"].tolist())
        assert found[0] == found[1] == found[2]
    assert len(set(found[0])) == 6


@pytest.mark.parametrize("by", ["region", "plan", "orders"])
def test_describe_by_a_column_equals_pandas(run, may, by):
    may["orders"] %= 3
    may.to_csv("may.csv", index=False)
    run(f"describe may.som may.csv --by {by} -o out.tsv")
    out = pd.read_csv("out.tsv", sep="\t", keep_default_na=False, na_values=[""])
    out = out.set_index([by, "cluster"]).query("rows > 0")
    groups = may.groupby([by, flashsom.load("may.som").predict("may.csv")])
    assert out.index.tolist() == groups.size().index.tolist()
    assert_array_equal(out["rows"], groups.size())
    assert_allclose(out["share"].groupby(by).sum(), 1, 1e-6)
    assert_allclose(out["spend"], groups["spend"].median(), 1e-6)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,a\n1,b\n2,a\n", ["a", "b", "3"]),
        ('\ufeffSegment;Label\r\n0;"x; y"\r\n\r\n3;1,5\r\n', ["x; y", "1", "2", "1,5"]),
        ("name\trows\tcluster\nNA\t7\t1\n007\t8\t0\n", ["007", "NA", "2", "3"]),
        ("cluster, name\n3, 0\n", [0, 1, 2]),
        ("cluster,rows,name\n0,7,a\n1,8,\n2,9, \n3,5,b\n", ["a", "1", "2", "b"]),
    ],
)
def test_files_of_names(run, may, text, names):
    Path("names.csv").write_bytes(text.encode())
    run("relabel may.som names.csv -o named.som")
    assert flashsom.load("named.som").cluster_names_.tolist() == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"9,a\n0,b\n", "no cluster '9'. The clusters are 0, 1, 2, 3"),
        (b"0,a\n0,b\n", "Cluster 0 is given two names"),
        (b"cluster,name\n0,\n1,\n", "names no cluster"),
        (b"0,a\n\n1,big, loyal\n", "line 3 is not a cluster and its name"),
        (b"a\nb\n", "line 1 is not"),
        (b'0,"a\n1,b\n', "unexpected end"),
        (b"cluster,name\n", "names no cluster"),
        (b"", "names no cluster"),
        (b"0,J\xfcngere\n", "--encoding"),
    ],
)
def test_bad_names_are_refused_and_nothing_is_overwritten(run, may, text, message):
    Path("names.csv").write_bytes(text)
    Path("named.som").write_text("old")
    assert message in run("relabel may.som names.csv -o named.som", 2)
    assert Path("named.som").read_text() == "old"


def test_mistakes_leave_every_file_as_it_was(run, may):
    Path("names.csv").write_text("0,a\n")
    flashsom.load("may.som").som_.save("plain.som")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command, message in {
        "relabel may.som names.csv -o may.som": "is an input",
        "relabel may.som names.csv -o names.csv": "is an input",
        "relabel may.som names.csv -o june.csv": "name of a data file",
        "relabel may.som names.csv -o a.cod": "cannot hold clusters",
        "relabel plain.som names.csv -o a.som": "stores no clusters",
        "describe may.som may.csv -o may.csv": "is an input",
        "describe may.som may.csv --by names.csv -o names.csv": "is an input",
        "describe may.som may.csv --by land": "'land' is neither a file nor a column",
        "describe may.som may.csv --by spend": "is a measurement",
        "describe may.som may.csv --method ward": "needs --clusters",
        "train may.csv -o a.wts --scale none --clusters 2": "cannot hold clusters",
        "train may.csv -o may.som --shape 2x2 --clusters 5": "--clusters 5",
    }.items():
        assert message in run(command, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_pictures_and_the_page_use_the_names(run, may):
    Path("names.csv").write_text("0,whales\n")
    run("relabel may.som names.csv -o named.som")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        run("plot named.som --kind clusters -o out.svg")
        run("plot named.som may.csv --kind profiles --features plan,age -o some.svg")
    some = Path("some.svg").read_text("utf-8")
    assert [word in some for word in ("whales", "gold", "orders")] == [True, True, False]
    run("report named.som june.csv -o out.html")
    assert all("whales" in Path(name).read_text("utf-8") for name in ("out.svg", "out.html"))
    assert "clusters: whales, 1, 2, 3" in run("info named.som")


def test_the_hinted_flags_can_be_typed_and_end_the_hints(run, capsys):
    table = customers(400, 0).rename(columns={"spend": "net spend"})
    table["dose"] = np.random.default_rng(0).lognormal(-5, 1.2, 400)
    table.to_csv("may.csv", index=False)
    flags = " ".join(re.findall(r"with (--.*)\.$", run("train may.csv -o a.som"), re.MULTILINE))
    assert shlex.split(flags) == ["--exclude", "vat", "--log", "net spend", "orders", "dose=0.001"]
    assert main(["train", "may.csv", "-o", "a.som", *shlex.split(flags)]) == 0
    assert not capsys.readouterr().err


def test_ordinary_data_gets_no_hint(run):
    rng = np.random.default_rng(0)
    noise = np.c_[rng.normal(size=(300, 20)), rng.random((300, 20)), rng.gamma(4, 9, (300, 20))]
    for table in (load_iris(as_frame=True).data, load_wine(as_frame=True).data, noise):
        pd.DataFrame(table).add_prefix("x").to_csv("t.csv", index=False)
        assert "note" not in run("train t.csv -o t.som --clusters 3")


def test_a_column_that_varies_once_is_not_constant(run):
    X = np.random.default_rng(0).normal(size=(30_000, 3)).round(3)
    X[:, 1], X[:, 2], X[-1, 2] = 0.5, 0.5, 0.6
    np.save("x.npy", X)
    assert "Constant: column 2. " in run("train x.npy -o t.som --shape 2x2")


def test_only_untransformed_cells_get_the_hint_on_markers(run):
    flowio = pytest.importorskip("flowio")
    raw = np.random.default_rng(0).lognormal(6, 1.5, (200, 3))
    for name, cells in {"raw": raw, "done": np.c_[raw[:, 0], np.arcsinh(raw[:, 1:] / 150)]}.items():
        with Path(f"{name}.fcs").open("wb") as file:
            flowio.create_fcs(file, cells.ravel(), ["FSC-A", "CD3", "CD4"])
    text = run("train raw.fcs -o t.som")
    assert all(flag in text for flag in ("--cofactor 150", "--columns"))
    assert "--log" not in text
    assert "note" not in run("train raw.fcs -o t.som --cofactor 150") + run(
        "train done.fcs -o t.som"
    )


@pytest.mark.parametrize("factor", [100, 0.001])
@pytest.mark.parametrize("flags", ["", "--log spend"])
def test_a_column_in_another_unit_is_named(run, may, flags, factor):
    run(f"train may.csv -o m.som --exclude vat {flags}")
    later = customers(300, 1)
    later.assign(spend=later["spend"] * factor).to_csv("other.csv", index=False)
    assert re.search("warning: .* median of spend is", run("map m.som other.csv -o out.csv"))


def test_far_rows_are_counted_and_a_part_in_cents_is_noticed(run, may):
    run("map may.som may.csv -o own.csv")
    limit = np.quantile(read("own.csv")["distance"], 0.99, method="inverted_cdf")
    later = customers(300, 1)
    later.loc[240:, "spend"] *= 100
    later.to_csv("mixed.csv", index=False)
    text = run("map may.som mixed.csv -o out.csv")
    assert f"{(read('out.csv')['distance'] > limit).sum()} of 300 rows" in text
    assert "differ most in spend" in text


def test_a_map_of_few_wide_rows_does_not_warn_of_their_like(run):
    X = np.random.default_rng(0).normal(size=(200, 100))
    np.save("few.npy", X[:40])
    np.save("more.npy", X[40:])
    run("train few.npy -o t.som")
    assert "warning" not in run("map t.som more.npy -o out.csv")


def test_rows_without_a_gap_get_the_hint_on_methods(run):
    X = np.random.default_rng(0).normal(size=(600, 3))
    X[:12] += 9
    np.save("x.npy", X)
    assert "--method kmeans" in run("train x.npy -o t.som --clusters 2")
    run("train x.npy -o t.som --clusters 4 --method kmeans")
    labels = flashsom.load("t.som").predict(X)
    assert np.bincount(labels).max() < 300
    assert adjusted_rand_score(labels == labels[0], np.arange(600) < 12) == 1


def test_a_column_that_arrives_empty_is_named(run, may):
    may.assign(spend=np.nan).to_csv("empty.csv", index=False)
    assert "400 rows have no value in spend," in run("map may.som empty.csv -o out.csv")


def test_columns_without_names_are_called_what_the_flags_call_them(run):
    X = np.random.default_rng(0).normal(9, size=(200, 4)).round(2)
    X[:, 3] = X[:, 3] > 9
    np.savetxt("x.csv", X, "%g", ",")
    np.savetxt("cents.csv", X * [1, 1, 100, 1], "%g", ",")
    run("train x.csv -o x.som --exclude 1 --clusters 1")
    assert main(["describe", "x.som", "x.csv", "--by", "column 4", "-o", "out.csv"]) == 0
    medians = pd.DataFrame(X).groupby(3)[2].median()
    assert_allclose(read("out.csv")["column 3"], medians, 1e-6)
    assert "range: column 3." in run("map x.som cents.csv -o out.csv")


def test_a_classifier_from_python_gives_its_predictions(run, may):
    X = may[["age", "orders"]]
    model = flashsom.SOMClassifier(flashsom.SOM((5, 5), scale="std")).fit(X, may["kind"])
    model.save("classes.som")
    run("map classes.som may.csv -o out.csv --no-features")
    out = read("out.csv")
    assert_array_equal(out["prediction"], model.predict(X))
    assert "age" not in out


def test_columns_without_names_are_called_the_same_in_pictures_and_on_the_page(run):
    X = np.random.default_rng(0).normal(9, size=(200, 4)).round(2)
    X[:, 0] = X[:, 0] > 9
    np.savetxt("x.csv", X, "%g", ",")
    run("train x.csv -o x.som --exclude 1 --clusters 2")
    run("report x.som x.csv --label 1 -o out.html")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        run("plot x.som --kind components -o bare.svg")
        run("plot x.som x.csv --kind profiles -o rows.svg")
    for name in ("out.html", "bare.svg", "rows.svg"):
        text = Path(name).read_text("utf-8")
        assert [word in text for word in ("column 2", "column 4", "feature 0")] == [1, 1, 0]
    assert list(flashsom.load("x.som").describe("x.csv"))[2:] == [f"feature {j}" for j in range(3)]


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.bm"])
def test_a_new_category_is_counted_and_a_gap_is_not(run, may, output):
    may.loc[:29, "plan"] = "platinum"
    may.loc[30:49, "plan"] = None
    may.to_csv("new.csv", index=False)
    text = run(f"map may.som new.csv -o {output}")
    assert "new in plan, and taken as missing in 30 rows: platinum\n" in text
    assert "new in" not in run(f"map may.som june.csv -o {output}")


def test_names_that_a_spreadsheet_would_run_can_be_changed_again(run, may):
    Path("names.csv").write_text("0,+65 years\n1,=same\n2,'90s\n")
    run("relabel may.som names.csv -o named.som")
    run("describe named.som may.csv -o segments.csv")
    segments = read("segments.csv")
    assert segments["cluster"][0] == "'+65 years"
    segments.assign(name=["old", *segments["cluster"][1:]]).to_csv("names.csv", index=False)
    run("relabel named.som names.csv -o again.som")
    assert flashsom.load("again.som").cluster_names_.tolist() == ["old", "=same", "'90s", "3"]


def test_training_finds_clusters_without_another_search(run, may, monkeypatch):
    expected = flashsom.SOMClustering(flashsom.load("may.som").som_, 4, prefit=True).fit("may.csv")
    monkeypatch.delattr("flashsom.fitted_map.FittedMap.predict")
    run(f"{TRAIN} -o again.som --clusters 4")
    assert_array_equal(flashsom.load("again.som").unit_labels_, expected.unit_labels_)


def test_words_that_are_set_aside_lead_to_the_flag_for_categories(run, may):
    assert "--categorical" in run("train may.csv -o a.som --exclude vat")
    assert "--categorical" not in run(f"{TRAIN} -o a.som")
    text = run("info may.som")
    assert "categorical: plan (basic, gold, plus)\nlog: log(1 + spend), log(1 + orders)" in text


def test_a_slice_of_a_field_is_asked_for_with_a_flag_that_works(run):
    xr = pytest.importorskip("xarray")
    values = np.random.default_rng(0).normal(size=(30, 2, 3, 4))
    coords = {"time": range(30), "level": [500, 850], "lat": [0, 5, 10], "lon": [0, 5, 10, 15]}
    xr.DataArray(values, coords, name="z").to_netcdf("z.nc")
    run("train z.nc -o z.som --shape 1x2")
    flag = re.search(r"with (--select level=500)\.", run("plot z.som --kind fields -o z.png", 2))
    run(f"plot z.som --kind fields -o z.png {flag[1]}")


def test_the_flags_of_training_may_be_typed_again_for_a_file_with_other_levels(run, may):
    may.replace({"plan": {"gold": "platinum"}}).to_csv("new.csv", index=False)
    run("map may.som new.csv -o plain.csv")
    text = run("map may.som new.csv -o out.csv --exclude vat --categorical plan --log spend")
    assert "--categorical is ignored" in text
    assert Path("out.csv").read_bytes() == Path("plain.csv").read_bytes()


@pytest.mark.parametrize(
    "columns", ["age amount orders tariff", "age,amount,orders,tariff", "1,2,3,4"]
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_later_file_may_rename_logged_columns_and_categories(run, may, columns, suffix):
    later = may.rename(columns={"spend": "amount", "plan": "tariff"})
    later.to_csv("later.csv", index=False)
    run(f"map may.som later.csv -o out.{suffix} --columns {columns}")
    out = read("out.csv") if suffix == "csv" else pd.read_parquet("out.parquet")
    assert_array_equal(out["cluster"], flashsom.load("may.som").predict("may.csv"))
    pd.testing.assert_frame_equal(out[list(later)], later, check_dtype=False)
    assert run(f"describe may.som later.csv --columns {columns}").startswith(
        run("describe may.som may.csv")
    )
