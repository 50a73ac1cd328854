import numpy as np
import pandas as pd
import pytest
import reference
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from flashsom import SOM, SOMClustering
from flashsom.choices import CLUSTER_METHODS

X, Y = make_blobs(400, centers=8 * np.eye(4), random_state=0)


def same_partition(a, b):
    return adjusted_rand_score(np.ravel(a), np.ravel(b)) == 1


@parametrize_with_checks([SOMClustering(), SOMClustering(n_clusters=2, method="watershed")])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("features", [4, 60])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
@pytest.mark.parametrize("method", ["ward", "average", "complete"])
def test_linkages_cluster_the_units_in_scaled_space(method, metric, features):
    rng = np.random.default_rng(0)
    weights, scale = rng.normal(size=(5, 8, features)), rng.uniform(0.2, 5, features)
    som = SOM.from_weights(weights, metric=metric, scale=scale)
    points = reference.prepare(weights.reshape(40, -1), metric, scale) / scale
    found = SOMClustering(som, 6, method, prefit=True).fit(None).unit_labels_
    assert same_partition(found, AgglomerativeClustering(6, linkage=method).fit_predict(points))


@pytest.mark.parametrize("seed", range(3))
def test_consensus_links_units_by_how_often_resamples_join_them(seed):
    points = np.random.default_rng(seed).normal(size=(30, 3))
    resamples, together, drawn = np.random.default_rng(0), np.zeros((30, 30)), np.zeros((30, 30))
    for _ in range(100):
        chosen = resamples.choice(30, 27, replace=False)
        labels = AgglomerativeClustering(5, linkage="average").fit_predict(points[chosen])
        together[np.ix_(chosen, chosen)] += labels[:, None] == labels
        drawn[np.ix_(chosen, chosen)] += 1
    final = AgglomerativeClustering(5, metric="precomputed", linkage="average")
    found = SOMClustering(SOM.from_weights(points[None]), 5, "consensus", prefit=True).fit(None)
    assert same_partition(found.unit_labels_, final.fit_predict(1 - together / drawn))


def test_a_scikit_learn_clusterer_gets_the_scaled_units_and_may_see_noise():
    units = np.array([0.0, 10, 20, 100, 110, 300]).reshape(1, 6, 1)
    given = DBSCAN(eps=1.5, min_samples=2)
    model = SOMClustering(SOM.from_weights(units, scale=[10]), method=given, prefit=True)
    assert model.fit(units[0]).labels_.tolist() == [0, 0, 0, 1, 1, -1]
    assert model.n_clusters_ == 2
    assert model.hits(units[0]).tolist() == [3, 2]
    assert not hasattr(given, "labels_")


def test_a_count_replaces_that_of_a_scikit_learn_clusterer():
    assert same_partition(SOMClustering(None, 4, AgglomerativeClustering()).fit_predict(X), Y)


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
@pytest.mark.parametrize("method", ["graph", "watershed"])
def test_bent_clusters_are_found_and_none_is_spent_on_a_stray_row(method, data):
    rows, truth = data
    som = SOM((16, 16)).fit(rows)
    model = SOMClustering(som, method=method, prefit=True).fit(np.vstack([rows, [9, 9]]))
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(truth, model.labels_[:-1]) > 0.98


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_every_cluster_holds_rows_beside_one_wild_cell(method):
    rows, truth = make_blobs(3000, centers=8 * np.eye(5), random_state=0)
    rows[7, 2], truth[7] = 9999, 5
    som = SOM().fit(rows)
    five, six = (SOMClustering(som, n, method, prefit=True).fit_predict(rows) for n in (5, 6))
    assert np.bincount(five, minlength=5).all()
    # The watershed gives an outlier no cluster, and so splits a blob at six.
    assert adjusted_rand_score(truth, five if method == "watershed" else six) > 0.99


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["graph", "ward", "kmeans"])
def test_fifteen_clean_blobs_are_fifteen_clusters(method, seed):
    rows, truth = make_blobs(1500, n_features=10, centers=15, random_state=seed)
    assert adjusted_rand_score(truth, SOMClustering(None, 15, method).fit_predict(rows)) > 0.99


