import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from flashsom import SOM, SOMClustering

METHODS = ["ward", "kmeans", "watershed"]
X, Y = make_blobs(400, centers=8 * np.eye(4), random_state=0)


def same_partition(a, b):
    return adjusted_rand_score(np.ravel(a), np.ravel(b)) == 1


@parametrize_with_checks([SOMClustering(), SOMClustering(n_clusters=2, method="watershed")])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("features", [4, 60])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_ward_clusters_the_units_in_scaled_space(metric, features):
    rng = np.random.default_rng(0)
    weights, scale = rng.normal(size=(5, 8, features)), rng.uniform(0.2, 5, features)
    som = SOM.from_weights(weights, metric=metric, scale=scale)
    points = reference.prepare(weights.reshape(40, -1), metric, scale) / scale
    found = SOMClustering(som, 6, prefit=True).fit(None).unit_labels_
    assert same_partition(found, AgglomerativeClustering(6).fit_predict(points))


def test_kmeans_leaves_each_unit_with_its_nearest_mean():
    weights = np.random.default_rng(0).normal(size=(9, 9, 3))
    som = SOM.from_weights(weights, scale=[1, 2, 3])
    found = SOMClustering(som, 5, "kmeans", prefit=True).fit(None).unit_labels_.ravel()
    points = weights.reshape(81, 3) / [1, 2, 3]
    means = np.array([points[found == cluster].mean(axis=0) for cluster in range(5)])
    np.testing.assert_array_equal(reference.predict(points, means[None]), found)


@pytest.mark.parametrize("seed", range(5))
def test_watershed_cuts_the_passes_that_close_the_largest_lakes(seed):
    rng = np.random.default_rng(seed)
    x, rows = np.cumsum(rng.exponential(size=30)), rng.integers(1, 9, 30)
    gaps = np.diff(x)
    floors = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf))
    volumes = []
    for left, level in enumerate(gaps):
        lakes = np.append(0, np.cumsum(gaps >= level))
        water = np.bincount(lakes, rows * (level - floors))
        volumes.append(min(water[lakes[left]], water[lakes[left + 1]]))
    expected = np.append(0, np.cumsum(volumes >= np.sort(volumes)[-3]))
    model = SOMClustering(SOM.from_weights(x[None, :, None]), 4, "watershed", prefit=True)
    np.testing.assert_array_equal(model.fit(x[:, None], sample_weight=rows).labels_, expected)


@pytest.mark.parametrize(
    "data",
    [
        make_moons(800, noise=0.07, random_state=0),
        make_circles(800, noise=0.05, factor=0.5, random_state=0),
    ],
    ids=["moons", "circles"],
)
def test_watershed_finds_bent_clusters_and_spends_none_on_an_outlier(data):
    rows, truth = data
    som = SOM((16, 16)).fit(rows)
    model = SOMClustering(som, method="watershed", prefit=True).fit(np.vstack([rows, [9, 9]]))
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(truth, model.labels_[:-1]) > 0.98


def test_the_chosen_count_has_the_best_silhouette():
    rows = np.random.default_rng(0).normal(size=(120, 3))
    som = SOM((3, 4)).fit(rows)
    cuts = [SOMClustering(som, count, prefit=True).fit_predict(rows) for count in range(2, 13)]
    best = max(cuts, key=lambda labels: silhouette_score(rows, labels))
    np.testing.assert_array_equal(SOMClustering(som, prefit=True).fit_predict(rows), best)


@pytest.mark.parametrize("spread", [0.01, 1])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_the_number_of_blobs(method, spread):
    rows, truth = make_blobs(400, centers=8 * np.eye(5), cluster_std=spread, random_state=0)
    assert same_partition(SOMClustering(method=method).fit_predict(rows), truth)


@pytest.mark.parametrize("method", METHODS)
def test_a_large_torus_is_clustered(method):
    model = SOMClustering(SOM((56, 56), boundary="torus", epochs=10), 4, method).fit(X)
    assert same_partition(model.labels_, Y)


