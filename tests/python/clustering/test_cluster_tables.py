"""Naming clusters, and the tables that say what they are."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import flashsom
from flashsom import SOM, SOMClustering

X = pd.DataFrame(make_blobs(4000, 3, centers=4, random_state=1)[0], columns=list("abc"))
X.iloc[::13, 1] = X.iloc[5] = np.nan
GROUPS = pd.Series(np.random.default_rng(0).choice(["p", "q", None], len(X)), name="donor")


@pytest.fixture(scope="module")
def clusters():
    return SOMClustering(SOM((5, 5)), 4).fit(X)


def test_describe_gives_sizes_and_medians(clusters):
    table, grouped = clusters.describe(X), X.drop(5).groupby(np.delete(clusters.labels_, 5))
    assert list(table) == ["rows", "share", "a", "b", "c"]
    assert table.index.name == "cluster"
    assert_array_equal(table["rows"], grouped.size())
    assert_allclose(table["share"], grouped.size() / (len(X) - 1))
    assert_array_equal(table[list("abc")], grouped.median())


def test_a_cluster_without_rows_keeps_its_line(clusters):
    table = clusters.describe(X[clusters.labels_ == 2])
    assert table["share"].tolist() == [0, 0, 1, 0]
    assert table["a"].isna().tolist() == [True, True, False, True]
    assert not clusters.describe(X.iloc[[5]])["rows"].any()


def test_features_called_rows_and_share_are_kept(clusters):
    other = X.set_axis(["rows", "share", "rows (feature)"], axis=1)
    table = SOMClustering(SOM((5, 5)), 4).fit(other).describe(other)
    assert list(table)[:4] == ["rows", "share", "rows (feature) (feature)", "share (feature)"]
    assert_array_equal(table, clusters.describe(X))


def test_tables_speak_in_the_files_units_and_categories(tmp_path):
    kinds = ["b", "a", "c", "b", "d", "b", "c", "e"]
    people = pd.DataFrame({"income": [1, 2, 3, 10, 1000, 2e3, 3e3, 4e3], "kind": kinds})
    people.to_csv(path := tmp_path / "people.csv", index=False)
    data = flashsom.read(path, log=["income"], categorical=["kind"])
    model = SOMClustering(SOM((2, 2)), 1).fit(data)
    assert model.describe(path).loc[0].tolist() == [8, 1, pytest.approx(505), "b"]
    means = model.aggregate(path, by=np.zeros(8))
    assert means.columns[0].startswith("log(1 + income")
    assert means["kind=b"].tolist() == [3 / 8]


@pytest.mark.parametrize("stat", ["median", "mean", "max", "count", np.median])
@pytest.mark.parametrize("title", ["cluster", "unit"])
def test_aggregate_by_group_equals_a_groupby(clusters, stat, title):
    model = clusters if title == "cluster" else clusters.som_
    table = model.aggregate(X.assign(donor=GROUPS), stat=stat, by="donor")
    expected = X.groupby([GROUPS, model.labels_]).agg(getattr(stat, "__name__", stat))
    assert table.index.names == ["donor", title]
    assert len(table) == 2 * (4 if title == "cluster" else 25)
    assert list(table) == list(X)
    assert_allclose(table, expected.reindex(table.index, fill_value=0 if stat == "count" else None))


def test_aggregate_by_group_takes_other_values(clusters):
    ages = pd.Series(np.arange(len(X)), name="age")
    table = clusters.aggregate(X, ages, "median", by=GROUPS)
    expected = ages.groupby([GROUPS, clusters.labels_]).median()
    assert_array_equal(table["age"], expected[table.index])


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_names_merge_clusters_everywhere_and_leave_the_original(clusters, form):
    before = pickle.dumps(clusters)
    named = clusters.relabel(form({3: "T", 0: "T", 2: "B"}))
    words = np.array(["T", "1", "B", "T", None])
    assert pickle.dumps(clusters) == before
    assert (named.n_clusters_, named.cluster_names_.tolist()) == (3, ["T", "1", "B"])
    assert_array_equal(named.labels_, words[clusters.labels_])
    assert_array_equal(named.predict(X), named.labels_)
    assert_array_equal(named.unit_labels_, words[clusters.unit_labels_])
    assert_array_equal(named.cluster_names_[named.unit_codes_], named.unit_labels_)
    assert named.hits(X)[0] == clusters.hits(X)[[0, 3]].sum()
    assert list(named.hits(X, by=GROUPS)) == list(named.describe(X).index) == ["T", "1", "B"]
    assert named.describe(X).loc["T", "a"] == X["a"][named.labels_ == "T"].median()
    assert named.aggregate(X, by=GROUPS).index[2] == ("p", "B")


def test_names_can_be_changed_again(clusters):
    again = clusters.relabel({0: "T", 2: "B"}).relabel({"T": "B", 1: "NK", "3": "NK"})
    assert_array_equal(again.labels_, np.array(["B", "NK", "B", "NK", None])[clusters.labels_])


def test_numbers_stay_numbers(clusters):
    renumbered = clusters.relabel(pd.Series([42.0, 1.0], [0.0, 2.0]))
    assert renumbered.cluster_names_.tolist() == [1, 3, 42]
    assert renumbered.predict(X).dtype == np.int64
    assert_array_equal(renumbered.predict(X), np.array([42, 1, 1, 3, -1])[clusters.labels_])


def test_noise_has_no_name():
    model = SOMClustering(SOM((5, 5)), method=DBSCAN(2, min_samples=3)).fit(X)
    assert (model.unit_labels_ == -1).any()
    assert_array_equal(pd.isna(model.relabel({0: "T"}).predict(X)), model.labels_ == -1)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({7: "T"}, "no cluster 7. The clusters are 0, 1, 2, 3"),
        ({-1: "T"}, "no cluster -1"),
        ({"T": 0}, "no cluster 'T'"),
        ({1: None}, "Cluster 1 is given None"),
        ({1: np.nan}, "Cluster 1 is given nan"),
        ({1: " "}, "Cluster 1 is given ' '"),
        ({1: -1}, "Cluster 1 is given -1"),
        ({1: 0.5}, "Cluster 1 is given 0.5"),
        (pd.Series(["T", "B"], [1, 1]), "Cluster 1 is given two names"),
        (["T", "B"], "dict or a Series"),
    ],
)
def test_a_bad_mapping_says_what_is_wrong(clusters, mapping, message):
    with pytest.raises((ValueError, TypeError), match=message):
        clusters.relabel(mapping)


def test_an_unfitted_clustering_has_nothing_to_name():
    with pytest.raises(NotFittedError):
        SOMClustering().relabel({})


def test_dask_rows_get_the_same_names_and_tables(clusters):
    rows = pytest.importorskip("dask.dataframe").from_pandas(X, npartitions=3)
    named = clusters.relabel({0: "T"})
    assert_array_equal(named.predict(rows).compute(), named.labels_)
    pd.testing.assert_frame_equal(named.describe(rows), named.describe(X))
    pd.testing.assert_frame_equal(named.aggregate(rows, by=GROUPS), named.aggregate(X, by=GROUPS))


def test_composites_of_a_field_carry_the_names(clusters):
    xr = pytest.importorskip("xarray")
    rain = xr.DataArray(X.to_numpy().T, {"lat": [0, 10, 20]}, ["lat", "time"])
    named = clusters.relabel({0: "wet"})
    composites = named.aggregate(X, rain)
    assert composites.dims == ("cluster", "lat")
    assert_allclose(composites.sel(cluster="wet"), X[named.labels_ == "wet"].mean())
    assert_allclose(named.aggregate(X, rain, by=GROUPS), named.aggregate(X, by=GROUPS))
    assert named.som_.aggregate(X, rain).dims == ("row", "col", "lat")
    assert_array_equal(named.som_.to_xarray().sel(feature="b"), named.som_.weights_[..., 1])


def test_values_that_are_a_category_of_numbers_count_as_numbers(clusters):
    grades = pd.Series(np.arange(len(X)) % 5)
    assert_allclose(clusters.aggregate(X, grades.astype("category")), clusters.aggregate(X, grades))
