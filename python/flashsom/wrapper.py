"""What the estimators that are built around a map have in common."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from flashsom.som import SOM


class MapWrapper(BaseEstimator):  # type: ignore[misc]
    """Trains a copy of its `som` parameter as `som_`, and takes the same input as it."""

    som: SOM | None
    random_state: Any
    som_: SOM

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the map, such as `som__shape`, turn `som=None` into `SOM()`."""
        if params.get("som", self.som) is None and any(name.startswith("som__") for name in params):
            params["som"] = SOM()
        super().set_params(**params)
        return self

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
