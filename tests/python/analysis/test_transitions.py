import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flashsom import SOM
from flashsom.sources import sizes

LINE = SOM.from_weights(np.arange(4.0).reshape(1, 4, 1))


@pytest.mark.parametrize("lag", [1, 2, 7, 5000])
def test_pairs_are_counted_across_chunks_but_not_across_gaps(lag, monkeypatch):
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 64)
    units = np.random.default_rng(0).choice(np.arange(-1, 4), 3000, p=[0.1, 0.1, 0.2, 0.2, 0.4])
    expected = np.zeros((4, 4), int)
    for row in range(len(units) - lag):
        expected[units[row], units[row + lag]] += (units[row : row + lag + 1] >= 0).all()
    X = np.where(units < 0, np.nan, units)[:, None]
    assert_array_equal(LINE.transitions(X, lag), expected)


def test_no_pair_reaches_from_one_file_into_the_next(tmp_path):
    np.save(tmp_path / "a.npy", [[0.0], [1.0]])
    np.save(tmp_path / "b.npy", [[2.0], [3.0]])
    counts = LINE.transitions([tmp_path / "a.npy", tmp_path / "b.npy"])
    assert np.argwhere(counts).tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("lag", [0, -1, 1.5, True, None])
def test_a_lag_is_a_positive_whole_number(lag):
    with pytest.raises(ValueError, match="lag must be"):
        LINE.transitions([[0], [1]], lag)
