import numpy as np
import pandas as pd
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
    fused = np.hstack([rows, targets])
    space = {
        "metric": "euclidean" if som.metric in reference.ANGULAR else som.metric,
        "scale": np.append(scale, target_scale * np.sqrt(own / others * (1 - share) / share)),
    }
    trained = reference.train_batch(
        fused,
        np.dstack([som.init, np.broadcast_to(mean, (4, 6, len(mean)))]),
        SIGMAS,
        lattice=som.lattice,
        boundary=som.boundary,
        sample_weight=weights,
        **space,
    )
    return trained[..., : rows.shape[1]], reference.predict(fused, trained, **space)


def left_out_winners(rows, codebook, pulled, som, weights, scale):
    """Among its 8 nearest units, the one nearest to each row once the row's own pull is undone."""
    apart = reference.map_distances((4, 6), som.lattice, som.boundary)
    pulls = reference.pull(apart[pulled], SIGMAS[-1], "gaussian") * weights[:, None]
    table = reference.distances(rows, codebook, som.metric, scale)
    undone = table / (1 - pulls / pulls.sum(axis=0)) ** (1 + (som.metric in reference.ANGULAR))
    return np.where(table <= np.sort(table)[:, 7:8], undone, np.inf).argmin(axis=1)


def pooled(between, winners, targets, weights):
    """Kernel means over the rows of near units, at the width that predicts left-out rows best."""
    known = ~np.isnan(targets[:, 0])
    winners, targets, weights = winners[known], targets[known], weights[known]
    ranked = np.sort(between[:, np.unique(winners)])
    overall, count, results = np.average(targets, 0, weights), ranked.shape[1], []
    faint = 1e-9 * weights.mean()
    for width in np.minimum([1, 2, 3, 4, 6, 8, 12, 16, 24], count):
        edge = 1.001 * ranked[:, width, None] if width < count else 2 * ranked[:, -1:]
        within = between <= ranked[:, width - 1, None]
        kernel = ((1 - (between / edge) ** 2) ** 2 * within)[:, winners] * weights
        # A row is left out at the mean weight, by weight, of its unit's rows.
        same = (winners[:, None] == winners) * weights
        single = (same @ weights / same.sum(axis=1))[:, None]
        total, mass = kernel @ targets + faint * overall, kernel.sum(axis=1)[:, None] + faint
        guesses = (total[winners] - single * targets) / (mass[winners] - single)
        results.append((weights @ ((targets - guesses) ** 2).sum(axis=1), total / mass))
    return min(results, key=lambda result: result[0])[1]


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
    codebook, pulled = definition(rows, targets, target_scale, 0.3, som, weights)
    np.testing.assert_allclose(model.som_.weights_, codebook, atol=1e-6)
    winners = reference.predict(rows, codebook, som.metric, model.som_.scale_)
    left_out = left_out_winners(rows, codebook, pulled, som, weights, model.som_.scale_)
    between = reference.distances(codebook.reshape(24, -1), codebook, som.metric, model.som_.scale_)
    groups = [targets] if Model is SOMClassifier else np.hsplit(targets, 2)
    outputs = np.hstack([pooled(between, left_out, group, weights) for group in groups])
    predict = model.predict_proba if Model is SOMClassifier else model.predict
    np.testing.assert_allclose(predict(form(rows)), outputs[winners], rtol=1e-4, atol=1e-6)
    np.testing.assert_array_equal(model.som_.labels_, winners)


def noisy(features, count):
    """Rows and noise, of which the last 5,000 are for testing."""
    rng = np.random.default_rng(features)
    return rng.normal(size=(count + 5000, features)), rng.normal(size=count + 5000)


def held_out(model, rows, y):
    return model.fit(rows[:-5000], y[:-5000]).score(rows[-5000:], y[-5000:])


