"""Each input gives a right answer or a clear error, through every method and on every device."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from flashsom import SOM
from flashsom.choices import CHOICES

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
WHOLE = RNG.integers(0, 100, (60, 4)).astype(np.float64)


def polars_series(values):
    return pytest.importorskip("polars").Series(values)


def rows_in(X):
    return X.shape[0] if hasattr(X, "shape") else len(X)


SEARCHES = {
    "predict": lambda som, X: som.predict(X),
    "transform": lambda som, X: som.transform(X),
    "embed": lambda som, X: som.embed(X),
    "winners": lambda som, X: np.hstack(som.winners(X, 2)),
    "distances": lambda som, X: som.distances(X),
    "quantization_error": lambda som, X: som.quantization_error(X),
    "topographic_error": lambda som, X: som.topographic_error(X),
    "score": lambda som, X: som.score(X),
    "hits": lambda som, X: som.hits(X),
    "hits_by": lambda som, X: som.hits(X, by=np.arange(rows_in(X)) % 2),
    "aggregate": lambda som, X: som.aggregate(X),
    "median": lambda som, X: som.aggregate(X, stat="median"),
    "calibrate": lambda som, X: som.calibrate(X, np.arange(rows_in(X)) % 3),
    "impute": lambda som, X: som.impute(X),
}
FITS = {
    "fit": lambda som, X: clone(som).fit(X).weights_,
    "fit_predict": lambda som, X: clone(som).fit_predict(X),
    "fit_transform": lambda som, X: clone(som).fit_transform(X),
    "online": lambda som, X: clone(som).set_params(algorithm="online").fit(X).weights_,
    "partial_fit": lambda som, X: clone(som).set_params(algorithm="online").partial_fit(X).weights_,
}
METHODS = SEARCHES | FITS


@pytest.fixture(params=CHOICES["algorithm"])
def make(request, device):
    def make(shape=(3, 4), **params):
        usual = {"algorithm": request.param, "epochs": 3, "random_state": 0, "device": device}
        return SOM(shape, **usual | params)

    return make


@pytest.fixture
def fitted(device):
    return SOM((3, 4), epochs=3, random_state=0, device=device).fit(WHOLE)


def assert_winners_of_float64(som, rows):
    """A winner may differ from float64's only where their distances are within 1e-5."""
    table = reference.distances(rows, som.weights_, som.metric, som.scale_)
    distances, units = som.winners(rows)
    assert_array_equal(som.predict(rows), units[:, 0])
    assert_allclose(np.take_along_axis(table, units, 1)[:, 0], table.min(axis=1), rtol=1e-5)
    assert_allclose(distances[:, 0], table.min(axis=1), rtol=1e-5)


DEGENERATE = {
    "one row": X[:1],
    "two rows": X[:2],
    "fewer rows than units": X[:5],
    "one column": X[:, :1],
    "all rows equal": np.tile(X[0], (9, 1)),
    "all zero": np.zeros((9, 3)),
    "a constant column": np.column_stack([X, np.full(60, 0.1)]),
    "a constant float32 column": np.column_stack([X, np.full(60, -1e7 / 3)]).astype(np.float32),
}


@pytest.mark.parametrize("init", CHOICES["init"])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_gives_finite_weights_and_keeps_constant_columns(make, init, name):
    rows = DEGENERATE[name]
    constant = np.ptp(rows, axis=0) == 0
    for shape, scale in [((3, 4), None), (None, "std"), ((1, 3), "range")]:
        som = make(shape, init=init, scale=scale).fit(rows)
        assert np.isfinite(som.weights_).all()
        assert (som.weights_[..., constant] == rows[0, constant]).all()
        assert_winners_of_float64(som, rows)
        assert np.isfinite(som.embed(rows)).all()


@pytest.mark.parametrize(
    ("shape", "lattice", "boundary"),
    [
        ((1, 1), "rectangular", "planar"),
        ((1, 1), "rectangular", "torus"),
        ((1, 6), "hexagonal", "cylinder"),
        ((6, 1), "hexagonal", "planar"),
        ((6, 1), "rectangular", "torus"),
        ((5, 8), "hexagonal", "planar"),
        ((2, 2), "rectangular", "torus"),
        ((2, 2), "hexagonal", "torus"),
    ],
)
def test_small_and_thin_maps_have_the_right_neighbours(make, shape, lattice, boundary):
    som = make(shape, lattice=lattice, boundary=boundary, init="gaussian").fit(X)
    assert_allclose(som.positions_.reshape(-1, 2), reference.positions(shape, lattice))
    assert_allclose(som.umatrix(), reference.umatrix(som.weights_, lattice, boundary), rtol=1e-5)
    assert som.topographic_error(X) == reference.topographic_error(
        X, som.weights_, lattice, boundary
    )
    assert som.umatrix(full=True).shape == (2 * shape[0] - 1, 2 * shape[1] - 1)
    assert som.hits(X).shape == som.calibrate(X, np.arange(60)).shape == shape
    assert np.isfinite(som.embed(X)).all()


