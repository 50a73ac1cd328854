from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM, SOMClustering, export

OURS = ["unit", "row", "col", "distance", "observed", "cluster"]
ROWS = 40
TEXT = pd.DataFrame(
    {
        "id": [f"{n:03}" for n in range(ROWS)],
        "spend": [f"{1.37**n:.2f}" for n in range(ROWS)],
        "plan": ["gold", "basic"] * 20,
        "land": ["NA", "DE", "", 'a "b", c'] * 10,
        "version": ["1.10", "1.1"] * 20,
        "year": ["2020", "", "2021", "2022"] * 10,
        "distance": [str(n * 7 % 11) for n in range(ROWS)],
    }
)


@pytest.fixture(autouse=True)
def small_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flashsom.readers._ROWS_PER_CHUNK", 16)
    monkeypatch.setattr("flashsom.sources.sizes.CHUNK_ROWS", 16)
    monkeypatch.setattr("flashsom.writers.own_columns._CELLS_AT_ONCE", 35)
    monkeypatch.setattr("flashsom.writers.own_columns._TEXTS_AT_ONCE", 35)


@pytest.fixture
def model():
    TEXT.to_csv("t.csv", index=False)
    options = {"columns": ["spend", "distance", "plan"], "log": "spend", "categorical": "plan"}
    clusters = SOMClustering(SOM((3, 2)), 2).fit(flashsom.read("t.csv", **options))
    return clusters.relabel({0: "low", 1: "high"})


def as_text(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def read_back(path):
    """Any export as one table."""
    if path.endswith(".h5ad"):
        adata = pytest.importorskip("anndata").read_h5ad(path)
        return pd.concat([adata.to_df(), adata.obs], axis=1).reset_index(drop=True)
    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)


@pytest.fixture(params=["o.csv", "o.parquet", "o.h5ad"])
def output(request):
    pytest.importorskip({"o.parquet": "pyarrow", "o.h5ad": "anndata"}.get(request.param, "pandas"))
    return request.param


@pytest.mark.parametrize(("name", "separator"), [("o.csv", ","), ("o.TSV", "\t")])
def test_a_table_keeps_every_cell_as_it_is_spelled(model, name, separator):
    assert export("t.csv", model, name) == ROWS
    found = as_text(name, sep=separator)
    assert list(found) == [*TEXT.columns[:-1], "data_distance", *OURS]
    assert found.iloc[:, :7].to_numpy().tolist() == TEXT.to_numpy().tolist()
    assert_array_equal(found["cluster"], model.labels_)
    assert_allclose(found["distance"].astype(float), model.som_.winners("t.csv")[0][:, 0], 1e-6)


def test_features_can_be_left_out(model):
    export("t.csv", model, "o.csv", features=False)
    assert list(as_text("o.csv")) == ["id", "plan", "land", "version", "year", *OURS]


def test_formulas_stay_text(model):
    words = ["=1+1", "@x", "-2", "+cmd", "\tx"] * 8
    TEXT.assign(**{"=note": words}).to_csv("f.csv", index=False)
    export("f.csv", model.relabel({"low": "=A1", "high": "=A1"}), "o.csv")
    found = as_text("o.csv")
    assert found["'=note"][:5].tolist() == ["'=1+1", "'@x", "-2", "'+cmd", "'\tx"]
    assert set(found["cluster"]) == {"'=A1"}


def test_decimal_commas_notes_and_empty_lines_leave_the_rows_in_step():
    lines = [f"r{n};{n * 7 % 11},50;{n % 3};" for n in range(ROWS)]
    Path("d.csv").write_text(
        "\n".join(["id;x;y;", *lines[:5], "", ";;;", *lines[5:], "Source: us"])
    )
    with pytest.warns(UserWarning, match="left out"):
        som = SOM((2, 2)).fit("d.csv")
    with pytest.warns(UserWarning, match="left out") as caught:
        export("d.csv", som, "o.csv")
    found = as_text("o.csv")
    assert len(caught) == 1
    assert list(found) == ["id", "x", "y", *OURS[:-1]]
    assert found["x"].tolist() == [f"{n * 7 % 11}.50" for n in range(ROWS)]
    assert_array_equal(found["unit"].astype(int), som.labels_)


