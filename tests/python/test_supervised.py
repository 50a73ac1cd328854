import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import flashsom
from flashsom import SOM, SOMClassifier, SOMRegressor
from flashsom.sources import sizes

X, Y = load_iris(return_X_y=True)
BOTH = pytest.mark.parametrize("Model", [SOMClassifier, SOMRegressor])
SIGMAS = [2.0, 1.2, 0.7]


def learned(model):
    return model.unit_proba_ if isinstance(model, SOMClassifier) else model.unit_values_


@parametrize_with_checks([SOMClassifier(), SOMRegressor()])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def moments(columns, weights):
    masked = np.ma.masked_invalid(columns)
    mean = np.ma.average(masked, axis=0, weights=weights)
    return mean.data, np.ma.average((masked - mean) ** 2, axis=0, weights=weights).data


def definition(rows, targets, target_scale, share, som, weights):
    """Batch training on [rows, targets], with the targets at `share` of the variance."""
    scale = np.sqrt(moments(rows, weights)[1]) if som.scale else np.ones(rows.shape[1])
    rows = reference.prepare(rows, som.metric, scale)
    mean, variance = moments(targets, weights)
    own, others = (variance / target_scale**2).sum(), (moments(rows, weights)[1] / scale**2).sum()
    trained = reference.train_batch(
        np.hstack([rows, targets]),
        np.dstack([som.init, np.broadcast_to(mean, (4, 6, len(mean)))]),
        SIGMAS,
        lattice=som.lattice,
        boundary=som.boundary,
        metric="euclidean" if som.metric in reference.ANGULAR else som.metric,
        scale=np.append(scale, target_scale * np.sqrt(own / others * (1 - share) / share)),
        sample_weight=weights,
    )
    return np.split(trained, [rows.shape[1]], axis=2)


@BOTH
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"scale": "std", "lattice": "hexagonal", "boundary": "torus"},
        {"metric": "cosine", "scale": "std"},
        {"metric": "correlation"},
        {"metric": "manhattan"},
        {"metric": "chebyshev", "scale": "std"},
    ],
    ids=lambda params: params.get("metric", "euclidean"),
)
def test_training_and_prediction_match_the_definition(Model, form, params):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(80, 6)) * np.arange(1, 7), rng.uniform(0.5, 2, 80)
    rows[::3, 0], rows[::5, 2] = 0, np.nan
    if Model is SOMClassifier:
        y = np.where(np.arange(80) % 4, rng.integers(3, size=80), np.nan)
        targets = np.where(np.isnan(y[:, None]), np.nan, y[:, None] == np.arange(3))
        target_scale = np.ones(3)
    else:
        y = targets = rng.normal(size=(80, 2)) * [1, 1000]
        y[::4, 1] = np.nan
        target_scale = np.sqrt(moments(y, weights)[1])
    som = SOM(init=rng.normal(size=(4, 6, 6)), sigma=SIGMAS, **params)
    model = Model(som, supervision=0.3)
    if form is sparse.csr_array and som.metric == "correlation":
        with pytest.raises(ValueError, match="toarray"):
            model.fit(form(rows), y)
        return

    model.fit(form(rows), y, sample_weight=weights)
    codebook, outputs = definition(rows, targets, target_scale, 0.3, som, weights)
    np.testing.assert_allclose(model.som_.weights_, codebook, atol=1e-6)
    winners = reference.predict(rows, codebook, som.metric, model.som_.scale_)
    predict = model.predict_proba if Model is SOMClassifier else model.predict
    np.testing.assert_allclose(predict(form(rows)), outputs.reshape(24, -1)[winners], rtol=1e-6)
    np.testing.assert_array_equal(model.som_.labels_, winners)


@BOTH
def test_no_supervision_gives_the_ordinary_map_and_still_predicts(Model):
    model = Model(SOM((6, 6)), supervision=0).fit(X, Y)
    np.testing.assert_allclose(model.som_.weights_, SOM((6, 6)).fit(X).weights_, atol=1e-6)
    assert model.score(X, Y) > 0.9


@BOTH
@pytest.mark.parametrize(
    "params", [{"algorithm": "online"}, {"neighborhood": "bubble"}, {"init": "corners"}], ids=str
)
def test_other_ways_of_training_learn_the_target(Model, params):
    assert Model(SOM((6, 6), **params), random_state=0).fit(X, Y).score(X, Y) > 0.85


@pytest.mark.parametrize(
    "names", [["b", "c", "a"], [42, 3, 7], [-1, 0, 1], [True, False, False], [2.0, 4.0, 8.0]]
)
def test_labels_come_back_as_they_came(names):
    y = np.array(names)[Y]
    model = SOMClassifier().fit(X, y)
    assert model.classes_.tolist() == sorted(set(names))
    assert type(model.predict(X).tolist()[0]) is type(names[0])
    assert np.mean(model.predict(X) == y) > 0.95


@pytest.mark.parametrize(
    "form",
    [
        list,
        lambda y: np.array(y, object),
        lambda y: pd.Series(y, dtype="string"),
        lambda y: pd.Categorical(y, ["z", "c", "b", "a"]),
        pl.Series,
    ],
)
def test_a_few_labels_are_enough_and_the_score_skips_the_rest(form):
    truth = np.array(["a", "b", "c"])[Y]
    y = form([str(name) if row % 10 == 0 else None for row, name in enumerate(truth)])
    model = SOMClassifier().fit(X, y)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(X, truth) > 0.85
    assert model.score(X, y) == np.mean((model.predict(X) == truth)[::10])


