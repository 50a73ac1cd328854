"""flashsom's own map file. `docs/map-file.md` gives the layout."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.analysis.unit_graph import components
from flashsom.fitted_map import ClusterTree, FittedMap
from flashsom.storage.archive import (
    Arrays,
    FilePath,
    read_archive,
    require_arrays,
    require_fields,
    write_archive,
)
from flashsom.storage.mapfiles.features import decode_features, encode_features, stored_scale
from flashsom.storage.mapfiles.stored import StoredMap, checked_labels
from flashsom.storage.parameter_json import decode, encode
from flashsom.training.online import StreamPosition
from flashsom.training.run import HISTORY
from flashsom.training.settings import Settings
from flashsom.training.start import checked_map

# The device, the threads and the progress bar belong to a machine, not to a map.
_KEPT = {field.name for field in fields(Settings)} | {"warm_start"}


def write_native(path: FilePath, stored: StoredMap) -> None:
    grid, space, schema = stored.map.grid, stored.map.space, stored.schema
    arrays: Arrays = {
        "weights": stored.map.weights,
        "factors": space.factors,
        "origin": space.origin,
    }
    arrays |= {f"history_{name}": values for name, values in stored.history.items()}
    if stored.map.hits is not None:
        arrays["hits"] = stored.map.hits
    if tree := stored.map.cluster_tree:
        arrays["cluster_links"] = tree.links
    params = {name: value for name, value in stored.params.items() if name in _KEPT}
    params["scale"] = stored_scale(params["scale"], schema)
    if not isinstance(params["random_state"], int | np.integer | None):
        params["random_state"] = stored.position.seed
    record = {
        "lattice": grid.lattice,
        "boundary": grid.boundary,
        "metric": space.metric,
        **encode_features(schema, arrays),
        "stream": asdict(stored.position),
        "labels": _encode_labels(stored.labels, arrays),
        "n_clusters": tree and tree.n_clusters,
        "parameters": {name: encode(value, arrays) for name, value in params.items()},
    }
    write_archive(path, "map", record, arrays)


def read_native(path: FilePath) -> StoredMap:
    with read_archive(path, "map") as (record, arrays):
        _check_contents(record, arrays)
        if record["version"] == 1:
            record["parameters"]["subsample"] = "auto"
            arrays["history_rows"] = np.full(len(arrays["history_sigma"]), np.nan)
        space = _core.Space(record["metric"], arrays["factors"], arrays["origin"])
        weights = checked_map(arrays.pop("weights"), "weights", space.factors > 0)
        rows, cols, _ = weights.shape
        grid = _core.Grid(rows, cols, record["lattice"], record["boundary"])
        return StoredMap(
            {name: decode(record["parameters"][name], arrays) for name in _KEPT},
            FittedMap(grid, space, weights, *_read_clustering(record, arrays, grid.units)),
            decode_features(record, arrays, weights),
            checked_labels(arrays.get("labels", record["labels"]), grid.shape),
            {name: arrays[f"history_{name}"] for name in HISTORY},
            StreamPosition(**record["stream"]),
        )


def _check_contents(record: dict[str, Any], arrays: Arrays) -> None:
    """That all which the file's version holds is there, and of its type."""
    require_fields(record, lattice=str, boundary=str, metric=str)
    require_fields(record, stream=dict, parameters=dict, labels=list | None)
    # A field that an earlier version lacks takes its default.
    stream, types = vars(StreamPosition()) | record["stream"], StreamPosition.__annotations__
    require_fields(stream, **types)
    if stream.keys() != types.keys():
        raise ValueError("its stream has unknown fields")
    later = {"subsample", "rows"} if record["version"] == 1 else set()
    require_fields(record["parameters"], **dict.fromkeys(_KEPT - later, object))
    history = {f"history_{name}": 1 for name in HISTORY if name not in later}
    require_arrays(arrays, weights=3, factors=1, origin=1, **history)


def _read_clustering(
    record: dict[str, Any], arrays: Arrays, units: int
) -> tuple[NDArray[np.float64] | None, ClusterTree | None]:
    if "hits" not in arrays:
        return None, None
    require_arrays(arrays, hits=1)
    hits = arrays["hits"].astype(np.float64).reshape(units)
    if not (hits.any() and (hits >= 0).all() and np.isfinite(hits).all()):
        raise ValueError("its hits are not counts of rows")
    if "cluster_links" not in arrays:
        return hits, None
    require_arrays(arrays, cluster_links=2)
    require_fields(record, n_clusters=int)
    nodes, count = int(np.count_nonzero(hits)), int(record["n_clusters"])
    links = arrays["cluster_links"].astype(np.intp).reshape(2, nodes - 1)
    if components(links, nodes).any() or not 1 <= count <= nodes:
        raise ValueError("its tree of clusters does not fit its units")
    return hits, ClusterTree(links, count)


def _encode_labels(labels: Any, arrays: Arrays) -> list[Any] | None:
    """Labels of one NumPy type are an array, and others a list in the record."""
    if labels is None:
        return None
    if not labels.dtype.hasobject:
        arrays["labels"] = labels
        return None
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in labels.flat]
    for cell in cells:
        if not isinstance(cell, str | int | float | None):
            raise ValueError(f"A label must be text, a number or None, but got {cell!r}.")
    return cells