@pytest.mark.parametrize("noise", [1, 2])
@pytest.mark.too_long_to_emulate
def test_a_noisy_target_is_predicted_nearly_as_well_as_it_can_be(device, noise):
    rows, errors = noisy(2, 10_000)
    y = rows[:, 0] + noise * errors
    best = r2_score(y[-5000:], rows[-5000:, 0])
    assert held_out(SOMRegressor(SOM(device=device)), rows, y) > best - 0.02


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize(("features", "count"), [(1, 500), (5, 3000), (20, 500), (20, 3000)])
def test_supervision_by_noise_does_no_harm(algorithm, features, count):
    rows, errors = noisy(features, count)
    som = SOM(algorithm=algorithm, random_state=0)
    for y in (rows[:, 0] + 2 * errors, errors):
        plain = held_out(SOMRegressor(som, supervision=0), rows, y)
        assert held_out(SOMRegressor(som), rows, y) > plain - 0.04
    rare = rows[:, 0] + 1.5 * errors > 2.31
    assert held_out(SOMClassifier(som), rows, rare) > np.mean(~rare[-5000:]) - 0.015


def test_a_noisy_target_does_not_blur_a_clean_one_beside_it():
    rows, errors = noisy(2, 3000)
    y = np.column_stack([np.sin(3 * rows[:, 0]), errors])
    predicted = SOMRegressor(supervision=0.1).fit(rows[:3000], y[:3000]).predict(rows[3000:])
    clean, noise = r2_score(y[3000:], predicted, multioutput="raw_values")
    assert clean > 0.8
    assert noise > -0.02


def test_a_class_of_one_row_is_still_predicted():
    rows = np.random.default_rng(0).normal(size=(16, 13))
    assert SOMClassifier(SOM((10, 10))).fit(rows, range(16)).score(rows, range(16)) == 1


def test_each_category_of_one_hot_rows_has_its_own_prediction():
    rng, categories = np.random.default_rng(0), np.arange(5000) % 50
    rows, effects = np.eye(50)[categories], rng.normal(size=50)
    assert SOMClassifier().fit(rows, categories).score(rows, categories) == 1
    model = SOMRegressor().fit(rows, effects[categories] + rng.normal(size=5000))
    assert model.score(np.eye(50), effects) > 0.97


@BOTH
def test_the_unit_of_the_sample_weights_changes_no_prediction(Model):
    weights = np.random.default_rng(0).uniform(1000, 5000, 150)
    survey, shares = (Model().fit(X, Y, w) for w in (weights, weights / weights.sum()))
    np.testing.assert_allclose(learned(survey), learned(shares), atol=1e-6)


@pytest.mark.parametrize("scale", [None, "std"])
def test_a_fill_value_in_a_feature_leaves_the_predictions_as_good(scale):
    rows, errors = noisy(3, 2000)
    y, model = rows[:, 0] ** 2 + rows[:, 1] ** 2 + 0.3 * errors, SOMRegressor(SOM(scale=scale))
    clean = held_out(model, rows, y)
    rows[5, 1] = -9999
    assert held_out(model, rows, y) > clean - 0.05


@pytest.mark.parametrize("value", [1e20, -9999])
def test_a_fill_value_in_the_target_is_refused_with_its_row(value):
    with pytest.raises(ValueError, match=r"y holds .* at row 149"):
        SOMRegressor().fit(X, np.append(Y[1:], value))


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
        lambda y: pytest.importorskip("polars").Series(y),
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
@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_the_inner_map_is_an_ordinary_map_of_the_named_features(Model, name, tmp_path):
    library = pytest.importorskip(name)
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
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), Model())
    order = np.random.default_rng(0).permutation(150)
    search = GridSearchCV(pipeline, {shape: [(1, 1), (6, 6)]}, cv=2, n_jobs=2)
    assert search.fit(X[order], Y[order]).best_params_ == {shape: (6, 6)}


@pytest.mark.parametrize("Model", [SOMClassifier, SOMRegressor, flashsom.SOMClustering])
def test_a_parameter_of_the_default_map_can_be_set(Model):
    assert Model().set_params(som__shape=(2, 3)).som.shape == (2, 3)
    assert Model(SOM(epochs=1)).set_params(som=None, som__shape=(2, 3)).som.epochs is None
    assert Model().set_params(random_state=1).som is None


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