def test_a_hexagonal_torus_has_even_rows():
    torus = {"lattice": "hexagonal", "boundary": "torus", "epochs": 0}
    with pytest.raises(ValueError, match="even number of rows"):
        SOM((3, 4), **torus).fit(X)
    with pytest.raises(ValueError, match="even number of rows"):
        SOM.from_weights(np.ones((3, 4, 2)), **torus)
    for count in range(1, 60):
        assert len(SOM(**torus).fit(X[:count]).weights_) % 2 == 0


EXTREME = {
    "1e6 in float32": (X + 1e6).astype(np.float32),
    "1e9 in float64": X + 1e9,
    "1e25 in float32": (X * 1e25).astype(np.float32),
    "1e-25 in float32": (X * 1e-25).astype(np.float32),
    "1e25": X * 1e25,
    "1e-25": X * 1e-25,
    "two clusters in float32": (X + 1e6 * (np.arange(60) % 2)[:, None]).astype(np.float32),
    "two clusters": X + 1e6 * (np.arange(60) % 2)[:, None],
}


@pytest.mark.parametrize("name", EXTREME)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_extreme_values_have_the_winners_of_float64(make, name, metric):
    rows = EXTREME[name]
    som = make(init="samples", metric=metric, sigma=0.1).fit(rows)
    assert_array_equal(som.labels_, som.predict(rows))
    assert_winners_of_float64(som, rows)
    assert_allclose(som.umatrix(), reference.umatrix(som.weights_, metric=metric), rtol=1e-5)


@pytest.mark.parametrize(("gain", "offset"), [(1, 1e9), (1e25, 0), (1e-25, 0)])
def test_moving_or_stretching_the_data_moves_the_map_with_it(make, gain, offset):
    moved = make().fit(X * gain + offset)
    assert_allclose((moved.weights_ - offset) / gain, make().fit(X).weights_, atol=1e-4)


@pytest.mark.too_long_to_emulate
def test_twenty_million_rows_in_one_unit_give_their_mean(device):
    rows = np.tile(np.float32([[0.1], [0.7], [1000.3], [-3]]), (5_000_000, 1))
    som = SOM(init=np.zeros((1, 1, 1)), epochs=1, device=device).fit(rows)
    assert_allclose(som.weights_.item(), rows[:4].astype(float).mean(), rtol=1e-7)


def read_only(rows, _):
    rows.flags.writeable = False
    return rows


