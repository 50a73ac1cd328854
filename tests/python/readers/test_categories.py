"""Category columns and logarithms, from reading to a saved map."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor, read
from flashsom.readers import open_rows, read_chunks
from flashsom.readers.features import categories
from flashsom.som_access import as_table, is_indicator, source_for

OPTIONS = {"categorical": ["plan", "zip"], "log": ["spend"]}


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    plan = rng.choice(["basic", "gold", "plus"], 300, p=[0.8, 0.02, 0.18])
    spend = np.where(plan == "basic", 20, 900) * rng.lognormal(0, 0.3, 300)
    spend[:5] = 0
    age, code = rng.normal(40, 9, 300), rng.choice([2139, 94110], 300)
    return pd.DataFrame({"age": age, "plan": plan, "spend": spend, "zip": code})


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def trained(data, **params):
    return SOM((5, 5), **{"scale": "std", "random_state": 0} | params).fit(data)


def test_levels_become_indicators_in_the_place_of_their_column(customers, tmp_path):
    data = read(saved(customers, tmp_path / "a.csv"), **OPTIONS)
    plans = ["plan=basic", "plan=gold", "plan=plus"]
    assert data.feature_names == ["age", *plans, "spend", "zip=2139", "zip=94110"]
    assert_array_equal(data.X[:, 1:4], pd.get_dummies(customers["plan"]))
    assert_allclose(data.X[:, 4], np.log1p(customers["spend"]))
    table = data.to_frame()
    assert table["plan"].tolist() == customers["plan"].tolist()
    assert_allclose(table["spend"], customers["spend"])


@pytest.mark.parametrize("scale", ["std", None])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.9] + [0.005] * 20, [0.02] * 50])
def test_a_category_has_the_variance_of_one_standardised_feature(scale, shares):
    rng = np.random.default_rng(1)
    kind = pd.Categorical(rng.choice(len(shares), 2000, p=shares))
    frame = pd.DataFrame({"x": rng.normal(size=2000), "kind": kind})
    som = trained(frame, scale=scale, epochs=1)
    own = is_indicator(som)
    assert (read(frame).X / som.scale_)[:, own].var(axis=0).sum() == pytest.approx(1, rel=1e-3)
    assert len(set(som.scale_[own])) == 1


def test_two_levels_are_one_range_apart_and_a_column_takes_one_divisor(customers):
    data = read(customers, **OPTIONS)
    assert_allclose(trained(data, scale="range").scale_[1:4], np.sqrt(2))
    plain, halved = trained(data, scale=None), trained(data, scale=[9, 2, 1, 1])
    assert_allclose(halved.scale_, plain.scale_ * [9, 2, 2, 2, 1, 1, 1])
    assert_allclose(trained(data, scale=halved.scale_).scale_, halved.scale_)


def test_every_form_of_later_data_gives_the_same_winners(customers, tmp_path):
    som = trained(read(saved(customers, tmp_path / "a.csv"), **OPTIONS))
    som.save(tmp_path / "m.som")
    rows = customers["plan"] != "gold"
    later = customers[rows].iloc[:, ::-1].assign(zip=lambda f: f["zip"].map("{:07.1f}".format))
    path = saved(later, tmp_path / "b.csv")
    own_levels = read(customers[rows], **OPTIONS)
    for model in (som, flashsom.load(tmp_path / "m.som"), pickle.loads(pickle.dumps(som))):
        for X in (path, later, later.astype({"plan": "category"}), own_levels):
            assert_array_equal(model.predict(X), som.labels_[rows])


def test_an_unseen_category_is_missing(customers):
    som = trained(read(customers, **OPTIONS))
    new, gap = customers.copy(), customers.copy()
    new.loc[:9, "plan"], gap.loc[:9, "plan"] = "student", None
    assert_array_equal(som.winners(new)[0], som.winners(gap)[0])
    assert_array_equal(som.winners(read(new, **OPTIONS))[0], som.winners(gap)[0])
    with pytest.warns(UserWarning, match="'plan' has categories .* B"):
        som.predict(customers.assign(plan="B"))
    with pytest.warns(UserWarning, match="student"):
        som.set_params(warm_start=True).fit(new)


@pytest.mark.parametrize("held", [0, 1 << 27])
def test_files_and_chunks_share_their_levels(customers, tmp_path, monkeypatch, held):
    monkeypatch.setattr(categories, "HELD_BYTES", held)
    parts = [part for _, part in customers.groupby("plan")]
    paths = [saved(part, tmp_path / f"{i}.csv") for i, part in enumerate(parts)]
    whole = read(pd.concat(parts), **OPTIONS)
    assert_allclose(read(paths, **OPTIONS).X, whole.X)
    assert_allclose(open_rows(paths, **OPTIONS).X[:], whole.X)
    som = SOM((3, 3), algorithm="online")
    for chunk in read_chunks(paths, **OPTIONS):
        som.partial_fit(chunk)
    assert list(som.feature_names_in_) == whole.feature_names
    for X in (paths, read(paths, **OPTIONS)):
        assert source_for(som, X).file_starts == [0, len(parts[0]), 300 - len(parts[2])]
    assert som.hits(paths, by="file").sum(axis=1).tolist() == [*map(len, parts)]


def test_the_columns_of_a_file_without_names_can_be_categories(customers, tmp_path):
    customers.to_csv(tmp_path / "a.csv", index=False, header=False)
    som = trained(read(tmp_path / "a.csv", categorical=[1, 3], log=[2]))
    assert_array_equal(som.labels_, trained(read(customers, **OPTIONS)).labels_)
    assert_array_equal(som.predict(tmp_path / "a.csv"), som.labels_)


@pytest.mark.parametrize("options", [{}, {"log": "spend"}, OPTIONS | {"log": {"spend": 5}}])
def test_a_dataset_read_with_other_options_is_refused(customers, options):
    with pytest.raises(ValueError, match="this data was not"):
        trained(read(customers, **OPTIONS)).predict(read(customers, **options))


def test_a_raw_frame_takes_the_cofactor_and_one_that_may_have_it_is_refused(customers):
    data = read(customers, cofactor=5)
    som = trained(data)
    assert_array_equal(som.predict(customers), som.labels_)
    with pytest.raises(ValueError, match="transformed already"):
        som.predict(pd.DataFrame(data.X, columns=data.feature_names))


def test_a_level_is_found_in_another_case_unless_training_told_them_apart(customers):
    som, loud = trained(read(customers, **OPTIONS)), customers.copy()
    loud.loc[:99, "plan"] = loud["plan"].str.upper()
    assert_array_equal(som.winners(loud)[0], som.winners(customers)[0])
    with pytest.warns(UserWarning, match="'BASIC', 'basic', which are kept apart"):
        data = read(loud, **OPTIONS)
    assert_array_equal(som.winners(data)[0], som.winners(customers)[0])


def test_an_id_is_refused_as_a_category():
    with pytest.raises(ValueError, match="'who' has 5,000 different values"):
        read(pd.DataFrame({"who": np.arange(5000), "x": 1.5}), categorical="who")


def test_log_mirrors_negative_values_and_points_out_small_ones():
    frame = pd.DataFrame({"x": [-99.5, 0, 99.5, np.nan], "c": [0, 1e-3, 2e-3, 5e-2]})
    assert_allclose(read(frame, log="x").X[:, 0], np.log(100.5) * np.array([-1, 0, 1, np.nan]))
    with pytest.warns(UserWarning, match=r"log=\{'c': 0.001\}"):
        read(frame, log="c")
    data = read(frame, log={"x": 1, "c": 1e-3})
    assert_allclose(data.X[:, 1], np.log([1, 2, 3, 51]))
    assert_allclose(data.to_frame(), frame)


@pytest.mark.parametrize("library", ["pandas", "polars", "file"])
def test_impute_gives_names_and_the_files_units(customers, tmp_path, library):
    som = trained(read(customers, **OPTIONS))
    gappy = customers.astype({"plan": "category"})
    first, second = np.flatnonzero(customers["plan"] == "plus")[-2:]
    gappy.loc[first, "plan"], gappy.loc[second, "spend"] = None, None
    if library == "polars":
        pl = pytest.importorskip("polars")
        frame = pl.read_csv(saved(gappy, tmp_path / "a.csv")).cast({"plan": pl.Categorical})
        filled = pd.DataFrame(som.impute(frame).to_dict(as_series=False))
    elif library == "file":
        filled = som.impute(saved(gappy, tmp_path / "a.csv")).to_frame()
    else:
        filled = som.impute(gappy)
        assert filled.dtypes.equals(gappy.dtypes)
    assert filled["plan"].tolist() == customers["plan"].tolist()
    units = as_table(som, som.map_.flat_weights)
    assert filled["spend"][second] == pytest.approx(units["spend"][som.predict(gappy)[second]])
    assert 400 < filled["spend"][second] < 2000
    assert_allclose(filled["spend"].drop(second), customers["spend"].drop(second))


@pytest.mark.parametrize("kind", [SOMClustering, SOMClassifier, SOMRegressor])
def test_wrappers_take_category_columns(customers, kind):
    frame, y = customers.astype({"plan": "category"}), (customers["plan"] == "basic").astype(int)
    model = kind(SOM((4, 4), scale="std"), random_state=0).fit(frame, y)
    assert "plan=gold" in model.som_.feature_names_in_
    assert_array_equal(model.predict(customers), model.predict(frame))
    assert model.som_.hits(frame, by="plan").sum(axis=1)["gold"] == (frame["plan"] == "gold").sum()


def test_polars_categories_train_the_same_map(customers):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(customers.to_dict("list")).cast({"plan": pl.Categorical})
    expected = trained(customers.astype({"plan": "category"}))
    assert_array_equal(trained(frame).weights_, expected.weights_)


@pytest.mark.parametrize("option", OPTIONS)
def test_other_programs_map_files_refuse_the_options(customers, tmp_path, option):
    som = trained(read(customers, **{option: OPTIONS[option]}), scale=None)
    with pytest.raises(ValueError, match=f"cannot hold `{option}"):
        som.save(tmp_path / "m.cod")
