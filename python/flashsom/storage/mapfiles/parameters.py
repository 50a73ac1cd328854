"""An estimator's parameters in a map file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flashsom.storage.archive import Arrays, require_fields
from flashsom.storage.mapfiles.features import stored_scale
from flashsom.storage.mapfiles.stored import StoredMap
from flashsom.storage.parameter_json import decode, encode


def encode_parameters(
    params: dict[str, Any], names: Sequence[str], stored: StoredMap, arrays: Arrays
) -> dict[str, Any]:
    """These of `params`. The seed that training drew takes the place of a generator."""
    kept = {name: params[name] for name in names}
    if "scale" in kept:
        kept["scale"] = stored_scale(kept["scale"], stored.schema)
    if not isinstance(kept["random_state"], int | np.integer | None):
        kept["random_state"] = stored.position.seed
    return {name: encode(value, arrays) for name, value in kept.items()}


def decode_parameters(forms: Any, names: Sequence[str], arrays: Arrays) -> dict[str, Any]:
    require_fields(forms, **dict.fromkeys(names, object))
    return {name: decode(forms[name], arrays) for name in names}
