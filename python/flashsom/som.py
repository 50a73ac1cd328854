"""The self-organizing map, as a scikit-learn transformer."""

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
    calibration,
    imputation,
    labelled_results,
    quantization,
    tallies,
    transitions,
    umatrix,
)
from flashsom.analysis.summaries import BinnedRows
from flashsom.analysis.training_errors import QUICK_ROWS, with_errors
from flashsom.coordinates import Coordinates
from flashsom.fitted_map import FittedMap
from flashsom.notebook import ShownInNotebooks
from flashsom.schedules import ScheduleLike
from flashsom.som_access import (
    adopt,
    adopt_outcome,
    schema_of,
    settings_of,
    source_for,
    split_labels,
    to_xarray,
)
from flashsom.som_summaries import aggregated, binned, split_columns
from flashsom.sources import Purpose, Source, files, open_source
from flashsom.sources.gpu_arrays import to_host
from flashsom.storage.mapfiles.stored import StoredMap, checked_labels
from flashsom.training import fitting
from flashsom.training.online import StreamPosition
from flashsom.training.run import History, empty_history
from flashsom.training.start import checked_map


def _is_online(som: "SOM") -> bool:
    if som.algorithm != "online":
        raise AttributeError("partial_fit needs algorithm='online'.")
    return True


