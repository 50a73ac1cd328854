import numpy as np
import pytest
from numpy.testing import assert_allclose

from flashsom import SOM, SOMClustering, SOMRegressor


@pytest.mark.parametrize(
    "model", [SOM((4, 5)), SOMClustering(SOM((4, 5))), SOMRegressor(SOM((4, 5)))]
)
def test_few_rows_give_their_exact_errors(model):
    X = np.random.default_rng(0).normal(size=(401, 3))
    X[0] = np.nan
    som = getattr(model.fit(X, np.arange(401.0)), "som_", model)
    errors, distances = som.map_.errors, np.sort(som.winners(X[1:])[0][:, 0])
    assert_allclose(errors[:2], (som.quantization_error(X), som.topographic_error(X)))
    assert_allclose(errors.percentiles, [distances[0], *distances[3::4]])


def test_one_in_a_hundred_of_many_sorted_and_weighted_rows_is_past_the_99th_percentile():
    X = np.sort(np.random.default_rng(0).lognormal(size=(60_000, 1)), axis=0)
    weights = np.linspace(3, 1, len(X))
    som = SOMClustering(SOM((3, 3))).fit(X, sample_weight=weights).som_
    far = som.winners(X)[0][:, 0] > som.map_.errors.percentiles[99]
    assert np.average(far, weights=weights) == pytest.approx(0.01, abs=0.003)


def test_further_training_forgets_the_errors():
    X = np.random.default_rng(0).normal(size=(50, 2))
    som = SOMClustering(SOM((3, 3), algorithm="online", warm_start=True)).fit(X).som_
    assert som.map_.errors is not None
    assert som.partial_fit(X).map_.errors is None