@pytest.mark.parametrize("output", ["o.parquet", "o.h5ad"], indirect=True)
def test_typed_formats_get_numbers_and_keep_codes(model, output):
    export("t.csv", model, output)
    found = read_back(output)
    assert_allclose(found["spend"], TEXT["spend"].astype(float))
    for name in ("id", "version", "plan"):
        assert found[name].tolist() == TEXT[name].tolist()
    assert found["land"][0] == "NA"
    assert_array_equal(found["year"][:3].astype(float), [2020, np.nan, 2021])
    assert_array_equal(found["cluster"], model.labels_)


def test_later_files_may_differ_in_order_and_types(model, output):
    TEXT.assign(n="1", m="1", gone="x").to_csv("a.csv", index=False)
    TEXT.assign(n="1.5", m="word", more="y").iloc[:, ::-1].to_csv("b.csv", index=False)
    with pytest.warns(UserWarning, match="first file lacks them: more"):
        assert export(["a.csv", "b.csv"], model, output) == 2 * ROWS
    found = read_back(output).iloc[[0, -1]]
    assert found[["file", "n", "m"]].to_numpy().tolist() == [
        ["a.csv", 1, "1"],
        ["b.csv", 1.5, "word"],
    ]
    assert found["gone"].isna().tolist() == [False, True]
    assert found["cluster"].tolist() == model.labels_[[0, -1]].tolist()


def test_parquet_keeps_its_types():
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table(
        {
            "id": [2**60 + 1, None] * 20,
            "price": [Decimal(n * 7 % 11) / 100 for n in range(ROWS)],
            "tags": [["a"], []] * 20,
            "day": pa.array([0, 1] * 20, pa.date32()),
            "kind": pa.array(["=a", None] * 20).dictionary_encode(),
            "vector": [[n % 3, n % 5 / 2] for n in range(ROWS)],
        }
    )
    pq.write_table(table, "t.parquet")
    som = SOM((2, 2)).fit(flashsom.read("t.parquet", columns=["price", "vector"]))
    export("t.parquet", som, "o.parquet")
    found = pq.read_table("o.parquet")
    assert found.select(table.column_names).to_pylist() == table.to_pylist()
    assert_array_equal(found["unit"], som.labels_)
    export("t.parquet", som, "o.csv")
    first = as_text("o.csv").iloc[0, :6].tolist()
    assert first == [str(2**60 + 1), "0.00", "['a']", "1970-01-01", "'=a", "[0.0, 0.0]"]
    pytest.importorskip("anndata")
    export("t.parquet", som, "o.h5ad")
    found = read_back("o.h5ad")
    assert found["id"][0] == str(2**60 + 1)
    assert found["vector[1]"][:3].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("kind", ["array", "npy", "frame", "dataset", "images", "sparse"])
def test_rows_of_any_kind_are_written(kind, output):
    X = np.random.default_rng(0).normal(size=(ROWS, 4)).astype(np.float32)
    X[3] = np.nan
    np.save("x.npy", X)
    data = {
        "array": X,
        "npy": "x.npy",
        "frame": pd.DataFrame(X, columns=[f"column {j}" for j in range(1, 5)]),
        "dataset": flashsom.read("x.npy"),
        "images": X.reshape(-1, 2, 2),
        "sparse": sparse.csr_matrix(X),
    }[kind]
    model = SOMClustering(SOM((3, 2)), 2).fit(data)
    export(data, model, output)
    found = read_back(output)
    if kind not in ("images", "sparse") or output == "o.h5ad":
        assert_array_equal(found.iloc[:, :4].astype(np.float32), X)
        found = found.iloc[:, 4:]
    assert list(found) == OURS
    assert_array_equal(found["cluster"], model.labels_)
    units = model.som_.labels_
    assert_array_equal((2 * found["row"] + found["col"]).fillna(-1), units)
    assert_array_equal(found["observed"], np.where(units < 0, 0, 4))


def test_numbered_clusters_are_categories_in_order():
    anndata = pytest.importorskip("anndata")
    X = np.arange(float(ROWS))[:, None]
    model = SOMClustering(SOM((1, 4)), 4).fit(X)
    export(X[np.argsort(-model.labels_)], model, "o.h5ad")
    found = anndata.read_h5ad("o.h5ad").obs["cluster"]
    assert list(found.cat.categories) == [0, 1, 2, 3]
    assert found.tolist() == sorted(model.labels_, reverse=True)