class SOM(ShownInNotebooks, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A self-organizing map.

    `X` is an array, a stack of images, a DataFrame, a sparse matrix, a `Dataset`, one or more
    paths, anything that can be sliced by rows, or a Dask collection. NaN is a missing cell.

    Args:
        shape: `(rows, cols)`. `None` takes about 5·√n units, at most 10,000.
        lattice: `"rectangular"` or `"hexagonal"`.
        boundary: `"planar"`, `"cylinder"` (columns wrap) or `"torus"`.
        neighborhood: `"gaussian"`, `"bubble"`, `"cut_gaussian"` or `"triangle"`.
        metric: `"euclidean"`, `"cosine"`, `"correlation"`, `"manhattan"` or `"chebyshev"`.
        scale: `None`, `"std"`, `"range"` or one divisor per feature. It changes distances only.
        init: `"pca"`, `"corners"`, `"uniform"`, `"gaussian"`, `"samples"`, `"trials"`, `"grid"`
            or an array `(rows, cols, features)`.
        n_trials: the candidates that `init="trials"` draws.
        algorithm: `"batch"` or `"online"`.
        epochs: passes over the data. `None` is a per-epoch array's length, else 30 for batch, and
            for online the whole passes that give 500 steps per unit.
        subsample: whether early batch epochs see only a sample of large data. `"auto"` is yes,
            unless the number of epochs is given. The last epoch sees every row.
        sigma: the neighbourhood's radius in unit spacings: a number, a tuple `(start, end)`, one
            value per epoch, or one of `flashsom.schedules`. `None` suits the shape.
        learning_rate: the same forms, for online training. `None` is `(0.5, 0.01)`.
        shuffle: whether online training takes a new order of rows in each epoch.
        warm_start: whether `fit` goes on from `weights_`, keeping the shape and the scale.
        device: `"cpu"`, `"cuda"`, `"cuda:1"`, a list of GPUs, or `"auto"`.
        n_jobs: threads. `None` is every core allowed, capped by `OMP_NUM_THREADS`.
        random_state: a seed or a generator, for random initial maps and shuffling.
        verbose: a progress bar on stderr. `None` shows it after 2 s on a terminal or in a notebook.

    Attributes:
        map_: the immutable `FittedMap`: grid, space and weights.
        labels_: each training row's unit, equal to `predict(X)`.
        history_: per-epoch arrays `sigma`, `learning_rate`, `quantization_error` and `rows`.
        image_shape_: the shape of a row before it was flattened, or `None`.
        coordinates_: the dimensions and coordinates of a field that it was trained on, or `None`.
        read_options_: the reading options that apply to later files.
        unit_labels_: the labels that a loaded map was saved with, or `None`.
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
        """A fitted map with a copy of these weights, `(rows, cols, features)`.

        A DataArray, such as `to_xarray` gives, keeps its coordinates or its features' names.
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
        """`(rows, cols, features)` in the data's units, read-only."""
        return self._fitted.weights

    @property
    def positions_(self) -> NDArray[np.float64]:
        """`(rows, cols, 2)`: each unit's x, y on the map."""
        return self._fitted.grid.positions()

    @property
    def scale_(self) -> NDArray[np.float64]:
        """Each feature's divisor, and NaN for one that takes no part."""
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
        """Train the map. `callback(epoch, weights)` sees the map after each epoch, from 0.

        Only the ratios between sample weights matter. With a `checkpoint` file, the same call made
        again resumes where it was stopped.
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
        """One online pass over a piece of a stream. The first fixes shape, scale and start."""
        settings, earlier = settings_of(self), getattr(self, "map_", None)
        source = self._training_source(X, sample_weight, earlier is not None)
        past = (self.history_, self._position) if earlier else (empty_history(), StreamPosition(0))
        outcome = fitting.fit_piece(source, settings, earlier, *past)
        adopt_outcome(self, outcome, schema_of(self) if earlier else source.schema)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Any:
        """Train, and give each row's unit."""
        return self.fit(X, y, sample_weight, **fit_params).labels_

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Any:
        """Train, and give each row's x, y."""
        labels = self.fit(X, y, sample_weight, **fit_params).labels_
        return self.map_.positions(labels) if isinstance(labels, np.ndarray) else self.transform(X)

    def predict(self, X: Any) -> Any:
        """Each row's unit, `row * cols + col`, or -1 for a row that takes no part."""
        return self._fitted.predict(source_for(self, X, None, "search"))

    def transform(self, X: Any) -> Any:
        """`(n, 2)`: the x, y of each row's winner."""
        return self._fitted.transform(source_for(self, X))

    def embed(self, X: Any) -> Any:
        """`(n, 2)`: continuous positions between the units."""
        return self._fitted.embed(source_for(self, X))

    def winners(self, X: Any, k: int = 1) -> tuple[Any, Any]:
        """`(distances, units)`, each `(n, k)`, nearest first."""
        return self._fitted.winners(source_for(self, X, None, "search"), k)

    def distances(self, X: Any) -> Any:
        """`(n, rows, cols)`: each row's distance to every unit."""
        return self._fitted.distances(source_for(self, X, None, "search"))

    def quantization_error(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The mean distance from a row to its winner."""
        return self._fitted.quantization_error(source_for(self, X, sample_weight))

    def topographic_error(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose best two units are not neighbours."""
        return self._fitted.topographic_error(source_for(self, X, sample_weight))

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the quantization error, which always favours a large, unordered map."""
        return -self.quantization_error(X, sample_weight)

    def umatrix(self, full: bool = False) -> NDArray[np.float64]:
        """Each unit's mean distance to its neighbours; `full` adds a cell between each two."""
        return (umatrix.full_umatrix if full else umatrix.umatrix)(self._fitted)

    def hits(self, X: Any, by: Any = None) -> Any:
        """Count each unit's rows.

        Parameters
        ----------
        X : rows
        by : array-like, str or list of str, optional
            A group for each row, as in `aggregate`.

        Returns
        -------
        ndarray or DataFrame
            `(rows, cols)`. With `by`, a DataFrame of groups × units.
        """
        X, by = split_columns(self, X, by)
        counts = self._by_unit(X).hits(by)
        return counts.reshape(self._fitted.grid.shape) if by is None else counts

    def aggregate(
        self, X: Any, values: Any = None, stat: tallies.Statistic = "mean", by: Any = None
    ) -> Any:
        """A statistic of each unit's rows.

        Parameters
        ----------
        X : rows
        values : array-like, str or list of str, optional
            `(n, ...)` numbers to take in place of the rows, or an AnnData. Names choose columns,
            annotations or a variable of `X`, in the file's units, and need not be features. A field
            must have the times of `X`, and without `by` gives a DataArray of composites.
        stat : str or callable
            `"mean"`, `"median"`, `"sum"`, `"count"`, `"std"`, `"var"`, `"min"`, `"max"`, or a
            function of a vector. Missing cells are skipped, and where there is no value it is NaN.
        by : array-like, str or list of str, optional
            A group for each row, or the name of an annotation, such as `"sample"` or a field's
            `"time.season"`. Several names, or a DataFrame, group by each combination that occurs.
            Rows without a group are skipped.

        Returns
        -------
        ndarray or DataFrame
            `(rows, cols, ...)`, in the units of the weights. With `by`, a DataFrame with a line for
            every group and unit. Its medians are in the file's units, with a category's commonest
            value. Its other statistics are of the features, such as `sex=male` or `log(1 + age)`.
        """
        grid = dict(zip(("row", "col"), self._fitted.grid.shape, strict=True))
        return aggregated(self, self._by_unit, grid, X, values, stat, by)

    def transitions(self, X: Any, lag: int = 1) -> NDArray[np.int64]:
        """Count how often one row's winner is followed by another's.

        Parameters
        ----------
        X : rows
            In their order in time. No pair reaches across a row that takes no part, nor from one
            file into the next.
        lag : int
            How many rows later the second of a pair comes.

        Returns
        -------
        ndarray
            `(units, units)`: `[i, j]` counts the rows of unit i that are followed by one of unit j.
        """
        source = source_for(self, X)
        return transitions.transitions(self._fitted, source, lag)

    def calibrate(self, X: Any, y: Any, rule: str = "nearest", fill: bool = True) -> NDArray[Any]:
        """`(rows, cols)`: the label of each unit's `"nearest"` row, or of its rows' `"majority"`.

        A unit that wins no labelled row takes its nearest row's, or `None` without `fill`.
        """
        X, y = split_labels(self, X, y)
        return calibration.calibrate(
            self._fitted, source_for(self, to_host(X)), y, rule, bool(fill)
        )

    def impute(self, X: Any) -> Any:
        """A copy of `X` with its missing cells taken from each row's winner."""
        X = files.annotated(schema_of(self), to_host(X))
        return imputation.impute(self._fitted, source_for(self, X), X)

    def quantize(self, X: Any) -> Any:
        """Replace each row by its winner's weights.

        Parameters
        ----------
        X : rows

        Returns
        -------
        array, DataFrame, DataArray or Dataset
            Of the kind and shape of `X`, with NaN for a row that takes no part. Files give a
            `Dataset`, sparse rows and AnnData a dense array, and Dask a lazy array. A DataFrame has
            the file's units, and the commonest value of a category.
        """
        X = files.annotated(schema_of(self), to_host(X))
        return quantization.quantize(self._fitted, schema_of(self), source_for(self, X), X)

    def to_xarray(self) -> Any:
        """The weights as a DataArray. This needs the extra `xarray`.

        Returns
        -------
        DataArray
            `(row, col, *dims)` on the coordinates of the field that the map was trained on, with
            its name and units. For any other map, `(row, col, feature)`.
        """
        return to_xarray(self)

    def save(self, path: str | os.PathLike[str], labels: ArrayLike | None = None) -> None:
        """Write the map, and optionally a label for each unit. The suffix chooses the format."""
        from flashsom.storage.mapfiles.by_suffix import write_map

        write_map(path, as_stored(self, labels))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of `transform`'s two columns."""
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

    def _by_unit(self, X: Any) -> BinnedRows:
        fitted = self._fitted
        return binned(self, X, fitted.chunk_units, np.arange(fitted.grid.units), "unit")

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
