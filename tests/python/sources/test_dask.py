import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_hard_inputs import SEARCHES

from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4)) + np.linspace(0, 9, 600)[:, None]
X[100:110, 2] = np.nan
START = X[200::34].reshape(3, 4, 4)
ROWS = da.from_array(X, chunks=(60, 3))


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


def test_every_method_gives_what_it_gives_in_memory(device):
    weights, som = RNG.uniform(0, 2, 600), SOM(scale="std", epochs=3, device=device)
    in_memory = som.fit(X, sample_weight=weights).weights_
    assert_allclose(som.fit(ROWS, sample_weight=weights).weights_, in_memory, rtol=1e-9)
    assert_array_equal(som.labels_, som.predict(X))
    for name, call in SEARCHES.items():
        assert_allclose(np.asarray(call(som, ROWS)), call(som, X), err_msg=name)


def test_results_for_each_row_are_lazy():
    def refuse(*_, **__):
        raise AssertionError("computed")

    som = SOM.from_weights(START)
    with dask.config.set(scheduler=refuse):
        results = som.predict(ROWS), som.transform(ROWS), *som.winners(ROWS, 3)
    assert all(isinstance(result, da.Array) for result in results)
    assert [result.shape for result in results] == [(600,), (600, 2), (600, 3), (600, 3)]


def test_frames_unknown_sizes_empty_chunks_and_images_are_taken():
    som, chosen = SOM(init=START, epochs=2), X[:, 0] > 4
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")), npartitions=7)
    expected = som.fit(X[chosen]).weights_
    assert_allclose(som.fit(ROWS[ROWS[:, 0] > 4]).weights_, expected)
    assert_allclose(som.fit(da.from_array(X[chosen].reshape(-1, 2, 2), 50)).weights_, expected)
    assert som.image_shape_ == (2, 2)
    assert_allclose(som.fit(frame[frame.a > 4]).weights_, expected)
    assert_array_equal(som.impute(frame)[list("abcd")].compute(), som.impute(frame.compute()))
    with pytest.raises(ValueError, match="feature names should match"):
        som.predict(frame[list("bacd")])
    with pytest.raises(ValueError, match=r"0 sample\(s\)"):
        som.fit(frame[frame.a > 99])


def test_unknown_chunk_sizes_stay_unknown_in_the_callers_array():
    rows = ROWS[ROWS[:, 0] > 4]
    som = SOM(init=START, epochs=1).fit(rows)
    assert_array_equal(som.impute(rows), som.impute(X[X[:, 0] > 4]))
    assert np.isnan(rows.chunks[0]).all()


@pytest.mark.parametrize("Model", [SOM, SOMClustering, SOMClassifier, SOMRegressor])
@pytest.mark.parametrize(
    "rows",
    [ROWS, ROWS.map_blocks(lambda block: block), dd.from_pandas(pd.DataFrame(X), npartitions=3)],
    ids=["array", "lambda", "frame"],
)
def test_a_fitted_estimator_can_be_pickled(Model, rows):
    model = Model().set_params(**{"epochs" if Model is SOM else "som__epochs": 2})
    model.fit(rows, np.arange(600) % 3)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_pickle_takes_lazy_labels_along_if_their_graph_allows(client):
    som = SOM(init=START, epochs=1)
    assert_array_equal(pickle.loads(pickle.dumps(som.fit(ROWS))).labels_, som.predict(X))
    som.fit(ROWS.map_blocks(lambda block: block))
    assert not hasattr(pickle.loads(pickle.dumps(som)), "labels_")
    assert_array_equal(som.labels_, som.predict(X))


@pytest.mark.parametrize("init", ["pca", "grid"])
@pytest.mark.parametrize("shape", [(2, 2), (5, 3)])
def test_one_feature_gives_the_map_that_it_gives_in_memory(init, shape):
    som = SOM(shape, init=init, epochs=6)
    assert_allclose(som.fit(ROWS[:, :1]).weights_, som.fit(X[:, :1]).weights_, rtol=1e-9)


def test_repeated_rows_and_fill_values_are_found_across_the_workers(client):
    rows = np.eye(30).repeat(20, axis=0)
    som = SOM(epochs=3).fit(da.from_array(rows, chunks=200))
    assert len(np.unique(som.predict(rows))) == 30
    rows[450, 3] = 1e20
    with pytest.raises(ValueError, match="row 450, column 3"):
        som.fit(da.from_array(rows, chunks=200))


def test_online_training_streams_the_chunks():
    som = SOM(init=START, algorithm="online", epochs=1, shuffle=False)
    assert_allclose(som.fit(ROWS).weights_, som.fit(X).weights_, atol=1e-4)


def test_a_cluster_gives_the_bits_of_the_local_scheduler(client):
    som = SOM(init=START, epochs=2)
    with dask.config.set(scheduler="synchronous"):
        local = som.fit(ROWS).weights_
    assert_array_equal(som.fit(ROWS).weights_, local)
    assert_array_equal(som.predict(ROWS).compute(), som.predict(X))


def test_chunks_are_read_once_and_stay_on_the_workers(client, tmp_path):
    def read(block, block_id):
        with (tmp_path / "readers").open("a") as file:
            print(os.getpid(), file=file)
        return block

    rows = da.from_array(X, chunks=(150, 4)).map_blocks(read, meta=X[:0])
    SOM(init=START, epochs=4).fit(rows)
    readers = list(map(int, (tmp_path / "readers").read_text().split()))
    assert len(readers) == 4
    assert set(readers) <= set(client.run(os.getpid).values())


def test_a_fault_on_a_worker_names_its_row(client):
    with pytest.raises(ValueError, match="infinity at row 599, column 0"):
        SOM().fit(da.from_array(np.vstack([X[:599], [np.inf, 0, 0, 0]]), chunks=200))


def test_killing_a_worker_gives_the_same_map(client):
    def kill(epoch, _):
        if epoch == 1:
            busiest = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            psutil.Process(client.run(os.getpid)[busiest]).kill()

    som = SOM(init=START, epochs=4)
    assert_array_equal(som.fit(ROWS).weights_, som.fit(ROWS, callback=kill).weights_)