def test_a_field_is_written_with_its_times(output):
    xr = pytest.importorskip("xarray")
    days = pd.date_range("2020-01-01", periods=ROWS)
    values = np.random.default_rng(0).normal(size=(ROWS, 3))
    field = xr.DataArray(values, {"time": days, "lat": [0, 5, 10]})
    som = SOM((2, 2)).fit(field)
    export(field, som, output)
    found = read_back(output)
    assert_array_equal(pd.to_datetime(found["time"]), days)
    assert_array_equal(found["unit"], som.labels_)


def test_a_frames_index_is_kept(model):
    export(pd.read_csv("t.csv", dtype={"id": str}, index_col="id"), model, "o.csv")
    assert as_text("o.csv")["id"].tolist() == TEXT["id"].tolist()


@pytest.mark.parametrize("dense", [True, False])
@pytest.mark.parametrize("given", ["path", "object", "backed"])
def test_an_anndata_is_copied_whole(given, dense):
    anndata = pytest.importorskip("anndata")
    X = np.random.default_rng(0).normal(size=(ROWS, 3))
    adata = anndata.AnnData(X if dense else sparse.csr_matrix(X), uns={"made": "here"})
    adata.obs["cluster"], adata.obsm["X_pca"], adata.layers["counts"] = 7, X[:, :2], 2 * X
    adata.raw = adata
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("a.h5ad")
    model = SOMClustering(SOM((3, 2)), 2).fit(flashsom.read(adata, columns=["0", "2"]))
    data = {"path": "a.h5ad", "object": adata}.get(given)
    data = anndata.read_h5ad("a.h5ad", backed="r") if data is None else data
    export(data, model, "o.h5ad")
    found = anndata.read_h5ad("o.h5ad")
    assert (list(adata.obs), list(found.obs)) == (["cluster"], ["data_cluster", *OURS])
    assert_array_equal(found.obs["cluster"], model.labels_)
    assert_array_equal(found.to_df(), X)
    assert_array_equal(found.layers["counts"], 2 * X)
    assert (found.uns["made"], list(found.obsm), found.raw.shape) == ("here", ["X_pca"], X.shape)
    export(data, model, "o.csv")
    assert list(as_text("o.csv")) == ["data_cluster", "obs_names", *["0", "1", "2"] * dense, *OURS]
    if given != "object":
        with pytest.raises(ValueError, match="is an input"):
            export(data, model, "a.h5ad")


def test_each_input_can_get_its_own_output(model):
    TEXT[:5].to_csv("u.csv", index=False)
    assert export(["t.csv", "u.csv"], model, "{name}-mapped.csv") == ROWS + 5
    assert [len(as_text(f"{name}-mapped.csv")) for name in "tu"] == [ROWS, 5]


@pytest.mark.parametrize(
    ("data", "path", "problem"),
    [
        ("t.csv", "./t.csv", "is an input"),
        ("t.csv", "hard.csv", "is an input"),
        ("t.csv", "{name}.csv", "is an input"),
        (["t.csv", "t.csv"], "{name}.tsv", "would both be written"),
        ("t.csv", "old.xlsx", "must end in one of"),
        (["t.csv", "bad.csv"], "old.csv", "no column 'spend'"),
        (["t.csv", "bad.csv"], "{name}.tsv", "no column 'spend'"),
    ],
)
def test_a_refusal_changes_no_file(model, data, path, problem):
    Path("hard.csv").hardlink_to("t.csv")
    Path("old.csv").write_text("kept")
    TEXT.drop(columns="spend").to_csv("bad.csv", index=False)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with pytest.raises(ValueError, match=problem):
        export(data, model, path)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.parametrize("suffix", ["csv", "h5ad"])
@pytest.mark.parametrize("kind", ["frame", "anndata"])
def test_results_that_annotate_has_added_are_written_once(kind, suffix, tmp_path):
    anndata = pytest.importorskip("anndata")
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    rows.iloc[0] = np.nan
    numbered = flashsom.SOMClustering(flashsom.SOM((3, 3)), 2).fit(rows)
    named = numbered.relabel({0: "T", 1: "B"})
    for first, kept in ((named, []), (numbered, ["data_cluster"])):
        data = rows if kind == "frame" else anndata.AnnData(rows.rename(index=str))
        flashsom.export(flashsom.annotate(data, first), named, path := tmp_path / f"out.{suffix}")
        table = pd.read_csv(path) if suffix == "csv" else anndata.read_h5ad(path).obs
        assert [name for name in table if name.startswith("data_")] == kept
        assert table["cluster"].tolist()[1:] == named.labels_.tolist()[1:]
        assert table["unit"].tolist() == named.som_.labels_.tolist()
