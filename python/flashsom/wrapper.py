"""What the estimators that are built around a map have in common, and their way to a file."""

import copy
import os
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from flashsom.analysis.labels import plain_labels
from flashsom.help_text import documented
from flashsom.notebook import ShownInNotebooks
from flashsom.som import SOM, as_stored
from flashsom.som_access import adopt
from flashsom.storage.archive import Arrays
from flashsom.storage.mapfiles.stored import StoredEstimator


@documented
class MapWrapper(ShownInNotebooks, BaseEstimator):  # type: ignore[misc]
    """Trains a copy of its `som` parameter as `som_`, and takes the same input as it."""

    # What a map file calls it, and the attributes, less their underscore, that the file keeps.
    _KIND: ClassVar[str]
    _LEARNED: ClassVar[tuple[str, ...]]

    som: SOM | None
    random_state: Any
    som_: SOM

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            This estimator's own, or its map's, such as `som__shape`. Those of the map turn
            `som=None` into `SOM()`.

        Returns
        -------
        estimator
            This estimator.
        """
        if params.get("som", self.som) is None and any(name.startswith("som__") for name in params):
            params["som"] = SOM()
        super().set_params(**params)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator with its map, without pickle, for `flashsom.load`.

        A scikit-learn clusterer given as `method` is kept only as text. Its clusters are kept, but
        fitting the loaded clustering again needs a new `method`. Classes that are objects, such as
        the intervals of `pd.cut`, come back as their text.

        Parameters
        ----------
        path : str or path-like
            Written exactly as given. `.cod` and `.wts` hold only maps, and are refused.
        """
        from flashsom.storage.mapfiles.by_suffix import write_map

        stored, params = as_stored(map_of(self)), self.get_params(deep=False)
        som: Any = getattr(self.som, "som_", self.som)
        if not isinstance(params.get("method", ""), str):
            params["method"] = repr(params["method"])
        learned = {name: plain_labels(getattr(self, f"{name}_")) for name in self._LEARNED}
        own = StoredEstimator(self._KIND, params, som and som.get_params(), learned)
        write_map(path, replace(stored, estimator=own))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _untrained(self) -> SOM:
        if self.som is not None and not isinstance(self.som, SOM):
            raise TypeError(f"som must be a flashsom.SOM or None, but got {self.som!r}.")
        som: SOM = SOM() if self.som is None else clone(self.som)
        if self.random_state is not None:
            som.random_state = self.random_state
        return som

    def _restore(self, som: SOM, learned: Arrays) -> Self:
        """Take the attributes that a file keeps, and derive the others."""
        return self._adopt(som, **{f"{name}_": values for name, values in learned.items()})

    def _adopt(self, som: SOM, **learned: Any) -> Self:
        """Replace all the fitted state in one step, which Ctrl-C cannot split."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state.update(learned, som_=som, n_features_in_=som.n_features_in_)
        if hasattr(som, "feature_names_in_"):
            state["feature_names_in_"] = som.feature_names_in_
        self.__dict__ = state
        return self


def map_of(model: Any) -> SOM:
    """A fitted map itself, or the one inside a fitted clustering, classifier or regressor."""
    if not isinstance(model, SOM | MapWrapper):
        raise TypeError(f"Expected a fitted map, but got {type(model).__name__}.")
    check_is_fitted(model)
    return model if isinstance(model, SOM) else model.som_


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved map, clustering, classifier or regressor.

    The file holds no pickle, so opening it runs no code. The files of every earlier release open.

    Parameters
    ----------
    path : str or path-like
        A file that `save` or `flashsom train` wrote. The suffix `.cod` means SOM_PAK's format, and
        `.wts` that of ESOM Tools and somoclu.

    Returns
    -------
    SOM, SOMClustering, SOMClassifier or SOMRegressor
        The kind that was saved, fitted. It predicts exactly as before, and a map can go on training
        with `warm_start` or `partial_fit`.

    Raises
    ------
    ValueError
        If the file is damaged, has a newer format, or is past the limits on size.

    Notes
    -----
    The loaded estimator has the weights, parameters, feature names, reading options, `history_`,
    unit labels, clusters and classes of the saved one. It has no `labels_`, since they grow with
    the data. `device`, `n_jobs` and `verbose` are the defaults, so that a map opens on any machine.
    A generator that was given as `random_state` is replaced by the seed that was drawn from it.

    Other programs' formats hold the weights, which load back exactly as float64, and the feature
    names. They do not keep the training schedule, the choice of unnamed columns, or `missing`.

    SOM_PAK (`.cod`)
        It holds planar maps on either lattice, the gaussian and bubble neighbourhoods, and unit
        labels as text.
    ESOM Tools and somoclu (`.wts`)
        It holds rectangular maps that are planar or a torus, and the gaussian, bubble and triangle
        neighbourhoods. somoclu does not record the boundary, so its maps load as planar.

    Saving anything else in them is an error. That includes a `scale`, a metric other than the
    Euclidean, coordinates, clusters, and reading options that change values, such as `cofactor`.

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_iris
    >>> flashsom.SOM((6, 8)).fit(load_iris().data).save("iris.som")
    >>> flashsom.load("iris.som").weights_.shape
    (6, 8, 4)
    """
    from flashsom.storage.mapfiles.by_suffix import read_map

    stored = read_map(path)
    som = SOM(**stored.params)
    adopt(
        som,
        stored.map,
        stored.schema,
        history_=stored.history,
        unit_labels_=stored.labels,
        _position=stored.position,
    )
    if (own := stored.estimator) is None:
        return som
    from flashsom.clustering import SOMClustering
    from flashsom.supervised import SOMClassifier, SOMRegressor

    kinds = {kind._KIND: kind for kind in (SOMClustering, SOMClassifier, SOMRegressor)}
    given = None if own.som_params is None else SOM(**own.som_params)
    model = kinds[own.kind](copy.copy(som) if own.params.get("prefit") else given, **own.params)
    return model._restore(som, own.learned)
