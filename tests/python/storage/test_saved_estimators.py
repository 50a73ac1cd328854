"""A clustering, a classifier and a regressor come back from their files as they were."""

import numpy as np
import pandas as pd
import pytest
import stored_files
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.cluster import DBSCAN

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor
from flashsom.storage.archive import read_archive, write_archive

X, NAMES = stored_files.table()
X.iloc[3] = np.nan
CODES = np.unique(NAMES, return_inverse=True)[1]
MAP = SOM((4, 5), scale="std", sigma=(2, 0.5))
MODELS = {
    "clustering": lambda: SOMClustering(MAP, 3).fit(X).relabel({0: "µ"}),
    "classifier": lambda: SOMClassifier(MAP).fit(X, pd.Series(NAMES)),
    "regressor": lambda: SOMRegressor(MAP, 0.2).fit(X, X[["a", "b"]]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.som"


def same_again(model, path):
    model.save(path)
    loaded = flashsom.load(path)
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys() - {"labels_"}
    for name in vars(loaded).keys() - {"som_"}:
        if name.endswith("_"):
            assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_equal(loaded.som_.map_.errors, model.som_.map_.errors)
    return loaded


@pytest.mark.parametrize("kind", MODELS)
def test_an_estimator_keeps_its_parameters_and_is_saved_to_the_same_bytes(kind, path):
    model = MODELS[kind]()
    loaded, content = same_again(model, path), path.read_bytes()
    assert loaded.get_params() | {"som": None} == model.get_params() | {"som": None}
    loaded.save(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "y",
    [
        NAMES,
        np.array([3, 7, 42], np.uint8)[CODES],
        np.where(CODES == 0, np.nan, CODES),
        CODES == 1,
        [None, *(CODES[1:] == 1).tolist()],
        pd.Categorical(NAMES, ["oak", "fir", "elm", "ash"]),
        pd.Series(CODES, dtype="category"),
        pd.Series(CODES, dtype="Int64"),
    ],
)
def test_classes_keep_their_type_and_their_shares(y, path):
    model = SOMClassifier(MAP).fit(X, y)
    assert_array_equal(same_again(model, path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("y", [X["a"], X[["a"]]])
def test_one_target_keeps_its_shape(y, path):
    assert same_again(SOMRegressor().fit(X, y), path).som is None


def test_a_loaded_clustering_is_named_and_cut_again(path):
    model = SOMClustering(clone(MAP).fit(X), 3, prefit=True).fit(X).relabel({1: 42})
    loaded = same_again(model, path)
    assert_array_equal(loaded.relabel({42: "T"}).predict(X), model.relabel({42: "T"}).labels_)
    assert loaded.set_params(n_clusters=5).fit(None).n_clusters_ == 5


@pytest.mark.parametrize("reach", [1, 1e-9])
def test_a_foreign_clusterer_leaves_its_clusters_and_its_name(reach, path):
    loaded = same_again(SOMClustering(MAP, method=DBSCAN(reach, min_samples=3)).fit(X), path)
    with pytest.raises(ValueError, match=r"method must be .* got 'DBSCAN"):
        loaded.fit(X)


def test_a_generator_gives_way_to_its_seed(path):
    som = SOM((3, 3), init="samples")
    loaded = same_again(SOMClustering(som, random_state=np.random.default_rng(0)).fit(X), path)
    assert_array_equal(clone(loaded).fit(X).som_.weights_, loaded.som_.weights_)


def test_the_map_alone_is_saved_with_a_classifiers_labels(path):
    model = MODELS["classifier"]()
    model.som_.save(path, labels=model.unit_labels_)
    som = flashsom.load(path)
    assert type(som) is SOM
    assert_array_equal(som.unit_labels_, model.unit_labels_)


@pytest.mark.parametrize("suffix", [".cod", ".wts"])
@pytest.mark.parametrize("kind", MODELS)
def test_other_programs_files_refuse_an_estimator(kind, suffix, tmp_path):
    with pytest.raises(ValueError, match=f"cannot hold a {kind}"):
        MODELS[kind]().save(tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("clustering", "kind", "forest"),
        ("clustering", "kind", "regressor"),
        ("clustering", "parameters", {}),
        ("clustering", "som", {}),
        ("clustering", "cluster_names", ["a", "b"]),
        ("clustering", "cluster_names", ["a", "b", "b"]),
        ("clustering", "cluster_names", ["a", "b", 3]),
        ("clustering", "cluster_names", np.array([-1, 0, 1])),
        ("clustering", "unit_codes", np.arange(20).reshape(4, 5)),
        ("clustering", "unit_codes", np.arange(20).reshape(5, 4) % 3),
        ("clustering", "distance_percentiles", np.ones(5)),
        ("clustering", "distance_percentiles", np.full(101, np.nan)),
        ("classifier", "classes", None),
        ("classifier", "classes", [[1], [2], [3]]),
        ("classifier", "classes", ["a", "b"]),
        ("classifier", "class_prior", np.ones(3)),
        ("classifier", "unit_proba", np.full((4, 5, 3), np.nan)),
        ("regressor", "unit_values", np.ones(20)),
        ("regressor", "unit_values", np.ones((5, 4))),
        ("regressor", "unit_values", np.full((4, 5), np.inf)),
    ],
)
def test_a_field_that_does_not_fit_is_damage(kind, name, value, path):
    MODELS[kind]().save(path)
    with read_archive(path, "map") as (record, arrays):
        (arrays if isinstance(value, np.ndarray) else record["estimator"])[name] = value
    write_archive(path, "map", record | {"arrays": list(arrays)}, arrays)
    with pytest.raises(ValueError, match="is damaged"):
        flashsom.load(path)


@pytest.mark.parametrize("kind", [SOMClassifier, SOMRegressor])
def test_a_target_named_in_a_table_with_categories_is_no_feature(kind, path):
    table = X.assign(tree=pd.Categorical(NAMES), target=CODES)
    model = kind(MAP).fit(table, "target")
    model.save(path)
    assert "target" not in model.feature_names_in_
    assert flashsom.load(path).score(table, "target") == model.score(table, "target") > 0.9
    assert list(model.som_.get_feature_names_out([*X, "tree"])) == ["x", "y"]
