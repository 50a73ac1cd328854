"""The self-organizing map, as a scikit-learn transformer: its parameters, training and saving."""

import os
import pickle
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from flashsom import _core, spaces
from flashsom.analysis import (
    labelled_results,
)
from flashsom.analysis.training_errors import QUICK_ROWS, with_errors
from flashsom.coordinates import Coordinates
from flashsom.fitted_map import FittedMap
from flashsom.help_text import documented
from flashsom.notebook import ShownInNotebooks
from flashsom.schedules import ScheduleLike
from flashsom.som_access import (
    adopt,
    adopt_outcome,
    schema_of,
    settings_of,
    source_for,
    to_xarray,
)
from flashsom.som_searches import SearchesMixin
from flashsom.som_summaries import SummariesMixin
from flashsom.sources import Purpose, Source, open_source
from flashsom.storage.mapfiles.stored import StoredMap, checked_labels
from flashsom.training import fitting
from flashsom.training.online import StreamPosition
from flashsom.training.run import History, empty_history
from flashsom.training.start import checked_map


def _is_online(som: "SOM") -> bool:
    if som.algorithm != "online":
        raise AttributeError("partial_fit needs algorithm='online'.")
    return True


@documented
class SOM(
    SearchesMixin,
    SummariesMixin,
    ShownInNotebooks,
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """A self-organizing map.

    The map is a grid of units, each with a vector of weights like a row of the data. Training moves
    the weights so that each row is near some unit, and neighbouring units are alike. The nearest
    unit is the row's best-matching unit, or winner. `SOM` is a scikit-learn transformer, so it
    works in a `Pipeline`, and with `clone`, `GridSearchCV`, `set_output` and `pickle`.

    Parameters
    ----------
    shape : (int, int), optional
        The grid's `(rows, cols)`. By default there are about 5·√n units for n rows of data, and at
        most 10,000. The sides then follow the data's two main spreads, up to a ratio of 3:1.
    lattice : {"rectangular", "hexagonal"}, default="rectangular"
        Whether a unit is a square with 8 neighbours, or a hexagon with 6.
    boundary : {"planar", "cylinder", "torus"}, default="planar"
        A planar map has four edges. A cylinder joins the left edge to the right, and a torus also
        joins the top to the bottom. A hexagonal torus needs an even number of rows.
    neighborhood : str, default="gaussian"
        How strongly a row pulls a unit that lies at a distance d from its winner on the grid.

        - `"gaussian"`: exp(−d²/2σ²).
        - `"bubble"`: 1 where d ≤ σ, and 0 beyond. A hexagon's neighbours are at exactly 1.
        - `"cut_gaussian"`: the Gaussian where d ≤ σ, and 0 beyond.
        - `"triangle"`: max(0, 1 − d/(σ + 1)).
    metric : str, default="euclidean"
        The distance between a row and a unit, in training, searches and measures. Let t be their
        difference after `scale`, and let the row have values for m of the p features.

        - `"euclidean"`: √(Σt² · p/m), as in scikit-learn's `nan_euclidean_distances`.
        - `"manhattan"`: Σ abs(t) · p/m.
        - `"chebyshev"`: the largest abs(t).
        - `"cosine"`: 1 − the cosine of their angle, after `scale` and over those m features. It
          ignores a row's magnitude.
        - `"correlation"`: the same after centring both vectors, so it ignores a row's level too.
    scale : {"std", "range"} or array-like of shape (n_features,), optional
        What each feature is divided by before distances are taken. Use it when columns have
        different units. `"std"` is the standard deviation, and `"range"` the maximum less the
        minimum. Both are 1 for a constant column, and leave out missing cells, fill values and rows
        with a sample weight of 0. For images or fields, divisors may have the shape of one of them,
        or broadcast to it. `weights_` and plots stay in the data's units.
    init : str or array-like of shape (rows, cols, n_features), default="pca"
        The weights that training starts from. The first three are in order from the start, and the
        other four are random.

        - `"pca"`: the plane of the two leading principal components.
        - `"corners"`: four far-apart rows at the corners, interpolated between them.
        - `"grid"`: a regular partition of the data's bounding box.
        - `"uniform"`: each weight uniform between its feature's minimum and maximum.
        - `"gaussian"`: each weight normal, with its feature's mean and standard deviation.
        - `"samples"`: rows of the data.
        - `"trials"`: of `n_trials` uniform and Gaussian maps, the one nearest to the data.
    n_trials : int, default=16
        The number of maps that `init="trials"` compares.
    algorithm : {"batch", "online"}, default="batch"
        Batch training moves all units once in each epoch. Online training moves them after each
        row, as in Kohonen's original rule, and allows `partial_fit`.
    epochs : float, optional
        The number of passes over the data. 0 keeps the initial map, and only online training takes
        fractions. By default it is the length of a schedule that is given as a list or an array.
        Otherwise it is 30 for batch training, and for online training the fewest whole passes that
        give 500 steps per unit.
    subsample : bool or "auto", default="auto"
        Whether the early epochs of batch training see only a sample of large data, which is faster.
        `"auto"` means yes, unless you give `epochs` or a schedule with a value for each epoch. The
        last epoch sees every row.
    sigma : float, (float, float), array-like of shape (epochs,) or Schedule, optional
        The neighbourhood radius σ, in spacings of the grid. A number is constant, a tuple
        `(start, end)` changes by an equal factor at each step, a list or an array has a value for
        each epoch, and `flashsom.schedules` has other forms. At 0 only the winner moves. With L the
        longer side of the map, the default falls from L/4 to min(0.65, L/10), or to min(1, L/8) for
        the neighbourhoods other than `"gaussian"`.
    learning_rate : float, (float, float), array-like of shape (epochs,) or Schedule, optional
        The share of the way to a row that its winner moves, from 0 to 1, in the same forms as
        `sigma`. The default is `(0.5, 0.01)`. Only online training has one.
    shuffle : bool, default=True
        Whether each epoch of online training takes the rows in a new random order.
    warm_start : bool, default=False
        Whether `fit` goes on from `weights_`, keeping the shape and the scale. Give it a small
        `sigma`, since the default starts wide and would order the map afresh.
    device : str or list of str, default="cpu"
        `"cpu"`, `"cuda"`, one GPU such as `"cuda:1"`, a list of GPUs, or `"auto"`. Only `"auto"`
        falls back to the CPU if there is no usable GPU.
    n_jobs : int, optional
        The number of threads. By default it is one for each core that the process may use, and at
        most `OMP_NUM_THREADS`. -1 is all cores, and -2 all but one.
    random_state : int, RandomState or Generator, optional
        It seeds the random initial maps, the order of rows in online training, and the sample from
        which a map starts when data is read in chunks.
    verbose : bool, optional
        Whether to show a progress bar on stderr. By default it appears after two seconds, on a
        terminal or in a notebook.

    Attributes
    ----------
    weights_ : ndarray of shape (rows, cols, n_features)
        Each unit's weights (its codebook vector), in the data's units. They are float32 for float32
        input, and otherwise float64. They are read-only: pass a changed copy to `SOM.from_weights`.
    labels_ : ndarray of shape (n_samples,)
        Each training row's best-matching unit, equal to `predict(X)`.
    history_ : dict of ndarray
        A value for each epoch: `"sigma"` and `"learning_rate"` at its start (the rate is NaN in
        batch training), the `"quantization_error"` met during it, and the `"rows"` that it saw.
    positions_ : ndarray of shape (rows, cols, 2)
        Each unit's x and y. Unit (r, c) is at x = c, y = r. On hexagons, odd rows are shifted right
        by 0.5 and y = r·√3/2, as in SOM_PAK. Plots draw row 0 at the top.
    scale_ : ndarray of shape (n_features,)
        Each feature's divisor. It is NaN for a column that had no values in training.
    $features_in
    image_shape_ : tuple of int or None
        The shape of one image or field, if the rows were flattened from a stack.
    coordinates_ : object or None
        The dimensions and coordinates of a field, to which later fields are aligned.
    read_options_ : dict
        The options of `flashsom.read` with which later files are read.
    unit_labels_ : ndarray of shape (rows, cols) or None
        The labels that a loaded map was saved with.

    See Also
    --------
    SOMClustering : Groups the units into clusters.
    SOMClassifier : Predicts classes with a map.
    SOMRegressor : Predicts measurements with a map.

    Notes
    -----
    Every method takes any of these as `X`, and never writes to it. NaN marks a missing cell.

    - An array or nested lists, of any real dtype and memory order. Masked cells are missing, in
      labels and targets too.
    - A stack of images or fields, of shape `(n_samples, height, width, ...)`. Each is flattened.
    - A pandas or polars DataFrame, or an Arrow table, whose nulls are missing. Later frames need
      the same columns in the same order, or more columns, among which the map's are found by name.
      Names that are numbers count too, as text.
    - A SciPy sparse matrix, which is never made dense as a whole. An absent cell is zero, and a
      stored NaN is missing.
    - A `Dataset` from `flashsom.read`, a path, or a list of paths. Later files are read with the
      map's options, and matched by column name. A `Dataset` that was read without the map's
      `cofactor` or `compensate=False` is refused.
    - An AnnData, or a field of xarray.
    - A memory map, an HDF5 or Zarr array, or a Dask array or DataFrame, which are read in chunks.
    - A CuPy or PyTorch array on a GPU, with `device="cuda"`.

    Infinity, text, dates and complex numbers among the features raise a `ValueError` that names the
    place. So does a fill value such as 1e20 in training.

    A row has no best-matching unit if all its cells are missing, if it is zero under `"cosine"`, or
    if it is constant under `"correlation"`. Its unit is then -1, its position and distances are
    NaN, and errors, hits and statistics leave it out.

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_iris
    >>> X, species = load_iris(return_X_y=True)
    >>> som = flashsom.SOM((8, 12), lattice="hexagonal", scale="std").fit(X)
    >>> som.weights_.shape
    (8, 12, 4)
    >>> som.predict(X).shape
    (150,)
    >>> round(som.quantization_error(X), 1)
    0.3
    >>> som.calibrate(X, species, rule="majority").shape
    (8, 12)
    """

    map_: FittedMap
    labels_: Any
    history_: History
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    image_shape_: tuple[int, ...] | None
    coordinates_: Coordinates | None
    read_options_: dict[str, Any]
    unit_labels_: NDArray[Any] | None
    _position: StreamPosition

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        lattice: str = "rectangular",
        boundary: str = "planar",
        neighborhood: str = "gaussian",
        metric: str = "euclidean",
        scale: str | ArrayLike | None = None,
        init: str | ArrayLike = "pca",
        n_trials: int = 16,
        algorithm: str = "batch",
        epochs: float | None = None,
        subsample: bool | str = "auto",
        sigma: "ScheduleLike | None" = None,
        learning_rate: "ScheduleLike | None" = None,
        shuffle: bool = True,
        warm_start: bool = False,
        device: str | Sequence[str] = "cpu",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.shape = shape
        self.lattice = lattice
        self.boundary = boundary
        self.neighborhood = neighborhood
        self.metric = metric
        self.scale = scale
        self.init = init
        self.n_trials = n_trials
        self.algorithm = algorithm
        self.epochs = epochs
        self.subsample = subsample
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.shuffle = shuffle
        self.warm_start = warm_start
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_weights(cls, weights: ArrayLike, **params: Any) -> Self:
        """Make a fitted map from weights that you already have.

        Parameters
        ----------
        weights : array-like of shape (rows, cols, n_features)
            They are copied. A DataArray, such as `SOM.to_xarray` gives, keeps its coordinates or
            its features' names.
        **params
            Other parameters of `SOM`. Without data, `scale` can only be `None` or divisors.

        Returns
        -------
        SOM
            A map that is ready for `predict` and for plots. It has no `labels_`.
        """
        values = checked_map(weights, "weights")
        som = cls(**{"shape": values.shape[:2], **params})
        settings = settings_of(som)
        if isinstance(som.scale, str):
            raise ValueError(f"scale={som.scale!r} needs data. Give one divisor per feature.")
        grid = settings.grid_of(values, "weights")
        schema = labelled_results.weights_schema(weights, values)
        factors = spaces.given_factors(
            spaces.by_feature(som.scale, schema), ~np.isnan(values[0, 0])
        )
        adopt(som, FittedMap(grid, _core.Space(som.metric, factors), values), schema)
        return som

    @property
    def weights_(self) -> NDArray[Any]:
        """The weights, `(rows, cols, n_features)`, in the data's units. Read-only."""
        return self._fitted.weights

    @property
    def positions_(self) -> NDArray[np.float64]:
        """Each unit's x and y on the map, of shape `(rows, cols, 2)`."""
        return self._fitted.grid.positions()

    @property
    def scale_(self) -> NDArray[np.float64]:
        """Each feature's divisor, and NaN for a column that had no values in training."""
        factors = self._fitted.space.factors
        return 1 / np.where(factors > 0, factors, np.nan)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        callback: fitting.Callback | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Check the parameters and train the map.

        A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        $X
        $ignored
        $sample_weight
        callback : callable, optional
            `callback(epoch, weights)` is called after each epoch, counted from 0, with a copy of
            the weights.
        checkpoint : str or path-like, optional
            A file in which the run is saved as it goes. The same call made again resumes there.

        Returns
        -------
        SOM
            This estimator, fitted.

        Notes
        -----
        Two rows that share a winner pull it alike, so training may never part them. If the data
        has few distinct rows, `fit` therefore ends by moving the nearest free unit onto each row
        that shares its winner. This happens when

        - there are at most 2,048 distinct rows, no more than there are units, and they occur at
          least four times each on average, or
        - there are at most 256, and the map has at least twice as many units.

        It does not happen when the last σ is above 1, which asks for a smooth map, or when you
        give `sigma` together with a `learning_rate`, an `init` array or a warm start. The step is
        not an epoch, so `history_` and the callback do not show it.
        """
        settings = settings_of(self)
        earlier = getattr(self, "map_", None) if self.warm_start else None
        source = self._training_source(X, sample_weight, earlier is not None)
        outcome = fitting.fit(source, settings, earlier, callback, self.verbose, checkpoint)
        if source.is_whole:  # Otherwise the sample would cost a pass.
            outcome = replace(outcome, map=with_errors(outcome.map, source, QUICK_ROWS))
        adopt_outcome(self, outcome, schema_of(self) if earlier else source.schema)
        return self

    @available_if(_is_online)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the next piece of a stream, in one pass. This needs `algorithm="online"`.

        The first piece fixes the shape, the scale and the initial map, so make it a fair sample.
        `history_` gains an entry for each piece, and `labels_` are those of the last piece.

        Parameters
        ----------
        $X
        $ignored
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts. Weights are divided by their mean over all the rows so far,
            where a row without one weighs 1.

        Returns
        -------
        SOM
            This estimator, fitted.

        Notes
        -----
        The schedules span 500 steps per unit. They go on where the last piece stopped, and then
        hold their last values. For a schedule that counts epochs, that span is `epochs` epochs, or
        one if none is given. A map from `fit` or `from_weights` is taken as trained, and goes on
        at the last values.

        Examples
        --------
        >>> import flashsom
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> som = flashsom.SOM((5, 5), algorithm="online", random_state=0)
        >>> for _ in range(100):
        ...     som = som.partial_fit(rng.random((200, 3)))
        >>> len(som.history_["sigma"])
        100
        """
        settings, earlier = settings_of(self), getattr(self, "map_", None)
        source = self._training_source(X, sample_weight, earlier is not None)
        past = (self.history_, self._position) if earlier else (empty_history(), StreamPosition(0))
        outcome = fitting.fit_piece(source, settings, earlier, *past)
        adopt_outcome(self, outcome, schema_of(self) if earlier else source.schema)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Any:
        """Train the map, and give each row's best-matching unit without another search.

        Parameters
        ----------
        $X
        $ignored
        $sample_weight
        **fit_params
            `callback` and `checkpoint`, as in `SOM.fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            `labels_`, which equals `predict(X)`.
        """
        return self.fit(X, y, sample_weight, **fit_params).labels_

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Any:
        """Train the map, and give each row's position on it.

        Parameters
        ----------
        $X
        $ignored
        $sample_weight
        **fit_params
            `callback` and `checkpoint`, as in `SOM.fit`.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The same as `transform(X)`.
        """
        labels = self.fit(X, y, sample_weight, **fit_params).labels_
        return self.map_.positions(labels) if isinstance(labels, np.ndarray) else self.transform(X)

    # scikit-learn's `set_output` wraps only a `transform` that this class defines itself.
    def transform(self, X: Any) -> Any:
        """Give each row the position of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples, 2)
            That unit's x and y in `positions_`, or NaN for a row without a unit. `SOM.embed` gives
            positions between the units.
        """
        return self._fitted.transform(source_for(self, X))

    def to_xarray(self) -> Any:
        """Give the weights as a DataArray. This needs the extra `xarray`.

        Returns
        -------
        DataArray
            With the dimensions `(row, col, *dims)`, on the coordinates of the field that the map
            was trained on, and with its name and units. Any other map gives `(row, col, feature)`.
        """
        return to_xarray(self)

    def save(self, path: str | os.PathLike[str], labels: ArrayLike | None = None) -> None:
        """Write the map to a file, without pickle, for `flashsom.load`.

        Parameters
        ----------
        path : str or path-like
            The suffix `.cod` chooses SOM_PAK's format, and `.wts` ESOM's. Any other gives
            flashsom's own, which alone keeps all the parameters.
        labels : array-like of shape (rows, cols), optional
            A label for each unit, such as `SOM.calibrate` gives. By default it is `unit_labels_`.
        """
        from flashsom.storage.mapfiles.by_suffix import write_map

        write_map(path, as_stored(self, labels))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the two columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            They are only checked against the features seen in training.

        Returns
        -------
        ndarray of shape (2,)
            `"x"` and `"y"`.
        """
        # For columns that are named by numbers, scikit-learn makes up x0, x1...
        made_up = input_features is not None and all(
            re.fullmatch(r"x\d+", str(name)) for name in input_features
        )
        named = hasattr(self, "feature_names_in_")
        # A category column has become several features.
        expanded = "categorical" in getattr(self, "read_options_", ())
        super().get_feature_names_out(None if expanded or (made_up and named) else input_features)
        return np.array(["x", "y"], dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if not isinstance(labels := state.get("labels_"), np.ndarray | None):
            # Lazy labels hold the data's Dask graph, which may hold lambdas or open files.
            try:
                pickle.dumps(labels, pickle.HIGHEST_PROTOCOL, buffer_callback=lambda _: None)
            except (pickle.PicklingError, AttributeError, TypeError, RuntimeError):
                del state["labels_"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of release 0.1.0 lack a parameter and a part of the history."""
        super().__setstate__({"subsample": "auto"} | state)
        if "history_" in state:
            self.history_.setdefault("rows", np.full(len(self.history_["sigma"]), np.nan))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return int(self.positions_.shape[2])

    @property
    def _fitted(self) -> FittedMap:
        if not hasattr(self, "map_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self.map_

    def _training_source(self, X: Any, sample_weight: ArrayLike | None, goes_on: bool) -> Source:
        purpose: Purpose = "online" if self.algorithm == "online" else "batch"
        if goes_on:
            return source_for(self, X, sample_weight, purpose)
        return open_source(
            X, sample_weight, device=self.device, n_jobs=self.n_jobs, purpose=purpose
        )


def as_stored(som: SOM, labels: ArrayLike | None = None) -> StoredMap:
    """What a file keeps of a fitted map."""
    fitted = som._fitted
    labels = checked_labels(som.unit_labels_ if labels is None else labels, fitted.grid.shape)
    return StoredMap(som.get_params(), fitted, schema_of(som), labels, som.history_, som._position)
