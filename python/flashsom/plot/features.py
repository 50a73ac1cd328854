"""A map's features in a picture: which to show, their names, and their transform."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from flashsom.choices import ANGULAR
from flashsom.plot.drawing.text import shorten
from flashsom.readers.values import indicator_names, transform_name
from flashsom.som import SOM
from flashsom.som_access import is_indicator

Features: TypeAlias = str | int | Iterable[str | int]


def feature_names(som: SOM) -> list[str]:
    if hasattr(som, "feature_names_in_"):
        return [str(name) for name in som.feature_names_in_]
    return [f"feature {i}" for i in range(som.weights_.shape[2])]


def choose_features(som: SOM, features: Features | None, most: int | None = None) -> list[int]:
    """The columns with these names or numbers; by default the `most` that vary most on the map.

    Of a category with two levels, the first only mirrors the second, and is shown only by name.
    """
    names = feature_names(som)
    categories = som.read_options_.get("categorical", {})
    levels = {name: indicator_names(name, own) for name, own in categories.items()}
    mirrors = [names.index(own.pop(0)) for own in levels.values() if len(own) == 2]
    if features is None:
        factors = som.map_.space.factors
        live = np.setdiff1d(np.flatnonzero(factors), mirrors)
        if most is not None and len(live) > most:
            spread = np.ptp(som.map_.flat_weights, axis=0)[live] * factors[live]
            live = np.sort(live[np.argsort(-spread, kind="stable")[:most]])
        return [int(column) for column in live]
    chosen: list[int] = []
    for feature in as_list(features):
        if feature in names:
            chosen.append(names.index(feature))
        elif isinstance(feature, str) and feature in levels:
            chosen += map(names.index, levels[feature])
        elif isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
            chosen.append(int(feature) % len(names))
        else:
            raise ValueError(
                f"The map has no feature {feature!r}. Give a number below {len(names)} or a name: "
                f"{', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
            )
    return chosen


def as_list(features: Features) -> list[str | int]:
    given = [features] if isinstance(features, str | int | np.integer) else list(features)
    if not given:
        raise ValueError("features is empty: name at least one.")
    return given


def left_out(som: SOM, shown: list[int]) -> str:
    """A note for a picture that had no room for all the features, or else nothing."""
    if len(shown) == len(choose_features(som, None)):
        return ""
    return f"the {len(shown)} of {som.weights_.shape[2]:,} features that vary most"


def has_directions(som: SOM) -> bool:
    return som.map_.space.metric in ANGULAR


def weight_transform(som: SOM, column: int | None = None) -> str | None:
    """What reading, and an angular metric, did to one feature or to all. It is called x."""
    options = som.read_options_
    kept = {"cofactor": options["cofactor"]} if "cofactor" in options else {}
    if column is not None:
        kept["log"] = {"x": options.get("log", {}).get(feature_names(som)[column])}
    read = transform_name(kept, "x")
    if column is not None and is_indicator(som)[column]:
        read = "share of rows"
    return f"{read or 'x'}, rows normalised" if has_directions(som) else read


def feature_title(som: SOM, column: int) -> str:
    return column_title(som, feature_names(som)[column])


def column_title(som: SOM, name: str) -> str:
    """A name, inside the formula of what reading does to that column."""
    return (transform_name(som.read_options_, name) or name).replace(name, shorten(name))


def weight_title(som: SOM, column: int) -> str:
    return feature_title(som, column) + ", rows normalised" * has_directions(som)