@pytest.mark.parametrize("method", ["graph", "ward", "watershed"])
def test_fifty_clear_topics_are_counted(method):
    rows, _ = make_blobs(5000, centers=8 * np.eye(50), random_state=0)
    assert SOMClustering(method=method).fit(rows).n_clusters_ == 50


@pytest.mark.parametrize("distinct", [2, 3, 7])
@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_a_few_repeated_rows_are_a_cluster_each(method, distinct):
    truth = np.arange(200) % distinct
    rows = np.random.default_rng(0).normal(size=(distinct, 3))[truth]
    assert same_partition(SOMClustering(method=method).fit_predict(rows), truth)


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_two_rows_can_be_two_clusters(method):
    assert SOMClustering(None, 2, method).fit_predict([[0.0], [1.0]]).tolist() in ([0, 1], [1, 0])


@pytest.mark.parametrize("spread", [0.01, 1])
@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_each_method_finds_the_number_of_blobs(method, spread):
    rows, truth = make_blobs(400, centers=8 * np.eye(5), cluster_std=spread, random_state=0)
    assert same_partition(SOMClustering(method=method).fit_predict(rows), truth)


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_a_large_torus_is_clustered(method):
    model = SOMClustering(SOM((56, 56), boundary="torus", epochs=10), 4, method).fit(X)
    assert same_partition(model.labels_, Y)


def test_ward_on_thousands_of_units_finds_their_blobs():
    units, truth = make_blobs(3136, centers=8 * np.eye(4), random_state=0)
    model = SOMClustering(SOM.from_weights(units.reshape(56, 56, 4)), 4, "ward", prefit=True)
    assert same_partition(model.fit(None).unit_labels_, truth)


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_gaps_sparse_rows_and_extreme_values_give_the_same_clusters(method):
    gappy = np.column_stack([X, X, np.full(len(X), np.nan)])
    gappy[::3, 0] = np.nan
    for rows in (gappy, sparse.csr_array(X), X * 1e25, X * 1e-25, X + 1e9, X.astype(np.float32)):
        assert same_partition(SOMClustering(method=method).fit_predict(rows), Y)


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_a_row_that_takes_no_part_has_no_cluster(method):
    rows = np.vstack([X, np.zeros(4)])
    model = SOMClustering(SOM(metric="cosine"), method=method).fit(rows)
    assert model.labels_[-1] == -1
    assert same_partition(model.labels_[:-1], Y)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert model.hits(rows).tolist() == [100] * 4


@pytest.mark.parametrize("method", CLUSTER_METHODS)
@pytest.mark.parametrize("shape", [None, (1, 1), (1, 5), (2, 2)])
def test_rows_that_are_all_equal_make_one_cluster(method, shape):
    for rows in (np.ones((1, 1)), np.ones((9, 3))):
        model = SOMClustering(SOM(shape), method=method).fit(rows)
        assert model.n_clusters_ == 1
        assert not model.labels_.any()


@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_empty_units_join_the_nearest_cluster_and_numbers_follow_the_units(method):
    som = SOM.from_weights(np.array([70.0, 51, 20, 21, 90, 91]).reshape(1, 6, 1))
    model = SOMClustering(som, 2, method, prefit=True).fit([[90], [90], [20]])
    assert model.unit_labels_.tolist() == [[0, 1, 1, 1, 0, 0]]
    assert model.hits([[90], [90], [20]]).tolist() == [2, 1]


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


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_column_names(library):
    rows = pytest.importorskip(library).DataFrame(dict(zip("abcd", X.T, strict=True)))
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
        ({"method": 5}, ValueError, "or a scikit-learn clusterer"),
        ({"method": DBSCAN()}, ValueError, "no parameter n_clusters"),
        ({"n_clusters": 0}, ValueError, "n_clusters"),
        ({"n_clusters": 2.5}, ValueError, "n_clusters"),
        ({"som": SOM((2, 2)), "n_clusters": 5}, ValueError, "4 units"),
        ({"som": SOM((30, 30)), "n_clusters": 500}, ValueError, "wins rows"),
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
