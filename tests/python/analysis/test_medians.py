"""Medians by bin are exact, whichever way they are found."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from flashsom import _core
from flashsom.analysis import medians
from flashsom.sources import open_source, sizes

BINS = 6


def awkward(count, dtype, seed):
    """Smooth, tied, sorted, constant and gappy columns; a huge, a tiny and an empty bin."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 9))
    X[:, 1] = X[:, 1].round()
    X[:, 2] = np.maximum(X[:, 2], 0)
    X[:, 3] = np.arange(count)
    X[:, 4] = 7
    X[:, 5] = np.arange(count) % 2
    X[random.random(count) < 0.9, 6] = np.nan
    X[:, 7] = np.nan
    X[::3, 8] = np.inf
    found = random.choice([-1, 0, 1, 2], count, p=[0.1, 0.8, 0.09, 0.01]).astype(np.int32)
    found[:3] = 3, 5, 5
    return X.astype(dtype), found


def plain(X, found):
    table = pd.DataFrame(X.astype(np.float64)).groupby(found).median()
    return table.reindex(range(BINS)).to_numpy()


@pytest.mark.parametrize("count", [50, 20_000, 20_001])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("chunk_bytes", [1 << 25, 1 << 14])
def test_medians_equal_those_of_sorted_values(count, dtype, form, chunk_bytes, monkeypatch):
    monkeypatch.setattr(sizes, "CHUNK_BYTES", chunk_bytes)
    X, found = awkward(count, dtype, count)
    X[::3, 8] = 1e30
    pair = medians.middles(open_source(form(X)), found, BINS, 3)
    assert_array_equal(pair.mean(axis=0), plain(X, found))


@pytest.mark.parametrize("seed", range(5))
def test_a_bracket_that_misses_is_opened(seed, monkeypatch):
    monkeypatch.setattr(medians, "_REACH", 0.05)
    X, found = awkward(5000, np.float64, seed)
    pair = medians.middles(open_source(X), found, BINS, 2)
    assert_array_equal(pair.mean(axis=0), plain(X, found))


def test_any_bracket_gives_the_middles_or_says_that_it_missed():
    random = np.random.default_rng(0)
    for count in range(1, 12):
        X = random.integers(6, size=(count, 300)).astype(float)
        low, high = np.sort(random.integers(6, size=(2, 1, 300)), axis=0).astype(float)
        pair, missed = _core.bracketed_middles([(X, np.zeros(count))], low, high, 1)
        true = np.sort(X, axis=0)[[(count - 1) // 2, count // 2], None]
        assert_array_equal(missed, (true[0] < low) | (true[1] > high))
        assert_array_equal(pair, np.where(missed, np.nan, true))


@pytest.mark.parametrize(("columns", "found"), [(2, [0, 1]), (2, [0, -2]), (2, [0]), (3, [0, 0])])
def test_a_block_that_does_not_fit_the_brackets_is_refused(columns, found):
    with pytest.raises(ValueError, match="bin"):
        _core.bracketed_middles([(np.ones((2, columns)), found)], *np.ones((2, 1, 2)), 1)
