"""Any estimator, fitted on any kind of input, can be pickled and leaves the input as it was."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor

X = np.random.default_rng(0).normal(size=(60, 4))
X[7, 2] = np.nan
NAMES = list("abcd")


def table_file(rows, folder):
    pd.DataFrame(rows, columns=NAMES).to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


def mapped(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r+")


FORMS = {
    "array": lambda rows, _: rows,
    "images": lambda rows, _: rows.reshape(60, 2, 2),
    "masked": lambda rows, _: np.ma.masked_invalid(rows),
    "list": lambda rows, _: rows.tolist(),
    "sparse": lambda rows, _: sparse.csr_array(rows),
    "pandas": lambda rows, _: pd.DataFrame(rows, columns=NAMES),
    "polars": lambda rows, _: pytest.importorskip("polars").DataFrame(rows, NAMES),
    "arrow": lambda rows, _: pytest.importorskip("pyarrow").table(list(rows.T), NAMES),
    "zarr": lambda rows, _: pytest.importorskip("zarr").array(rows),
    "hdf5": lambda rows, folder: (
        pytest.importorskip("h5py").File(folder / "rows.h5", "w").create_dataset("X", data=rows)
    ),
    "mapped": mapped,
    "path": table_file,
    "dataset": lambda rows, folder: flashsom.read(table_file(rows, folder)),
}


def cells(given):
    if hasattr(given, "read_bytes"):
        return given.read_bytes()
    given = getattr(given, "X", given)
    return given.toarray() if sparse.issparse(given) else np.array(given)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_pickle_predicts_the_same_and_the_input_is_unchanged(form, algorithm, tmp_path):
    given, som = FORMS[form](X.copy(), tmp_path), SOM((3, 3), algorithm=algorithm, epochs=2)
    y, weights = np.arange(60.0) % 3, np.linspace(1, 9, 60)
    before = cells(given), y.copy(), weights.copy()
    for model in (som, SOMClustering(som, 2), SOMClassifier(som), SOMRegressor(som)):
        model.fit(given, y, weights)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(given), model.predict(given))
    for now, earlier in zip((cells(given), y, weights), before, strict=True):
        assert_array_equal(now, earlier)


# A pickle finds a class by its module's name, so none of these may ever move.
LASTING_PATHS = {
    "flashsom._core.Grid",
    "flashsom._core.Space",
    "flashsom.clustering.som_clustering.SOMClustering",
    "flashsom.dataset.Dataset",
    "flashsom.fitted_map.ClusterTree",
    "flashsom.fitted_map.FittedMap",
    "flashsom.fitted_map.TrainingErrors",
    "flashsom.schedules.Linear",
    "flashsom.som.SOM",
    "flashsom.supervised.som_classifier.SOMClassifier",
    "flashsom.supervised.som_regressor.SOMRegressor",
    "flashsom.training.online.StreamPosition",
}


def test_pickles_name_only_the_paths_that_last(tmp_path):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    data, y = flashsom.read(table_file(X, tmp_path)), np.arange(60) % 3
    som = SOM((3, 3), sigma=flashsom.schedules.Linear(2, 0.5))
    models = som, SOMClustering(som), SOMClassifier(som), SOMRegressor(som)
    Recorder(io.BytesIO(pickle.dumps([data, *(model.fit(data, y) for model in models)]))).load()
    assert {name for name in named if name.startswith("flashsom")} == LASTING_PATHS