def mapped(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


FORMS = {
    **{
        dtype: lambda rows, _, dtype=dtype: rows.astype(dtype)
        for dtype in ("uint8", "int64", "bool", "float16", ">f8", ">i2", "longdouble", "object")
    },
    "list": lambda rows, _: rows.tolist(),
    "fortran": lambda rows, _: np.asfortranarray(rows),
    "strided rows": lambda rows, _: rows.repeat(2, axis=0)[::2],
    "strided columns": lambda rows, _: rows.repeat(2, axis=1)[:, ::2],
    "some columns": lambda rows, _: np.hstack([rows, rows])[:, :4],
    "reversed": lambda rows, _: rows[::-1],
    "broadcast": lambda rows, _: np.broadcast_to(rows[0], rows.shape),
    "sliding windows": lambda rows, _: np.lib.stride_tricks.sliding_window_view(
        rows[:, 0].copy(), 4
    ),
    "unaligned": lambda rows, _: np.frombuffer(b"x" + rows.tobytes(), offset=1).reshape(60, 4),
    "read-only": read_only,
    "mapped": mapped,
    "pandas": lambda rows, _: pd.DataFrame(rows),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_or_layout_acts_as_a_plain_array_and_is_not_written_to(fitted, form, tmp_path):
    given = FORMS[form](WHOLE % 2 if form == "bool" else WHOLE.copy(), tmp_path)
    plain = np.array(given, dtype=np.float64, order="C")
    for name, call in METHODS.items():
        assert_allclose(call(fitted, given), call(fitted, plain), 1e-5, 1e-5, err_msg=name)
    assert_array_equal(np.asarray(given, dtype=np.float64), plain)


@pytest.mark.parametrize(
    ("given", "kept"), [("f4", "f4"), (">f4", "f4"), ("f2", "f8"), ("u1", "f8")]
)
def test_weights_are_float32_only_for_float32(make, given, kept):
    assert make().fit(WHOLE.astype(given)).weights_.dtype == kept


def test_masked_cells_are_missing(fitted):
    hidden = WHOLE > 85
    for name, call in METHODS.items():
        masked = call(fitted, np.ma.array(WHOLE.astype(int), mask=hidden))
        assert_array_equal(masked, call(fitted, np.where(hidden, np.nan, WHOLE)), err_msg=name)


def test_sparse_rows_in_any_format_or_order_act_as_dense_and_are_not_written_to(fitted):
    rows = WHOLE * (WHOLE > 30) + X
    tidy = sparse.csr_array(rows)
    halves = np.tile(tidy.data.reshape(60, 4)[:, ::-1] / 2, 2).ravel()
    untidy = sparse.csr_array((halves.copy(), np.tile([3, 2, 1, 0], 120), np.arange(61) * 8))
    for given in (tidy.tocoo(), sparse.csc_matrix(rows), untidy):
        for name in METHODS.keys() - {"impute"}:
            call = METHODS[name]
            assert_allclose(call(fitted, given), call(fitted, rows), 1e-4, 1e-4, err_msg=name)
    assert_array_equal(untidy.data, halves)


@pytest.mark.parametrize("init", CHOICES["init"])
def test_gaps_are_missing_in_training_and_on_a_map_trained_without_any(make, init):
    gappy = np.where(np.arange(240).reshape(60, 4) % 7 == 0, np.nan, X)
    for rows in (gappy, X):
        som = make(init=init).fit(rows)
        assert np.isfinite(som.weights_).all()
        assert_winners_of_float64(som, gappy)


@pytest.mark.parametrize(
    ("metric", "value"),
    [("euclidean", np.nan), ("chebyshev", np.nan), ("cosine", 0), ("correlation", 0.1)],
)
def test_a_row_with_nothing_to_compare_takes_no_part(device, metric, value):
    rows = np.vstack([X, np.full((3, 4), value)])
    som = SOM(metric=metric, device=device).fit(rows)
    assert_allclose(som.weights_, SOM(metric=metric, device=device).fit(X).weights_, atol=1e-9)
    assert_array_equal(som.labels_[60:], -1)
    assert_array_equal(som.predict(rows[60:]), -1)
    assert_array_equal(som.winners(rows, 2)[1][60:], -1)
    for result in (som.transform(rows), som.embed(rows), som.winners(rows)[0], som.distances(rows)):
        assert np.isfinite(result[:60]).all()
        assert np.isnan(result[60:]).all()
    assert_array_equal(som.impute(rows), rows)
    for name in (
        "quantization_error",
        "topographic_error",
        "hits",
        "hits_by",
        "aggregate",
        "median",
        "calibrate",
    ):
        assert_allclose(SEARCHES[name](som, rows), SEARCHES[name](som, X), err_msg=name)
    with pytest.raises(ValueError, match="No row of X takes part"):
        som.quantization_error(rows[60:])
    with pytest.raises(ValueError, match="No row of X takes part"):
        som.fit(rows[60:])


@pytest.mark.parametrize("metric", CHOICES["metric"])
@pytest.mark.parametrize("init", ["pca", "corners", "grid"])
def test_a_column_with_nothing_observed_takes_no_part(make, metric, init):
    rows = np.insert(X, 1, np.nan, axis=1)
    som, without = (make(metric=metric, init=init, scale="std").fit(r) for r in (rows, X))
    assert_allclose(som.weights_, np.insert(without.weights_, 1, np.nan, axis=2), atol=1e-4)
    assert_allclose(som.umatrix(), without.umatrix(), atol=1e-4)
    assert_allclose(som.distances(np.nan_to_num(rows, nan=7)), without.distances(X), atol=1e-4)
    assert_array_equal(som.impute(rows), rows)


def test_a_column_seen_only_in_rows_that_take_no_part_is_left_out(make):
    rows = np.block([[X, np.full((60, 1), np.nan)], [np.zeros(5)]])
    weights = make(metric="cosine").fit(rows).weights_
    assert_array_equal(np.isnan(weights).any(axis=(0, 1)), [0, 0, 0, 0, 1])


def with_cell(value, dtype):
    rows = WHOLE.astype(dtype)
    rows[17, 2] = value
    return rows


BAD = {
    "infinity": (with_cell(np.inf, float), "infinity at row 17, column 2"),
    "float32 infinity": (with_cell(-np.inf, np.float32), "infinity at row 17, column 2"),
    "sparse infinity": (sparse.csr_array(with_cell(np.inf, float)), "infinity at row 17, column 2"),
    "a word": (with_cell("x", object), "could not convert string.*row 17, column 2"),
    "a word in a list": (with_cell("x", object).tolist(), "could not convert.*row 17, column 2"),
    "a word in a frame": (
        pd.DataFrame(with_cell("x", object), columns=list("abcd")),
        "row 17, column 'c'",
    ),
    "a text column": (
        pd.DataFrame(X, columns=list("abcd")).assign(c="x"),
        "row 0, column 'c'.*Leave out a column of text",
    ),
    "polars text": (
        lambda: pytest.importorskip("polars").DataFrame([[1], [1], ["x"], [1]], list("abcd")),
        "row 0, column 'c'",
    ),
    "text": (WHOLE.astype(str), "must hold numbers"),
    "dates": (pd.DataFrame(X).assign(day=pd.Timestamp(0)), "column 'day'"),
    "complex": (X + 1j, "Complex data not supported"),
    "complex frame": (pd.DataFrame(X + 1j), "Complex data not supported"),
    "no rows": (X[:0], r"0 sample\(s\)"),
    "no columns": (X[:, :0], r"0 feature\(s\)"),
    "a vector": (X[0], "Reshape your data"),
}


@pytest.mark.parametrize("bad", BAD)
def test_what_is_not_a_table_of_numbers_is_refused_with_its_place(fitted, bad):
    rows, message = BAD[bad]
    rows = rows() if callable(rows) else rows
    if list(getattr(rows, "columns", "")) == list("abcd"):
        fitted.fit(pd.DataFrame(WHOLE, columns=list("abcd")))
    for call in METHODS.values():
        with pytest.raises(ValueError, match=message):
            call(fitted, rows)


def test_a_scale_past_float64_is_refused_and_not_dropped():
    with pytest.raises(ValueError, match="std of column 1"):
        SOM(scale="std").fit(X * [1, 1e200, 1, 1])


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_data_whose_squares_are_past_float64_needs_a_scale(size):
    with pytest.raises(ValueError, match="scale='range'"):
        SOM().fit(X * size)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("method", SEARCHES)
def test_other_columns_are_refused(fitted, method):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted.fit(frame)
    for other in (
        frame[list("bacd")],
        frame.rename(columns={"a": "z"}),
        frame[list("abc")],
        X[:, :3],
    ):
        with pytest.raises(ValueError, match=r"feature names should match|3 features"):
            SEARCHES[method](fitted, other)


@pytest.mark.parametrize(
    "classes", [["a", "bb", "ccc"], [3, 7, 42], [-1, 0, 2**62 + 1], [0.5, 1.5, 2.5]]
)
@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, polars_series])
def test_labels_come_back_as_they_came(classes, kind):
    som = SOM.from_weights(np.arange(4.0).reshape(1, 4, 1))
    rows, y = np.c_[:3], kind(classes)
    for rule in ("nearest", "majority"):
        for fill, last in [(True, classes[2]), (False, None)]:
            labels = som.calibrate(rows, y, rule, fill)[0].tolist()
            assert labels == [*classes, last]
            assert type(labels[0]) is type(classes[0])
    assert list(som.hits(rows, by=y).index) == classes


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([3, None, 7], [3, 3, 7]),
        (lambda: polars_series([3, None, 7]), [3, 3, 7]),
        (pd.array([3, None, 7]), [3, 3, 7]),
        (["a", np.nan, 7], ["a", "a", 7]),
        (np.array([0.5, np.nan, 7], ">f2"), [0.5, 0.5, 7.0]),
        (np.array([b"a", b"b", b"c"]), [b"a", b"b", b"c"]),
        (np.array([[True], [False], [True]]), [True, False, True]),
    ],
)
def test_labels_keep_their_type_beside_gaps_and_other_types(y, expected):
    y = y() if callable(y) else y
    labels = SOM.from_weights([[[0], [1], [2]]]).calibrate(np.c_[:3], y)[0].tolist()
    assert repr(labels) == repr(expected)


