"""What comes with the numbers (masks, names, reading options) is honoured, never dropped."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer

import flashsom
from flashsom import SOM, SOMClassifier, SOMRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
FRAME = pd.DataFrame(X, columns=["xa", "yb", "zc"])
KINDS = np.where(X[:, 0] > 0, "high", "low")
FIELDS = np.where(RNG.random((40, 2, 3)) < 0.2, np.nan, RNG.normal(size=(40, 2, 3)))
FIELDS[:, 0, 0] = np.nan


def masked(values):
    """As netCDF gives gaps: a fill value under a mask."""
    return np.ma.masked_equal(np.nan_to_num(values, nan=-999), -999)


@pytest.fixture
def table(tmp_path):
    FRAME.assign(kind=KINDS, extra=X[::-1, 0]).iloc[:, ::-1].to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_a_list_of_masked_fields_keeps_its_masks():
    expected = SOM((2, 2)).fit(FIELDS)
    som = SOM((2, 2)).fit(list(masked(FIELDS)))
    assert_array_equal(som.weights_, expected.weights_)
    assert_array_equal(som.distances([masked(FIELDS[0])]), expected.distances(FIELDS[:1]))
    assert_array_equal(SOM.from_weights(masked(som.weights_)).weights_, som.weights_)


def test_masked_labels_and_targets_are_unknown(tmp_path):
    y = np.where(X[:, 1] > 0.5, np.nan, X[:, 0] > 0)
    som = SOM((2, 2)).fit(X)
    assert_array_equal(som.hits(X, by=masked(y)), som.hits(X, by=y))
    assert_array_equal(som.calibrate(X, masked(y).astype(int)), som.calibrate(X, y))
    assert_array_equal(som.aggregate(X, masked(y)), som.aggregate(X, y))
    assert_array_equal(som.aggregate(X, pd.Series(y, dtype="boolean")), som.aggregate(X, y))
    som.save(tmp_path / "m.som", labels=np.ma.masked_less([0, 1, 2, 3], 1))
    assert flashsom.load(tmp_path / "m.som").unit_labels_.tolist() == [[None, 1], [2, 3]]
    for model in (SOMClassifier(som), SOMRegressor(som)):
        assert_array_equal(model.fit(X, masked(y)).predict(X), model.fit(X, y).predict(X))
    with pytest.raises(ValueError, match="sample_weight must be finite"):
        som.fit(X, sample_weight=np.ma.masked_array(np.ones(40), np.isnan(y)))


def test_a_scale_broadcasts_over_a_field():
    by_latitude = np.array([[1.0], [4.0]])
    som = SOM((2, 2), scale=by_latitude).fit(FIELDS)
    assert_array_equal(som.scale_, [np.nan, 1, 1, 4, 4, 4])
    again = SOM.from_weights(som.weights_.reshape(2, 2, 2, 3), scale=by_latitude)
    assert_array_equal(again.scale_, som.scale_)
    with pytest.raises(ValueError, match="one divisor for each of the 6 features"):
        SOM((2, 2), scale=np.ones((3, 2))).fit(FIELDS)


def test_a_scale_with_names_must_follow_the_columns():
    assert_allclose(SOM((2, 2), scale=FRAME.std()).fit(FRAME).scale_, X.std(axis=0, ddof=1))
    with pytest.raises(ValueError, match="another order"):
        SOM((2, 2), scale=FRAME.std().sort_index(ascending=False)).fit(FRAME)


def test_columns_named_by_numbers_must_keep_their_order():
    spectra = pd.DataFrame(X, columns=[400, 410, 420])
    som = SOM((2, 2)).fit(spectra)
    assert_array_equal(som.predict(spectra), som.labels_)
    with pytest.raises(ValueError, match="same order"):
        som.predict(spectra.iloc[:, ::-1])
    some = make_column_transformer((som, [1, 2])).fit(pd.DataFrame(X))
    assert some.get_feature_names_out().tolist() == ["som__x", "som__y"]


def test_the_columns_of_an_arrow_table_must_keep_their_order():
    arrow = pytest.importorskip("pyarrow").table(FRAME)
    som = SOM((2, 2)).fit(arrow)
    assert_array_equal(som.predict(FRAME), som.labels_)
    with pytest.raises(ValueError, match="same order"):
        som.predict(arrow.select([2, 1, 0]))


@pytest.mark.parametrize(
    ("given", "cause"), [([FRAME, FRAME], "list of tables"), (iter(X), "of type iterator")]
)
def test_what_is_not_one_table_is_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        SOM((2, 2)).fit(given)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (SOMRegressor(), np.arange(40).astype("datetime64[D]"), "datetime64"),
        (SOMClassifier(), [1, "a"] * 20, "mixes text and numbers"),
    ],
)
def test_a_target_of_the_wrong_kind_is_named(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)


def test_a_map_trained_on_a_frame_matches_a_file_by_name(table):
    som = SOM((2, 2)).fit(FRAME)
    assert_array_equal(som.predict(table), som.labels_)


def test_a_path_brings_its_annotations(table, tmp_path):
    som = SOM((2, 2)).fit(FRAME)
    assert_array_equal(som.impute(table).annotations["kind"], KINDS)
    assert_array_equal(som.hits(table, by="kind"), som.hits(FRAME, by=KINDS))
    assert_array_equal(som.calibrate(table, "kind"), som.calibrate(FRAME, KINDS))
    assert_allclose(som.aggregate(table, "extra"), som.aggregate(FRAME, X[::-1, 0]))
    assert flashsom.metrics.purity(som, table, "kind") == flashsom.metrics.purity(som, FRAME, KINDS)
    flashsom.report(som, table, tmp_path / "page.html", labels="kind")
    assert '"high"' in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("option", [{"cofactor": 5}, {"compensate": False}])
def test_an_option_that_changes_values_is_never_lost(table, tmp_path, option):
    som, (name,) = SOM((2, 2)).fit(flashsom.read(table, **option)), option
    assert_array_equal(som.predict(table), som.labels_)
    assert_array_equal(som.predict(flashsom.read(table, **option)), som.labels_)
    with pytest.raises(ValueError, match=f"read with `{name}="):
        som.predict(flashsom.read(table))
    with pytest.raises(ValueError, match=f"cannot hold `{name}="):
        som.save(tmp_path / "map.cod")


def test_channels_find_markers_that_later_files_spell_differently(tmp_path):
    flowio = pytest.importorskip("flowio")
    cells = X.astype(np.float32)
    for name, markers in (("a", ["CD3", "CD4", "CD8"]), ("b", ["CD3 FITC", "", "CD8"])):
        with (tmp_path / f"{name}.fcs").open("wb") as file:
            flowio.create_fcs(file, cells.ravel().tolist(), ["FL1", "FL2", "FL3"], markers)
    both = flashsom.read([tmp_path / "a.fcs", tmp_path / "b.fcs"], columns=["FL2", "FL1", "CD8"])
    assert both.feature_names == ["CD4", "CD3", "CD8"]
    assert_array_equal(both.X, np.tile(cells[:, [1, 0, 2]], (2, 1)))
    som = SOM((2, 2)).fit(both)
    assert_array_equal(som.predict(tmp_path / "b.fcs"), som.labels_[40:])
