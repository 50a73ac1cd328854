"""The space in which rows are compared: a metric, and the scale of each feature."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.choices import ANGULAR, CENTERED
from flashsom.readers.features.alignment import cell_order, coordinates_of
from flashsom.readers.objects import is_field
from flashsom.readers.user_columns import user_columns
from flashsom.sources import Chunk, FeatureSchema, Source
from flashsom.sources.chunk import plain_space
from flashsom.sources.matrices import unmasked

# Distances are sums of squares in float64.
WIDEST_EXTENT = 1e150


class Statistics(Protocol):
    """What a scale is taken from, with a value for each column."""

    @property
    def weight(self) -> NDArray[np.float64]: ...
    @property
    def variance(self) -> NDArray[np.float64]: ...
    @property
    def minimum(self) -> NDArray[np.float64]: ...
    @property
    def maximum(self) -> NDArray[np.float64]: ...


def column_statistics(source: Source, space: _core.Space | None = None) -> _core.Summary:
    """One pass, which also refuses infinity. No space means the plain rows."""
    return source.reduce(partial(_summarize, space or plain_space(source.schema.features)))


def summarize(source: Source, space: _core.Space | None = None) -> _core.Summary:
    """`column_statistics` of data in which some row must take part."""
    summary = column_statistics(source, space)
    if summary.total_weight == 0:
        cause = (
            f"Under metric={space.metric!r} a row needs a direction, and every row is "
            + ("constant." if space.metric in CENTERED else "zero.")
            if space and space.metric in ANGULAR
            else "Every cell is NaN, or in a row of zero weight."
        )
        raise ValueError(f"No row of X takes part: nothing is observed. {cause}")
    return summary


class _WithCategories(NamedTuple):
    """A scale in which the indicators of a category share one divisor."""

    scale: Any
    groups: list[slice]


def by_feature(scale: Any, schema: FeatureSchema) -> Any:
    """`scale` as `scale_factors` takes it. The divisors of an image or field may broadcast."""
    if "categorical" in schema.options:
        return _by_column(scale, schema)
    if scale is None or isinstance(scale, str):
        return scale
    if schema.coordinates and is_field(scale):
        scale = scale.to_dataarray() if hasattr(scale, "data_vars") else scale
        order = cell_order(schema.coordinates, coordinates_of(scale), "scale")
        return unmasked(scale).ravel()[order]
    _check_order(scale, schema.names)
    divisors, image = unmasked(scale), schema.image_shape
    if image and divisors.ndim == len(image):
        with suppress(ValueError):
            return np.broadcast_to(divisors, image).ravel()
    return divisors


def _check_order(scale: Any, names: Any) -> None:
    own = [*map(str, getattr(scale, "keys", list)())]
    if names is not None and set(own) == set(names) and own != [*names]:
        raise ValueError("scale names the columns of X in another order. Use scale[X.columns].")


def _by_column(scale: Any, schema: FeatureSchema) -> Any:
    """Divisors for each feature are taken as they are; that of a column divides its category."""
    columns = user_columns(schema)
    if not (scale is None or isinstance(scale, str)):
        if np.shape(scale) != (len(columns),):
            _check_order(scale, schema.names)
            return unmasked(scale)
        _check_order(scale, [column.name for column in columns])
        scale = np.repeat(unmasked(scale), [len(column.levels or [0]) for column in columns])
    return _WithCategories(scale, [column.features for column in columns if column.levels])


def _category_factors(given: _WithCategories, summary: Statistics) -> NDArray[np.float64]:
    """Together, a category's indicators have a variance of 1, or under "range" a diameter of 1.

    Scaled one by one, each level would weigh as much as a column, and rare ones would lie far out.
    """
    factors, named = scale_factors(given.scale, summary), isinstance(given.scale, str)
    for group in given.groups:
        spread = 2.0 if named and given.scale == "range" else summary.variance[group].sum()
        shared = 1 / np.sqrt(spread) if spread > 0 else 1
        factors[group] = shared * (factors[group] > 0 if named else factors[group])
    return factors


def scale_factors(scale: Any, summary: Statistics) -> NDArray[np.float64]:
    """1 / scale for each feature, and 0 where nothing is observed. A constant column has 1."""
    if isinstance(scale, _WithCategories):
        return _category_factors(scale, summary)
    observed = summary.weight > 0
    if not isinstance(scale, str):
        return given_factors(scale, observed)
    with np.errstate(over="ignore", divide="ignore"):
        extent = summary.maximum - summary.minimum
        spread = np.sqrt(summary.variance) if scale == "std" else extent
        factors = np.where(observed, 1 / np.where(extent > 0, spread, 1), 0)
    wrong = observed & ~((factors > 0) & np.isfinite(factors))
    if wrong.any():
        raise ValueError(
            f"The {scale} of column {wrong.argmax()} is past what float64 holds. Change its unit."
        )
    return factors


def given_factors(scale: Any, observed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The factors for `scale=None`, or for one divisor per feature."""
    if scale is None:
        return observed.astype(np.float64)
    divisors = np.asarray(scale, dtype=np.float64)
    if divisors.shape != observed.shape:
        raise ValueError(
            f"scale needs one divisor for each of the {len(observed)} features, but has shape "
            f"{divisors.shape}."
        )
    wrong = observed & ~((divisors >= np.finfo(np.float64).tiny) & np.isfinite(divisors))
    if wrong.any():
        column = wrong.argmax()
        raise ValueError(
            f"scale must be finite and above zero, but has {divisors[column]} for column {column}."
        )
    return np.divide(1, divisors, out=np.zeros(len(divisors)), where=observed)


def training_space(metric: str, factors: NDArray[np.float64], plain: _core.Summary) -> _core.Space:
    lowest = 0 if metric in ANGULAR else plain.minimum
    with np.errstate(over="ignore", invalid="ignore"):
        extents = np.fmax(abs(plain.maximum - lowest), abs(plain.minimum - lowest)) * factors
    widest = np.fmax.reduce(extents, initial=0)
    if widest and not 1 / WIDEST_EXTENT <= widest <= WIDEST_EXTENT:
        raise ValueError(
            f"The widest column of X spans {widest:.3g}, and distances need a span between "
            f"{1 / WIDEST_EXTENT:g} and {WIDEST_EXTENT:g}. Use scale='range', or change its unit."
        )
    if metric in ANGULAR:
        return _core.Space(metric, factors)
    origin = np.minimum(np.fmax(0, plain.minimum), plain.maximum)
    return _core.Space(metric, factors, np.where(plain.weight > 0, origin, 0))


def takes_part(space: _core.Space, device: _core.Device, chunk: Chunk) -> NDArray[np.bool_]:
    """A job: whether each row has a winner, which is the same on any map."""
    anywhere = device.upload(_core.Grid(1, 1), space, space.origin[None, None])
    return device.predict(chunk.rows(device, space), anywhere) >= 0


def _summarize(space: _core.Space, device: _core.Device, chunk: Chunk) -> _core.Summary:
    return device.summarize(chunk.rows(device, space))
