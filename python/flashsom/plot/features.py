"""Name what a map's numbers are, where they are not the data's own values."""

from flashsom.readers.values import transform_name
from flashsom.som import SOM
from flashsom.spaces import ANGULAR


def has_directions(som: SOM) -> bool:
    return som.map_.space.metric in ANGULAR


def weight_transform(som: SOM, name: str = "x") -> str | None:
    """What reading, and an angular metric, did to the feature `name`."""
    read = transform_name(som.read_options_, name)
    return f"{read or name}, rows normalised" if has_directions(som) else read
