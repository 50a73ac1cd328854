"""The default method against its definition, and on data that is noisy, unbalanced or sampled."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from flashsom import SOM, SOMClustering, load
from flashsom.analysis.unit_graph import lattice_links
from flashsom.clustering import votes


def defined_merges(som, X, weights):
    """The pairs of sets of units that merge, the weakest first, in plain float64."""
    units = som.map_.flat_weights
    winners = cdist(X, units).argmin(axis=1)
    used = np.unique(winners)
    means = np.array([np.average(X[winners == u], 0, weights[winners == u]) for u in used])
    hits = np.array([weights[winners == u].sum() for u in used])
    distances = cdist(X, means)
    cast = np.zeros((len(used), len(used)))
    for (first, second, third), weight in zip(distances.argsort()[:, :3], weights, strict=True):
        cast[first, [second, third]] += weight, weight / 4
    nearest = cdist(units, units[used]).argmin(axis=1)
    for a, b in {tuple(sorted(pair)) for pair in nearest[lattice_links(som.map_.grid).T]}:
        cast[a, b] += 1e-4 * hits.mean()
    distances.sort()
    ratios = np.log(distances[:, 2] / distances[:, 1])
    dimension = np.clip(0.5 / np.average(ratios, weights=weights), 2, 8)

    def affinity(a, b):
        pairs, (m, n) = np.ix_(a, b), (hits[list(side)].sum() for side in (a, b))
        squares = cdist(means, means, "sqeuclidean")[pairs]
        square = np.average(squares, weights=np.outer(hits, hits)[pairs]) / (1 + 5 / m + 5 / n)
        return (cast + cast.T)[pairs].sum() / (m * n) ** 0.7 / square ** (dimension / 2)

    levels, merges = {(i,): np.inf for i in range(len(used))}, []
    while len(levels) > 1:
        best = {a: max(set(levels) - {a}, key=lambda b, a=a: affinity(a, b)) for a in levels}
        for a, b in itertools.combinations(best, 2):
            if best[a] == b and best[b] == a:
                levels[a + b] = min(affinity(a, b), levels.pop(a), levels.pop(b))
                merges.append((levels[a + b], -len(merges), used[list(a + b)]))
    return used, [members for *_, members in sorted(merges)]


@pytest.mark.parametrize("seed", range(8))
def test_every_cut_is_that_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    X = make_blobs(150, n_features=rng.integers(1, 9), cluster_std=2, random_state=seed)[0]
    weights = rng.integers(1, 4, len(X)).astype(float)
    som = SOM((4, 5), lattice=["rectangular", "hexagonal"][seed % 2]).fit(X)
    used, merges = defined_merges(som, X, weights)
    fitted = SOMClustering(som, prefit=True).fit(X, sample_weight=weights).som_
    expected = np.arange(20)
    for count in range(len(used) - 1, 0, -1):
        expected[merges[count - 1]] = expected[merges[count - 1][0]]
        found = SOMClustering(fitted, count, prefit=True).fit(None).unit_labels_.ravel()
        assert adjusted_rand_score(expected[used], found[used]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_clusters_of_very_unequal_size_are_found(seed):
    sizes, spreads = [3000, 1000, 300, 100, 30], [2, 1, 1.5, 1, 1]
    X, y = make_blobs(sizes, n_features=6, cluster_std=spreads, random_state=seed)
    labels = SOMClustering(n_clusters=5).fit_predict(X)
    assert adjusted_rand_score(y, labels) > 0.99
    assert np.sort(np.bincount(labels)) == pytest.approx(sorted(sizes), rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_scattered_noise_takes_no_cluster(seed):
    X, y = make_blobs(2000, centers=6 * np.eye(4), random_state=seed)
    noise = np.random.default_rng(seed).uniform(-8, 14, (150, 4))
    labels = SOMClustering(n_clusters=4).fit_predict(np.vstack([X, noise]))
    assert adjusted_rand_score(y, labels[:2000]) > 0.97


def test_two_extreme_patients_do_not_take_one_of_two_clusters():
    labels = SOMClustering(n_clusters=2).fit_predict(scale(load_breast_cancer().data))
    assert np.bincount(labels).min() > 50


def test_the_count_on_real_tables_is_near_their_classes():
    assert SOMClustering(SOM(scale="std")).fit(load_wine().data).n_clusters_ == 3
    assert 8 <= SOMClustering().fit(load_digits().data).n_clusters_ <= 14


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_keeps_a_rare_cluster_in_memory_and_on_dask(monkeypatch, weighted):
    monkeypatch.setattr(votes, "_CHEAP_WORK", 0)
    # Classes drawn from the commonest seed must not decide which rows are sampled.
    rng = np.random.default_rng(0)
    y = rng.choice(4, 20_000, p=[0.6, 0.3, 0.095, 0.005])
    X = 10 * np.eye(4)[y] + rng.normal(size=(len(y), 4))
    weights = rng.exponential(size=len(y)) * (rng.random(len(y)) < 0.8) if weighted else None
    model = SOMClustering(SOM((15, 15)).fit(X), 4, prefit=True)
    labels = model.fit(X, sample_weight=weights).labels_
    assert adjusted_rand_score(y, labels) > 0.999
    chunked = model.fit(
        pytest.importorskip("dask.array").from_array(X, (3000, 4)), sample_weight=weights
    ).labels_
    np.testing.assert_array_equal(chunked, labels)


def test_weights_equal_repeats_and_may_sum_to_one():
    X = scale(load_wine().data)
    model, repeats = SOMClustering(SOM().fit(X), prefit=True), np.arange(len(X)) % 4
    expected = model.fit(X.repeat(repeats, axis=0)).unit_labels_
    np.testing.assert_array_equal(model.fit(X, sample_weight=repeats).unit_labels_, expected)
    shares = np.full(len(X), 1 / len(X))
    expected = model.fit(X).unit_labels_
    np.testing.assert_array_equal(model.fit(X, sample_weight=shares).unit_labels_, expected)


@pytest.mark.parametrize("method", ["graph", "ward"])
def test_the_map_of_a_clustering_gives_the_rows_clusters_without_them(method):
    X = scale(load_wine().data)
    som = SOM().fit(X)
    kept = pickle.loads(pickle.dumps(SOMClustering(som, prefit=True).fit(X).som_))
    for count in (None, 2, 7):
        np.testing.assert_array_equal(
            SOMClustering(kept, count, method, prefit=True).fit(None).unit_labels_,
            SOMClustering(som, count, method, prefit=True).fit(X).unit_labels_,
        )
    assert som.map_.cluster_tree is None
    assert kept.set_params(warm_start=True).fit(X).map_.cluster_tree is None


@pytest.mark.parametrize("count", [5, None])
def test_bare_weights_are_clustered_as_their_rows_would_be(count):
    X, y = make_blobs(1000, centers=8 * np.eye(5), random_state=0)
    bare = SOM.from_weights(SOM().fit(X).weights_)
    assert (
        adjusted_rand_score(y, SOMClustering(bare, count, prefit=True).fit(None).predict(X)) > 0.99
    )


def test_a_trained_map_keeps_its_hits_so_that_no_cluster_is_empty_without_rows(tmp_path):
    X, y = make_blobs(3000, centers=8 * np.eye(5), random_state=0)
    X[7, 2], y[7] = 9999, 5
    som = SOM().fit(X)
    som.save(tmp_path / "map.som")
    for fitted in (som, load(tmp_path / "map.som")):
        np.testing.assert_array_equal(fitted.map_.hits, som.hits(X).ravel())
        labels = SOMClustering(fitted, 6, prefit=True).fit(None).predict(X)
        assert adjusted_rand_score(y, labels) > 0.99


@pytest.mark.parametrize("kind", ["dask", "dask, online", "dask, short", "one piece", "stream"])
def test_maps_of_dask_arrays_and_of_streams_keep_hits_too(kind):
    X, y = make_blobs(3000, 5, centers=5, random_state=1)
    X[7, 2] = 9999
    online = SOM((10, 10), algorithm="online", random_state=0)
    if kind.startswith("dask"):
        som = {"dask": SOM(), "dask, online": online, "dask, short": SOM(epochs=5)}[kind]
        som.fit(pytest.importorskip("dask.array").from_array(X, (700, 5)))
    else:
        for piece in [X] if kind == "one piece" else np.array_split(X, 30) * 17:
            som = online.partial_fit(piece)
    model = SOMClustering(som, 5, prefit=True).fit(None)
    assert model.hits(X).all()
    # The far cell may take one of the five clusters.
    assert adjusted_rand_score(y, model.predict(X)) > 0.75


def test_a_default_fit_on_dask_takes_its_hits_from_the_last_epoch(monkeypatch):
    monkeypatch.delattr("flashsom.training.hits._chunk_mass")
    X = make_blobs(1000, random_state=0)[0]
    rows = pytest.importorskip("dask.array").from_array(X, (300, 2))
    som = SOM((5, 5)).fit(rows, sample_weight=np.full(1000, 7.5))
    assert som.map_.hits.sum() == pytest.approx(1000)
    assert abs(som.map_.hits - som.hits(X).ravel()).sum() < 100


def test_hits_leave_the_codebook_on_its_device():
    fitted = SOM((2, 2)).fit(np.eye(5)).map_
    assert fitted.with_hits(np.ones(4)).codebooks is fitted.codebooks


@pytest.mark.parametrize("unit", [1e-3, 1000])
def test_clusters_do_not_depend_on_the_unit_of_the_weights(unit):
    X = load_digits().data
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    plain, scaled = (SOMClustering().fit(X, sample_weight=w) for w in (weights, unit * weights))
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)
    X = make_blobs(60, 3, centers=3, center_box=(-30, 30), random_state=0)[0]
    model = SOMClustering(SOM((12, 12)))
    count = model.fit(X).n_clusters_
    assert model.fit(X, sample_weight=np.full(60, unit)).n_clusters_ == count < 6


@pytest.mark.parametrize("seed", range(5))
def test_rounded_and_duplicated_rows_are_counted_by_their_groups(seed):
    rng = np.random.default_rng(seed)
    rounded = rng.normal(rng.choice([2, 7], (3000, 1)), 0.9, (3000, 2)).round().clip(0, 9)
    labels = SOMClustering().fit_predict(rounded)
    # A tail of a blob may count as a third cluster.
    assert labels.max() < 3
    assert adjusted_rand_score(rounded.sum(axis=1) > 9, labels) > 0.9
    twice = rng.normal(np.repeat([[0], [10]], 20, axis=0), 1, (40, 3)).repeat(2, axis=0)
    # Twenty points of a blob have clumps of their own, with or without their duplicates.
    assert 2 <= SOMClustering(SOM((10, 10))).fit(twice).n_clusters_ <= 5
    assert SOMClustering().fit(rng.integers(1, 6, (2000, 3))).n_clusters_ < 30
    assert SOMClustering().fit(np.eye(50)[rng.integers(0, 50, 3000)]).n_clusters_ == 50


def test_one_far_cell_does_not_hide_the_count_of_the_others():
    X = make_blobs(3000, centers=8 * np.eye(5), random_state=0)[0]
    X[7, 2] = 9999
    assert SOMClustering().fit(X).n_clusters_ == 6


@pytest.mark.parametrize("seed", range(4))
def test_the_count_does_not_stop_at_the_tail_of_skewed_columns(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.lognormal(size=(3000, 3)), rng.normal(size=(3000, 2))]
    assert np.bincount(SOMClustering(SOM(scale="std")).fit_predict(X)).max() < 0.9 * len(X)


@pytest.mark.parametrize("features", [2, 6, 20])
def test_rare_groups_that_stand_apart_leave_the_bulk_whole(features):
    centers = 7 * np.eye(features + 1)[:3, 1:]
    X, y = make_blobs([5000, 100, 50], centers=centers, random_state=0)
    assert adjusted_rand_score(y, SOMClustering().fit_predict(X)) > 0.98
