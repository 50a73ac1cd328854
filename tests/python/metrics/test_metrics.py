import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import sparse
from sklearn import manifold
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flashsom import SOM, SOMClassifier, metrics
from flashsom.sources import sizes

NAMES = sorted(set(metrics.__all__) - {"scorer"})
CASES = [
    {},
    {"lattice": "hexagonal", "boundary": "torus", "scale": [1, 2, 3, 4, 5]},
    {"metric": "cosine", "neighborhood": "bubble"},
    {"metric": "correlation", "boundary": "cylinder"},
    {"metric": "manhattan", "neighborhood": "triangle", "lattice": "hexagonal"},
    {"metric": "chebyshev"},
]


class Case:
    """A disordered map, rows with gaps, and their tables by the plain definitions."""

    def __init__(self, params):
        rng = np.random.default_rng(0)
        self.weights, X = rng.normal(size=(4, 6, 5)), rng.normal(size=(50, 5))
        X[::4, 1] = np.nan
        self.kept, self.X = X, np.insert(X, 7, np.nan, axis=0)
        self.som = som = SOM.from_weights(self.weights, **params)
        self.space = som.metric, som.scale
        self.power = 1 if som.metric in reference.ANGULAR else 2
        self.table = reference.distances(X, self.weights, *self.space)
        self.winners = self.table.argmin(axis=1)
        self.on_map = reference.map_distances((4, 6), som.lattice, som.boundary)
        self.in_data = reference.distances(self.weights.reshape(24, 5), self.weights, *self.space)


@pytest.fixture(params=CASES, ids=lambda params: params.get("metric", "euclidean"))
def case(request):
    return Case(request.param)


def test_distortion_matches_its_definition(case):
    pulls = reference.pull(case.on_map[case.winners], 1.3, case.som.neighborhood)
    expected = (pulls * case.table**case.power).sum(axis=1).mean()
    assert metrics.distortion(case.som, case.X, sigma=1.3) == pytest.approx(expected, rel=1e-5)


def test_explained_variance_matches_its_definition(case):
    mean = np.nanmean(reference.prepare(case.kept, *case.space), axis=0)
    total = (reference.distances(case.kept, mean[None, None], *case.space) ** case.power).sum()
    expected = 1 - (case.table.min(axis=1) ** case.power).sum() / total
    assert metrics.explained_variance(case.som, case.X) == pytest.approx(expected, rel=1e-4)


def test_kaski_lagus_error_matches_its_definition(case):
    near = case.on_map < 1.5
    ways = np.where(near, case.in_data, np.inf)
    for via in range(24):
        ways = np.minimum(ways, ways[:, [via]] + ways[[via]])
    best, second = case.table.argsort(axis=1)[:, :2].T
    expected = np.mean(case.table.min(axis=1) + np.where(near, case.in_data, ways)[best, second])
    assert metrics.kaski_lagus_error(case.som, case.X) == pytest.approx(expected, rel=1e-5)


def test_topographic_product_matches_its_definition(case):
    logs = []
    for unit, (a, v) in enumerate(zip(case.on_map, case.in_data, strict=True)):
        others = [other for other in range(24) if other != unit]
        by_map = sorted(others, key=lambda other: (a[other], v[other]))
        by_data = sorted(others, key=lambda other: v[other])
        q = v[by_map] / v[by_data] * a[by_map] / a[by_data]
        logs += [np.log(q[:k].prod() ** (1 / (2 * k))) for k in range(1, 24)]
    assert metrics.topographic_product(case.som, case.X) == pytest.approx(np.mean(logs), abs=1e-5)


def test_trustworthiness_matches_its_definition(case):
    n, k, penalty = 50, 4, 0
    filled = reference.prepare(case.kept, *case.space)
    filled = np.where(np.isnan(filled), case.weights.reshape(24, 5)[case.winners], filled)
    table = reference.distances(case.kept, filled[None], *case.space)
    for i, distances in enumerate(table + table.T):
        v, a = np.delete(distances, i), np.delete(case.on_map[case.winners[i], case.winners], i)
        for j in range(n - 1):
            chance = np.clip((k - np.sum(a < a[j])) / np.sum(a == a[j]), 0, 1)
            penalty += chance * max(0, np.sum(v <= v[j]) - k)
    expected = 1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1))
    assert metrics.trustworthiness(case.som, case.X, n_neighbors=k) == pytest.approx(expected)


def test_trustworthiness_is_scikit_learns_where_nothing_ties():
    X = np.random.default_rng(0).normal(size=(9, 3))
    weights = np.full((1, 512, 3), 100.0)
    weights[0, 2 ** np.arange(9)] = X
    som = SOM.from_weights(weights)
    expected = manifold.trustworthiness(X, som.transform(X), n_neighbors=2)
    assert metrics.trustworthiness(som, X, n_neighbors=2) == pytest.approx(expected)


def test_purity_counts_only_labelled_rows_that_take_part():
    som = SOM.from_weights([[[0.0], [10.0]]])
    X = np.array([[0, 1, 2, 9, 10, 11, np.nan]]).T
    assert metrics.purity(som, X, ["a", "a", "b", "b", None, "b", "a"]) == 4 / 5