@pytest.mark.parametrize("weights", [-1, 0, np.nan, np.inf, [1, 2], np.ones((60, 1))])
def test_bad_sample_weights_are_refused(make, weights):
    with pytest.raises(ValueError, match=r"sample.weight"):
        make().fit(X, sample_weight=weights)


@pytest.mark.parametrize("metric", CHOICES["metric"])
@pytest.mark.parametrize("init", ["pca", X[:12].reshape(3, 4, 4)], ids=["pca", "given"])
def test_an_integer_weight_equals_repeating_the_row(device, metric, init):
    times = np.arange(60) % 4
    rows = np.where(times[:, None] == 0, 1e3 * X, X)
    som = SOM(metric=metric, init=init, scale="std", device=device)
    repeated = clone(som).fit(rows.repeat(times, axis=0))
    assert_allclose(som.fit(rows, sample_weight=times).weights_, repeated.weights_, atol=1e-7)


@pytest.mark.parametrize("neighborhood", CHOICES["neighborhood"])
@pytest.mark.parametrize("sigma", [0, 1e-200, 0.01, 1e6, 1e200, None])
def test_any_radius_gives_finite_weights(make, neighborhood, sigma):
    som = make((6, 6), neighborhood=neighborhood, sigma=sigma, epochs=1).fit(X[:9])
    assert np.isfinite(som.weights_).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sigma": -1}, "sigma must be finite and not negative"),
        ({"sigma": (2, -1)}, "sigma.*negative"),
        ({"sigma": [1, np.nan]}, "sigma must be finite"),
        ({"sigma": [3, 2], "epochs": 3}, "sigma.*one value per epoch"),
        ({"sigma": []}, "sigma.*one value per epoch"),
        ({"sigma": "wide"}, "sigma.*a number, a tuple"),
        ({"sigma": (3, 2, 1)}, "sigma.*a number, a tuple"),
        ({"algorithm": "online", "learning_rate": 1.5}, "between 0 and 1"),
        ({"algorithm": "online", "learning_rate": -0.1}, "between 0 and 1"),
        ({"algorithm": "online", "learning_rate": [0.1], "sigma": [2, 1]}, "one value per epoch"),
        ({"learning_rate": 0.1}, "algorithm='online'"),
        ({"epochs": 0.5}, "whole number"),
        ({"epochs": -1}, "not negative"),
        ({"shape": 5}, r"\(rows, cols\)"),
        ({"shape": (0, 3)}, "at least 1"),
        ({"shape": (2.5, 3)}, "whole numbers"),
        ({"shape": (10**30, 2)}, "at most 16,777,216 units"),
        ({"n_trials": 0}, "n_trials"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"shuffle": "no"}, "True or False"),
        ({"random_state": -1}, "random_state"),
        ({"scale": [1, 2]}, "each of the 4 features"),
        ({"scale": [1, 1, 0, 1]}, "column 2"),
        ({"init": np.ones((2, 2, 3))}, "3 features, but X has 4"),
        ({"init": np.full((2, 2, 4), np.nan)}, "NaN or infinity"),
        ({"init": np.ones((2, 2, 4)), "shape": (4, 1)}, "differs"),
        ({"device": "tpu"}, "'cpu'"),
        *[
            ({name: "other"}, f"{name} must be one of '{ok[0]}', '{ok[1]}'")
            for name, ok in CHOICES.items()
        ],
    ],
)
def test_a_bad_parameter_is_refused_with_what_is_allowed(params, message):
    with pytest.raises(ValueError, match=message):
        SOM(**params).fit(X)


@pytest.mark.parametrize("init", ["pca", "corners", "trials"])
@pytest.mark.too_long_to_emulate
def test_a_seed_gives_the_same_bits_on_any_number_of_threads(make, init):
    rows = np.random.default_rng(1).normal(size=(6000, 12))
    first, again, threaded = (make((9, 9), init=init, n_jobs=n).fit(rows) for n in (1, 1, 7))
    for other in (again, threaded):
        assert_array_equal(other.weights_, first.weights_)
        assert_array_equal(
            other.history_["quantization_error"], first.history_["quantization_error"]
        )


@pytest.mark.parametrize("kind", [int, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_the_map(make, kind):
    a, b, c = (make(init="uniform", random_state=kind(seed)).fit(X).weights_ for seed in (1, 1, 2))
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)
