"""The unit of the sample weights does not matter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

import flashsom
from flashsom import SOM, SOMClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3)) * [3, 2, 1]
WEIGHTS = {
    "equal": np.ones(400),
    "spread": RNG.lognormal(size=400),
    "survey": np.append(1.0, RNG.integers(1, 5000, 399)),
    "counts": RNG.integers(0, 5, 400).astype(float),
}


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_any_multiple_of_the_weights_gives_the_same_map(device, algorithm, kind):
    weights = WEIGHTS[kind]
    som = SOM(algorithm=algorithm, epochs=2, random_state=0, device=device)
    expected = som.fit(X, sample_weight=weights / weights.mean()).weights_
    for factor in (1, 1 / weights.sum(), 3000):
        assert_allclose(som.fit(X, sample_weight=weights * factor).weights_, expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["equal", "spread", "survey"])
def test_weights_that_are_not_small_counts_leave_the_number_of_units(kind):
    grid = SOM(epochs=0).fit(X, sample_weight=1000 * WEIGHTS[kind]).map_.grid
    assert 90 <= grid.units <= 110


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_digits_are_learned_from_weights_that_sum_to_one(algorithm):
    rows, y = load_digits(return_X_y=True)
    model = SOMClassifier(SOM(algorithm=algorithm, random_state=0))
    assert model.fit(rows, y, np.full(len(y), 1 / len(y))).score(rows, y) > 0.97


def test_a_stream_weighs_a_piece_against_all_before_it_also_from_a_file(tmp_path):
    som = SOM(init=np.zeros((1, 1, 1)), algorithm="online", learning_rate=0.5)
    som.partial_fit(np.zeros((3, 1)), sample_weight=1000).save(tmp_path / "stream.som")
    for stream in (som, flashsom.load(tmp_path / "stream.som")):
        # The mean is now 2,000, so the row weighs 2.5.
        stream.partial_fit([[1.0]], sample_weight=5000)
        assert stream.weights_.item() == pytest.approx(1 - 0.5**2.5, abs=1e-5)