@pytest.mark.parametrize("method", METHODS)
def test_gaps_sparse_rows_and_extreme_values_give_the_same_clusters(method):
    gappy = np.column_stack([X, X, np.full(len(X), np.nan)])
    gappy[::3, 0] = np.nan
    for rows in (gappy, sparse.csr_array(X), X * 1e25, X * 1e-25, X + 1e9, X.astype(np.float32)):
        assert same_partition(SOMClustering(method=method).fit_predict(rows), Y)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_that_takes_no_part_has_no_cluster(method):
    rows = np.vstack([X, np.zeros(4)])
    model = SOMClustering(SOM(metric="cosine"), method=method).fit(rows)
    assert model.labels_[-1] == -1
    assert same_partition(model.labels_[:-1], Y)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert model.hits(rows).tolist() == [100] * 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [None, (1, 1), (1, 5), (2, 2)])
def test_rows_that_are_all_equal_make_one_cluster(method, shape):
    for rows in (np.ones((1, 1)), np.ones((9, 3))):
        model = SOMClustering(SOM(shape), method=method).fit(rows)
        assert model.n_clusters_ == 1
        assert not model.labels_.any()


def test_clusters_that_hold_rows_come_first_in_the_order_of_their_units():
    som = SOM.from_weights(np.array([50.0, 51, 20, 21, 90, 91]).reshape(1, 6, 1))
    model = SOMClustering(som, 3, prefit=True).fit([[90], [90], [20]])
    assert model.unit_labels_.tolist() == [[2, 2, 0, 0, 1, 1]]
    assert model.hits([[90], [90], [20]]).tolist() == [1, 2, 0]


def test_hits_and_aggregate_describe_each_clusters_rows():
    model = SOMClustering(n_clusters=4).fit(X)
    groups = np.where(np.arange(len(X)) % 3, "a", "b")
    table = model.hits(X, by=groups)
    np.testing.assert_array_equal(table, pd.crosstab(groups, model.labels_))
    assert table.index.tolist() == ["a", "b"]
    by_cluster = pd.DataFrame(X).groupby(model.labels_)
    np.testing.assert_allclose(model.aggregate(X, stat="median"), by_cluster.median())
    np.testing.assert_allclose(model.aggregate(X, X[:, 1]), by_cluster.mean()[1])


def test_a_prefit_map_is_kept_through_cloning_and_later_training():
    som = SOM((6, 6)).fit(X)
    weights = som.weights_
    model = clone(SOMClustering(som, 4, prefit=True)).fit(X[::2])
    som.fit(-X)
    assert model.som_.weights_ is weights
    assert same_partition(model.predict(X), Y)


def test_the_given_map_is_left_untrained_and_random_state_reaches_its_clone():
    som = SOM((5, 5), init="samples")
    a, b, c = (SOMClustering(som, 2, random_state=seed).fit(X).som_ for seed in (0, 0, 1))
    assert not hasattr(som, "weights_")
    np.testing.assert_array_equal(a.weights_, b.weights_)
    assert not np.array_equal(a.weights_, c.weights_)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_column_names(frame):
    rows = frame(dict(zip("abcd", X.T, strict=True)))
    model = SOMClustering(n_clusters=4).fit(rows)
    assert model.feature_names_in_.tolist() == list("abcd")
    assert same_partition(model.predict(rows), Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(rows[list("dcba")])


def test_a_search_over_a_pipeline_finds_the_count():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SOMClustering(SOM((6, 6)))),
        {"somclustering__n_clusters": [2, 4]},
        scoring="adjusted_rand_score",
        cv=2,
        n_jobs=2,
    )
    assert search.fit(X, Y).best_params_ == {"somclustering__n_clusters": 4}


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"method": "single"}, ValueError, "'ward', 'kmeans', 'watershed'"),
        ({"n_clusters": 0}, ValueError, "n_clusters"),
        ({"n_clusters": 2.5}, ValueError, "n_clusters"),
        ({"som": SOM((2, 2)), "n_clusters": 5}, ValueError, "4 units"),
        ({"som": SOM((30, 30)), "n_clusters": 500, "method": "watershed"}, ValueError, "wins rows"),
        ({"som": SOM(), "prefit": True}, NotFittedError, "not fitted"),
        ({"prefit": True}, TypeError, "fitted map"),
        ({"som": 5}, TypeError, "flashsom.SOM"),
    ],
)
def test_a_refused_fit_names_its_cause_and_keeps_the_earlier_result(params, error, message):
    model = SOMClustering(SOM((4, 4)), 4).fit(X)
    earlier = model.som_
    with pytest.raises(error, match=message):
        model.set_params(**({"som": None} | params)).fit(X)
    assert model.som_ is earlier