def test_the_regressors_score_skips_unknown_targets_and_rows_without_a_prediction():
    model = SOMRegressor().fit(X, [None, *Y[1:]])
    rows = np.vstack([X, np.full(4, np.nan)])
    expected = r2_score(Y[1:], model.predict(X[1:]))
    assert model.score(rows, [np.nan, *Y[1:], 1]) == pytest.approx(expected)


@BOTH
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("metric", "empty"), [("euclidean", np.nan), ("cosine", 0)])
def test_rows_that_take_no_part_change_nothing(Model, form, metric, empty):
    rows = form(np.vstack([X, np.full((30, 4), empty)]))
    model = Model(SOM(metric=metric)).fit(rows, np.append(Y, [2] * 30))
    np.testing.assert_allclose(learned(model), learned(Model(model.som).fit(X, Y)), atol=1e-6)
    if Model is SOMClassifier:
        np.testing.assert_allclose(model.predict_proba(rows)[-1], 1 / 3)
    else:
        assert np.isnan(model.predict(rows)[-1])


@pytest.mark.parametrize("params", [{"epochs": 0}, {"sigma": 0, "init": "gaussian"}])
def test_units_that_no_row_pulls_still_hold_possible_answers(params):
    som = SOM((12, 12), random_state=0, **params)
    shares = SOMClassifier(som).fit(X, Y).unit_proba_
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=2), 1)
    values = SOMRegressor(som).fit(X, Y).unit_values_
    assert 0 <= values.min() <= values.max() <= 2


@pytest.mark.parametrize(("size", "offset"), [(1, 1e9), (1e25, 0), (1e-25, 0)])
def test_the_units_of_features_and_target_do_not_matter(size, offset):
    rows = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    y = rows[:, 0].astype(float) ** 2
    scaled = rows * np.float32(2.0 ** round(np.log2(size)))
    predicted = SOMRegressor().fit(scaled, y * size + offset).predict(scaled)
    expected = SOMRegressor().fit(rows, y).predict(rows)
    np.testing.assert_allclose((predicted - offset) / size, expected, atol=1e-4)


@BOTH
@pytest.mark.parametrize("supervision", [0, 0.5, 1])
def test_a_constant_target_or_constant_rows_are_learned(Model, supervision):
    model = Model(supervision=supervision)
    assert model.fit(X[:1], [7]).predict(X).tolist() == [7] * 150
    assert model.fit(X, [7] * 150).predict(X).tolist() == [7] * 150
    assert 0 <= model.fit(np.ones((150, 1)), Y).predict([[1]])[0] <= 2


@BOTH
def test_a_column_with_nothing_observed_changes_nothing(Model):
    model = Model(SOM(scale="range")).fit(np.insert(X, 1, np.nan, axis=1), Y)
    assert np.isnan(model.som_.weights_[..., 1]).all()
    np.testing.assert_allclose(learned(model), learned(Model(model.som).fit(X, Y)), atol=1e-6)


@BOTH
def test_data_in_chunks_gives_the_same_model(Model, monkeypatch):
    som = SOM(init=SOM((5, 5), epochs=0).fit(X).weights_)
    whole = learned(Model(som).fit(X, Y))
    monkeypatch.setattr(sizes, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(sizes, "HELD_BYTES", 1000)
    np.testing.assert_allclose(learned(Model(som).fit(X, Y)), whole, atol=1e-9)


@BOTH
@pytest.mark.parametrize("library", [pd, pl])
def test_the_inner_map_is_an_ordinary_map_of_the_named_features(Model, library, tmp_path):
    rows = library.DataFrame(dict(zip("abcd", X.T, strict=True)))
    model = Model(SOM(scale="std")).fit(rows, library.Series(Y))
    model.som_.save(tmp_path / "inner.som")
    loaded = flashsom.load(tmp_path / "inner.som")
    assert loaded.feature_names_in_.tolist() == model.feature_names_in_.tolist() == list("abcd")
    np.testing.assert_array_equal(loaded.predict(rows), model.som_.labels_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(rows[list("dcba")])


@BOTH
def test_a_search_over_a_pipeline_reaches_the_maps_parameters(Model):
    shape = f"{Model.__name__.lower()}__som__shape"
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), Model(SOM()))
    order = np.random.default_rng(0).permutation(150)
    search = GridSearchCV(pipeline, {shape: [(1, 1), (6, 6)]}, cv=2, n_jobs=2)
    assert search.fit(X[order], Y[order]).best_params_ == {shape: (6, 6)}


@BOTH
@pytest.mark.parametrize(
    ("supervision", "y", "message"),
    [
        (1.5, Y, "supervision"),
        (np.nan, Y, "supervision"),
        (0.5, Y[1:], "150 rows"),
        (0.5, [None] * 150, "every row"),
        (0.5, np.append(Y[1:], np.inf), "inf"),
    ],
)
def test_a_refused_fit_names_its_cause_and_keeps_the_earlier_model(Model, supervision, y, message):
    model = Model().fit(X, Y)
    earlier = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(supervision=supervision).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), earlier)
