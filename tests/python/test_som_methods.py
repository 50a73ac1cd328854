import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from flashsom import SOM, Dataset
from flashsom.choices import CHOICES
from flashsom.sources import sizes

RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(size=(4, 5, 6))
FLAT = WEIGHTS.reshape(20, 6)
FULL = RNG.normal(size=(50, 6)) + 0.5
GAPPY = np.where(RNG.random(FULL.shape) < 0.15, np.nan, FULL)
GAPPY[7] = np.nan
UNITS = reference.predict(GAPPY, WEIGHTS)


@pytest.fixture(params=[1000, 16], ids=["whole", "chunked"])
def som(request, monkeypatch, device):
    monkeypatch.setattr(sizes, "CHUNK_ROWS", request.param)
    return SOM.from_weights(WEIGHTS, device=device)


@pytest.mark.parametrize("metric", CHOICES["metric"])
@pytest.mark.parametrize("scale", [None, np.arange(1.0, 7)], ids=["plain", "scaled"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_searches_and_errors_follow_their_definitions(som, metric, scale, kind):
    grid, space = {"lattice": "hexagonal", "boundary": "torus"}, {"metric": metric, "scale": scale}
    som = SOM.from_weights(WEIGHTS, device=som.device, **grid, **space)
    X = np.where(np.abs(GAPPY) < 0.2, 0, GAPPY)
    distances, units = reference.winners(X, WEIGHTS, 3, **space)
    table = reference.distances(X, WEIGHTS, **space).reshape(50, 4, 5)
    places = np.where(
        units[:, :1] < 0, np.nan, reference.positions((4, 5), "hexagonal")[units[:, 0]]
    )
    assert_array_equal(som.predict(kind(X)), units[:, 0])
    assert_array_equal(som.winners(kind(X), 3)[1], units)
    assert_allclose(som.winners(kind(X), 3)[0], distances, rtol=1e-5)
    assert_allclose(som.distances(kind(X)), table, rtol=1e-5)
    assert_allclose(som.transform(kind(X)), places)
    assert_allclose(som.quantization_error(kind(X)), np.nanmean(distances[:, 0]), rtol=1e-5)
    assert som.score(kind(X)) == -som.quantization_error(kind(X))
    assert som.topographic_error(kind(X)) == reference.topographic_error(
        X, WEIGHTS, **grid, **space
    )
    assert_allclose(som.umatrix(), reference.umatrix(WEIGHTS, **grid, **space), rtol=1e-5)


def test_weighted_errors_equal_those_of_repeated_rows(som):
    times = np.arange(50) % 3
    for error in (som.quantization_error, som.topographic_error):
        assert_allclose(error(GAPPY, times), error(GAPPY.repeat(times, axis=0)))


@pytest.mark.parametrize("k", [0, 21, 1.5, None])
def test_winners_need_a_count_that_the_map_has(som, k):
    with pytest.raises(ValueError, match="from 1 to the map's 20 units"):
        som.winners(FULL, k)


@pytest.mark.parametrize("lattice", CHOICES["lattice"])
def test_each_cell_of_the_full_umatrix_joins_the_neighbours_around_it(lattice):
    som = SOM.from_weights(WEIGHTS, lattice=lattice)
    total, count = np.zeros((7, 9)), np.zeros((7, 9))
    for a, b in np.argwhere(reference.neighbors((4, 5), lattice)):
        cell = a // 5 + b // 5, a % 5 + b % 5
        total[cell] += np.linalg.norm(FLAT[a] - FLAT[b])
        count[cell] += 1
    total[::2, ::2], count[::2, ::2] = som.umatrix(), 1
    assert_allclose(som.umatrix(full=True), total / count, rtol=1e-6)


def test_hits_count_the_rows_that_take_part(som):
    assert_array_equal(som.hits(GAPPY).ravel(), np.bincount(UNITS[UNITS >= 0], minlength=20))


def test_hits_by_group_keep_zeros_and_unused_categories(som):
    by = pd.Series(pd.Categorical(["b", "a", None, "a", "b"] * 10, ["b", "a", "c"]), name="donor")
    table = som.hits(GAPPY, by=by)
    assert (list(table.index), table.index.name, table.shape) == (["b", "a", "c"], "donor", (3, 20))
    for group in "abc":
        own = UNITS[(by == group).to_numpy() & (UNITS >= 0)]
        assert_array_equal(table.loc[group], np.bincount(own, minlength=20))
    with pytest.raises(ValueError, match="one value for each of 50 rows"):
        som.hits(GAPPY, by=[1, 2])


@pytest.mark.parametrize(
    "stat", ["mean", "median", "sum", "count", "std", "var", "min", "max", np.ptp]
)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_aggregate_skips_gaps_and_leaves_empty_units_nan(som, stat, kind):
    function = len if stat == "count" else stat if callable(stat) else getattr(np, stat)
    expected = np.full((20, 6), 0.0 if stat == "count" else np.nan)
    for unit, column in np.ndindex(20, 6):
        cells = GAPPY[(unit == UNITS) & ~np.isnan(GAPPY[:, column]), column]
        if len(cells):
            expected[unit, column] = function(cells)
    assert_allclose(som.aggregate(kind(GAPPY), stat=stat), expected.reshape(4, 5, 6), atol=1e-12)


@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
def test_aggregate_keeps_the_shape_of_other_values(som, shape):
    values = 1e9 + np.random.default_rng(1).normal(size=(50, *shape))
    result = som.aggregate(GAPPY, values, "std")
    assert result.shape == (4, 5, *shape)
    for unit in set(UNITS) - {-1}:
        assert_allclose(result[divmod(unit, 5)], values[unit == UNITS].std(axis=0), atol=1e-6)


def test_aggregate_refuses_an_unknown_statistic_and_too_few_values(som):
    with pytest.raises(ValueError, match="'mean', 'median'"):
        som.aggregate(FULL, stat="mode")
    with pytest.raises(ValueError, match="each of 50 rows"):
        som.aggregate(FULL, [1, 2])


@pytest.mark.parametrize("X", [FULL, GAPPY], ids=["complete", "gaps"])
@pytest.mark.parametrize("rule", ["nearest", "majority"])
@pytest.mark.parametrize("fill", [True, False])
def test_calibrate_follows_its_rule_over_the_labelled_rows(som, X, rule, fill):
    y = np.array(["x", "y", None, "z", "y"] * 10)
    labelled = np.array([label is not None for label in y])
    table, units = (
        reference.distances(X[labelled], WEIGHTS),
        reference.predict(X[labelled], WEIGHTS),
    )
    expected = y[labelled][np.nanargmin(table, axis=0)]
    for unit in range(20):
        own = sorted(y[labelled][units == unit])
        if own and rule == "majority":
            expected[unit] = max(own, key=own.count)
        elif not own and not fill:
            expected[unit] = None
    assert_array_equal(som.calibrate(X, y, rule, fill), expected.reshape(4, 5))


@pytest.mark.parametrize("metric", CHOICES["metric"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_calibrate_takes_the_earliest_nearest_row_under_any_metric(som, metric, kind):
    weights, X = WEIGHTS.copy(), np.vstack([np.zeros(6), GAPPY, GAPPY])
    weights[0, 0], weights[..., 4] = 0, np.nan
    som = SOM.from_weights(weights, metric=metric, device=som.device)
    expected = np.nanargmin(reference.distances(X, weights, metric), axis=0)
    assert_array_equal(som.calibrate(kind(X), np.arange(101)).ravel(), expected)


def test_calibrate_needs_a_known_rule_and_a_label(som):
    with pytest.raises(ValueError, match="'nearest' or 'majority'"):
        som.calibrate(FULL, np.arange(50), "vote")
    with pytest.raises(ValueError, match="No row has both a label"):
        som.calibrate(FULL, [None] * 50, "majority")


FILLED = np.where(np.isnan(GAPPY) & (UNITS >= 0)[:, None], FLAT[UNITS], GAPPY)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (np.array, np.asarray),
        (lambda X: X.reshape(50, 2, 3).copy(), lambda X: X.reshape(50, 6)),
        (sparse.csc_matrix, lambda X: X.toarray()),
        (lambda X: pd.DataFrame(X, index=range(9, 59)), lambda X: X.loc[9:58].to_numpy()),
        (Dataset, lambda data: data.X),
    ],
)
def test_impute_fills_gaps_from_the_winner_in_a_copy_of_the_same_kind(som, wrap, unwrap):
    given = wrap(GAPPY.copy())
    filled = som.impute(given)
    assert type(filled) is type(given)
    assert getattr(filled, "shape", None) == getattr(given, "shape", None)
    assert_array_equal(unwrap(filled), FILLED)
    assert_array_equal(unwrap(given), GAPPY)


@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_impute_leaves_complete_columns_of_a_frame_as_they_are(name):
    library = pytest.importorskip(name)
    frame = library.DataFrame({"id": [2**60 + 1, 2**60 + 3], "size": [1.5, None]})
    filled = SOM((1, 1)).fit(frame).impute(frame)
    assert type(filled) is type(frame)
    assert (list(filled["id"]), list(filled["size"])) == ([2**60 + 1, 2**60 + 3], [1.5, 1.5])


@pytest.mark.parametrize(("metric", "offset"), [("cosine", 0), ("correlation", 40)])
def test_impute_brings_a_direction_to_the_size_of_its_row(metric, offset):
    scale = np.arange(1.0, 7)
    X = 30 * FLAT[[3, 11]] + offset * scale
    gappy = np.where([[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 1]], np.nan, X)
    assert_allclose(SOM.from_weights(WEIGHTS, metric=metric, scale=scale).impute(gappy), X)


def test_from_weights_copies_them_and_refuses_what_is_not_a_map():
    weights = WEIGHTS.copy()
    som = SOM.from_weights(weights)
    weights[0, 0, 0] = np.nan
    assert_array_equal(som.weights_, WEIGHTS)
    for given, params, message in [
        (weights, {}, "NaN or infinity in feature 0"),
        (FLAT, {}, "rows, cols, features"),
        (WEIGHTS, {"shape": (5, 4)}, "differs"),
        (WEIGHTS, {"scale": "std"}, "needs data"),
    ]:
        with pytest.raises(ValueError, match=message):
            SOM.from_weights(given, **params)


def test_weights_cannot_drift_from_the_codebook_that_is_searched(som):
    with pytest.raises(ValueError, match="read-only"):
        som.weights_[0, 0] = 1


def test_a_stack_of_images_is_flattened_and_its_shape_kept():
    som = SOM((2, 2)).fit(FULL.reshape(50, 2, 3))
    assert som.image_shape_ == (2, 3)
    assert_array_equal(som.weights_, SOM((2, 2)).fit(FULL).weights_)
    assert_array_equal(som.predict(FULL), som.predict(FULL.reshape(50, 2, 3)))
    with pytest.raises(ValueError, match="images of shape"):
        som.predict(FULL.reshape(50, 3, 2))


def test_a_path_is_read_and_later_files_are_matched_by_name(tmp_path):
    frame = pd.DataFrame(FULL.round(3), columns=list("abcdef"))
    frame.to_csv(tmp_path / "first.csv", index=False)
    frame[list("fedcba")].to_csv(tmp_path / "later.csv", index=False)
    som = SOM((3, 3)).fit(tmp_path / "first.csv")
    assert_allclose(som.weights_, SOM((3, 3)).fit(frame).weights_)
    assert list(som.feature_names_in_) == list("abcdef")
    assert_array_equal(som.predict(str(tmp_path / "later.csv")), som.labels_)
