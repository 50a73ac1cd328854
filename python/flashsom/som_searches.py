"""The methods of `SOM` that find the units nearest to some rows."""

# A mixin's `self` is the whole `SOM`.
# mypy: disable-error-code="misc"

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from flashsom.analysis import imputation, quantization
from flashsom.help_text import documented
from flashsom.som_access import schema_of, source_for
from flashsom.sources import files
from flashsom.sources.gpu_arrays import to_host

if TYPE_CHECKING:
    from flashsom.som import SOM


@documented
class SearchesMixin:
    def predict(self: SOM, X: Any) -> Any:
        """Find each row's best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples,)
            The unit's index, `row * cols + col`, and the lowest on a tie. A row without a unit has
            -1, which NumPy reads as the last index, so test for it before you index with units.
        """
        return self._fitted.predict(source_for(self, X, None, "search"))

    def embed(self: SOM, X: Any) -> Any:
        """Give each row a continuous position between the units, for scatter plots.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples, 2)
            x and y in the coordinates of `positions_`, or NaN for a row without a unit.

        Notes
        -----
        This follows the idea of EmbedSOM, with a simpler formula. A row lies at the mean position
        of its 8 nearest units, weighted by (1 − d²/r²)² / d, where d is its distance to the unit
        and r its distance to the ninth. A map that is one unit wide uses the 2 nearest. So a row
        that equals a unit lies on it, and positions move without jumps where the map is in order.

        Units more than 3 spacings from the winner lie across a fold and are left out, so a row
        between two distant regions stays with its winner. Where an edge wraps, units are averaged
        the shorter way round. Elsewhere no row lies outside the outermost units.
        """
        return self._fitted.embed(source_for(self, X))

    def winners(self: SOM, X: Any, k: int = 1) -> tuple[Any, Any]:
        """Find the units nearest to each row, and their distances.

        Parameters
        ----------
        $X
        k : int, default=1
            How many units to find, at most all of them.

        Returns
        -------
        distances : ndarray of shape (n_samples, k)
            In the map's metric and scale, nearest first. They are NaN for a row without a unit.
        units : ndarray of shape (n_samples, k)
            Those units' indices, as in `SOM.predict`.
        """
        return self._fitted.winners(source_for(self, X, None, "search"), k)

    def distances(self: SOM, X: Any) -> Any:
        """Measure the distance from each row to every unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples, rows, cols)
            In the map's metric and scale. They are NaN for a row without a unit.
        """
        return self._fitted.distances(source_for(self, X, None, "search"))

    def quantization_error(self: SOM, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """Measure the mean distance from a row to its best-matching unit.

        Parameters
        ----------
        $X
        $sample_weight

        Returns
        -------
        float
            In the map's metric and scale. The lower it is, the closer the map is to the rows.
        """
        return self._fitted.quantization_error(source_for(self, X, sample_weight))

    def topographic_error(self: SOM, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """Measure the share of rows whose two nearest units are not neighbours on the grid.

        Parameters
        ----------
        $X
        $sample_weight

        Returns
        -------
        float
            From 0 to 1. The lower it is, the better the map's order. A map of one unit has 0.
        """
        return self._fitted.topographic_error(source_for(self, X, sample_weight))

    def score(self: SOM, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Give minus the quantization error, so that greater is better.

        This favours a large map without order. To tune parameters, use `metrics.scorer` with a
        measure that sees order too.

        Parameters
        ----------
        $X
        $ignored
        $sample_weight

        Returns
        -------
        float
            At most 0.
        """
        return -self.quantization_error(X, sample_weight)

    def impute(self: SOM, X: Any) -> Any:
        """Fill each row's missing cells with the weights of its best-matching unit.

        Under `"cosine"` and `"correlation"` the weights give only a pattern, so they are first
        fitted to the row's other cells by least squares.

        Parameters
        ----------
        $X

        Returns
        -------
        array, DataFrame, AnnData, DataArray or Dataset
            A filled copy of `X`, of the same kind. Files give a `Dataset`. A row without a unit is
            left as it is.
        """
        X = files.annotated(schema_of(self), to_host(X))
        return imputation.impute(self._fitted, source_for(self, X), X)

    def quantize(self: SOM, X: Any) -> Any:
        """Replace each row by the weights of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        array, DataFrame, DataArray or Dataset
            Of the kind and shape of `X`, with NaN for a row without a unit. Files give a `Dataset`,
            sparse rows and AnnData a dense array, and Dask a lazy array. A DataFrame has the file's
            units, and the commonest value of a category.
        """
        X = files.annotated(schema_of(self), to_host(X))
        return quantization.quantize(self._fitted, schema_of(self), source_for(self, X), X)