def test_topographic_product_tells_a_perfect_map_from_too_few_and_too_many_dimensions():
    rng = np.random.default_rng(0)
    perfect = SOM.from_weights(reference.positions((5, 7)).reshape(5, 7, 2))
    assert metrics.topographic_product(perfect) == pytest.approx(0, abs=1e-6)
    assert metrics.topographic_product(SOM((1, 64)).fit(rng.random((2000, 2)))) < -0.03
    assert metrics.topographic_product(SOM((8, 8)).fit(rng.random((2000, 2)) * [1, 0.02])) > 0.03


@pytest.mark.parametrize("params", [{}, {"algorithm": "online", "epochs": 1}])
def test_distortion_takes_sigma_from_the_end_of_the_schedule(params):
    X = load_iris().data
    som = SOM((5, 5), sigma=(2, 0.8), **params).fit(X)
    assert metrics.distortion(som, X) == metrics.distortion(som, X, sigma=0.8)


@pytest.mark.parametrize(
    ("name", "size"),
    [("distortion", 500), ("kaski_lagus_error", 40), ("topographic_product", 40)],
)
def test_a_sample_estimates_the_whole(name, size):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    som, measure = SOM((10, 10), epochs=10).fit(X), getattr(metrics, name)
    whole, estimate = measure(som, X, sample_size=None), measure(som, X, sample_size=size)
    assert estimate != whole
    assert estimate == pytest.approx(whole, rel=0.1)
    assert estimate == measure(som, X, sample_size=size)


@pytest.mark.parametrize("name", NAMES)
def test_the_form_of_the_input_changes_no_measure(name, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(1.5, (120, 12)) * rng.random((120, 12)), rng.integers(3, size=120)
    som, measure = SOM((4, 5), epochs=5).fit(X), getattr(metrics, name)
    expected = pytest.approx(measure(som, X, y), rel=1e-4)
    assert measure(som, sparse.csr_array(X), y) == expected
    assert measure(som, pd.DataFrame(X), pd.Series(y)) == expected
    assert measure(SOM.from_weights(som.weights_ + 1e9), X + 1e9, y) == expected
    monkeypatch.setattr(sizes, "CHUNK_BYTES", 2000)
    assert measure(som, X, y) == expected


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (6, 1), (2, 2)])
def test_tiny_maps_and_equal_rows_give_finite_measures(name, shape):
    for X in (np.ones((20, 3)), np.random.default_rng(0).random((20, 3)) * 1e25):
        X[:, 1] = np.nan
        som = SOM(shape, boundary="torus").fit(X)
        assert np.isfinite(getattr(metrics, name)(som, X, np.arange(20) % 2))


def test_a_way_may_run_through_units_that_coincide():
    som = SOM.from_weights(np.array([0.0, 9, 9, 1]).reshape(1, 4, 1))
    assert metrics.kaski_lagus_error(som, [[0.25]]) == pytest.approx(0.25 + 9 + 0 + 8)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"topographic_product"}))
def test_bad_input_is_refused(name):
    som, measure, y = SOM.from_weights(np.eye(3)[None]), getattr(metrics, name), np.arange(20)
    with pytest.raises(ValueError, match=r"takes? part"):
        measure(som, np.full((20, 3), np.nan), y)
    with pytest.raises(ValueError, match="features"):
        measure(som, np.ones((20, 2)), y)
    with pytest.raises(ValueError, match="infinity at row 13"):
        measure(som, np.where(y[:, None] == 13, np.inf, np.ones(3)), y)
    with pytest.raises(NotFittedError):
        measure(SOM(), np.ones((20, 3)), y)


def test_bad_options_are_refused():
    som, X = SOM.from_weights(np.eye(3)[None]), np.eye(3)
    with pytest.raises(ValueError, match="needs y"):
        metrics.purity(som, X)
    with pytest.raises(ValueError, match="sample_size"):
        metrics.kaski_lagus_error(som, X, sample_size=0)
    with pytest.raises(ValueError, match="sigma"):
        metrics.distortion(som, X, sigma=-1)
    with pytest.raises(ValueError, match="n_neighbors"):
        metrics.trustworthiness(som, X)
    with pytest.raises(ValueError, match="'purity'"):
        metrics.scorer("accuracy")


@pytest.mark.parametrize("name", NAMES)
def test_no_measure_copies_the_data_or_holds_a_table_of_all_rows(name, monkeypatch):
    monkeypatch.setattr(sizes, "CHUNK_BYTES", 1 << 20)
    X = np.random.default_rng(0).integers(256, size=(300_000, 32), dtype=np.uint8)
    som, y = SOM.from_weights(X[:64].reshape(8, 8, 32)), X[:, 0] % 3
    tracemalloc.start()
    getattr(metrics, name)(som, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 4


def test_scorers_make_greater_better_and_survive_pickling():
    X, y = load_iris(return_X_y=True)
    model = SOMClassifier(SOM((1, 30))).fit(X, y)
    for name in NAMES:
        value = abs(getattr(metrics, name)(model.som_, X, y))
        sign = 1 if name in ("purity", "trustworthiness", "explained_variance") else -1
        assert pickle.loads(pickle.dumps(metrics.scorer(name)))(model, X, y) == sign * value


def test_a_search_on_order_prefers_an_ordered_map_in_a_pipeline():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SOM((6, 6), init="samples", random_state=0)),
        {"som__sigma": [0, None]},
        scoring=metrics.scorer("kaski_lagus_error"),
        cv=KFold(2, shuffle=True, random_state=0),
        n_jobs=2,
        error_score="raise",
    )
    assert search.fit(load_iris().data).best_params_ == {"som__sigma": None}
