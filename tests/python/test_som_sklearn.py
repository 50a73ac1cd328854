import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from flashsom import SOM
from flashsom.schedules import Linear, Piecewise
from flashsom.sources import matrices

FRAME = load_iris(as_frame=True).data
ESTIMATORS = [SOM(epochs=5), SOM((3, 3), algorithm="online", epochs=2)]


def expected_failures(som):
    reason = "online training depends on the order of rows, which repeating them changes"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if som.algorithm == "online" else {}


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("som", ESTIMATORS, ids=["batch", "online"])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_names_and_outputs_follow_the_conventions(som, check):
    getattr(estimator_checks, check)("SOM", clone(som))


def test_a_pipeline_gives_a_frame_of_positions():
    pipeline = make_pipeline(StandardScaler(), SOM((4, 4))).set_output(transform="pandas")
    places = pipeline.fit_transform(FRAME[::2])
    assert (list(places), list(places.index)) == (["x", "y"], list(FRAME.index[::2]))
    assert_array_equal(places["y"] * 4 + places["x"], pipeline.predict(FRAME[::2]))


def test_a_grid_search_runs_in_other_processes():
    search = GridSearchCV(SOM(), {"shape": [(1, 1), (5, 5)]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(FRAME.sample(frac=1, random_state=0)).best_params_ == {"shape": (5, 5)}


def test_polars_and_pandas_give_one_map():
    pl = pytest.importorskip("polars")
    from_polars, from_pandas = SOM().fit(pl.from_pandas(FRAME)), SOM().fit(FRAME)
    assert_array_equal(from_polars.weights_, from_pandas.weights_)
    assert_array_equal(from_polars.feature_names_in_, FRAME.columns)


def test_nullable_columns_have_missing_cells():
    frame = pd.DataFrame({"a": [1, None, 3], "b": [True, False, None]}).convert_dtypes()
    assert_array_equal(SOM((1, 1)).fit(frame).weights_, [[[2, 0.5]]])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda som: pickle.loads(pickle.dumps(som))])
def test_a_copy_predicts_the_same(device, duplicate):
    som = SOM(sigma=Piecewise({0: Linear(3, 1)}), scale="std", device=device).fit(FRAME)
    assert_array_equal(duplicate(som).winners(FRAME, 2), som.winners(FRAME, 2))
    assert clone(som).sigma == som.sigma


def test_a_new_fit_forgets_the_old_names():
    assert not hasattr(SOM().fit(FRAME).fit(np.eye(3)), "feature_names_in_")


@pytest.mark.parametrize(
    "call",
    [lambda s: s.weights_, lambda s: s.umatrix(), lambda s: s.hits(FRAME), lambda s: s.save("x")],
)
def test_an_unfitted_map_says_so(call):
    with pytest.raises(NotFittedError):
        call(SOM())


def test_polars_columns_are_checked_where_scikit_learn_cannot_read_their_names(monkeypatch):
    # Version 1.6 finds names through a protocol that polars 2 has dropped.
    monkeypatch.setattr(matrices, "validate_data", lambda *_, **__: None)
    frame = pytest.importorskip("polars").from_pandas(FRAME)
    with pytest.raises(ValueError, match="same order"):
        SOM().fit(frame).predict(frame[frame.columns[::-1]])
