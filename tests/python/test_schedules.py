import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flashsom import SOM, _core
from flashsom.schedules import Exponential, Geometric, InverseTime, Linear, Piecewise
from flashsom.som_access import (
    settings_of,
)
from flashsom.training.online import Stages

X = np.random.default_rng(0).normal(size=(40, 3))


def sigmas(shape=(3, 4), **params):
    return SOM(shape, **params).fit(X).history_["sigma"]


def stages(rows, epochs, **params):
    settings = settings_of(SOM(algorithm="online", **params))
    return Stages.read(settings, _core.Grid(8, 8), rows, epochs)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (2, [2, 2, 2]),
        ((4, 1), [4, 2, 1]),
        ([3, 1, 2], [3, 1, 2]),
        (np.array([3.0, 0, 2]), [3, 0, 2]),
        (Linear(4, 0), [4, 2, 0]),
        (Geometric(1, 9), [1, 3, 9]),
        (InverseTime(3, 1), [3, 1.5, 1]),
        (Exponential(2, 4), 2 * np.exp([0, -0.25, -0.5])),
        (Piecewise({0: (4, 1), 3: [7, 8], 5: Exponential(1, 1)}), [4, 2, 1, 7, 8, 1, 1 / np.e]),
        (Piecewise({0: 5, 1: Piecewise({0: Linear(2, 1), 2: 0})}), [5, 2, 1, 0]),
    ],
)
def test_batch_reads_a_schedule_once_an_epoch(form, expected):
    assert_allclose(sigmas(sigma=form, epochs=len(expected)), expected)


def test_a_run_that_stops_inside_a_piece_does_not_hurry_it():
    assert_allclose(sigmas(sigma=Piecewise({0: Linear(9, 0), 10: 1}), epochs=3), [9, 8, 7])


def test_a_single_batch_epoch_uses_the_end_value():
    assert sigmas(sigma=(3, 0.5), epochs=1) == [0.5]


def test_an_array_sets_the_number_of_epochs():
    assert len(sigmas(sigma=[2, 1])) == 2
    assert len(sigmas(algorithm="online", learning_rate=[0.5, 0.4, 0.3])) == 3


@pytest.mark.parametrize(
    ("shape", "neighborhood", "ends"),
    [((4, 20), "gaussian", [5, 0.65]), ((4, 2), "gaussian", [1, 0.4]), ((20, 2), "bubble", [5, 1])],
)
def test_the_default_sigma_follows_the_longer_side(shape, neighborhood, ends):
    values = sigmas(shape, neighborhood=neighborhood)
    assert_allclose(values, np.geomspace(*ends, 30))


@pytest.mark.parametrize(("rows", "epochs"), [(50_000, 1), (10**9, 0.01), (150, 750), (7, 333.3)])
def test_online_reads_a_schedule_at_least_a_thousand_times(rows, epochs):
    read = stages(rows, epochs)
    assert len(read.starts) >= 1000
    assert_array_equal(read.rates[[0, -1]], [0.5, 0.01])


def test_a_short_online_run_reads_at_every_step():
    assert_array_equal(stages(30, 2.5).starts, np.arange(75))


def test_an_array_holds_through_each_online_epoch():
    read = stages(1001, 3, sigma=[3, 2, 1], learning_rate=0.1)
    assert_array_equal(read.starts, [0, 1001, 2002])
    assert_array_equal(read.sigmas, [3, 2, 1])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Geometric(1, 0),
        lambda: InverseTime(0, 1),
        lambda: Linear(1, np.nan),
        lambda: Linear("1", 2),
        lambda: Exponential(1, 0),
        lambda: Piecewise({}),
        lambda: Piecewise({1: 2}),
        lambda: Piecewise({0: "fast"}),
    ],
)
def test_a_schedule_without_meaning_is_refused(make):
    with pytest.raises(ValueError, match=r"needs|must start|A schedule is"):
        make()
