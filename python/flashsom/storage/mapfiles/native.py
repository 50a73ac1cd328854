"""flashsom's own map file. `docs/map-file.md` gives the layout."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.analysis.unit_graph import components
from flashsom.fitted_map import ClusterTree, FittedMap, TrainingErrors
from flashsom.storage.archive import (
    Arrays,
    FilePath,
    read_archive,
    require_arrays,
    require_fields,
    write_archive,
)
from flashsom.storage.mapfiles.estimators import read_estimator, write_estimator
from flashsom.storage.mapfiles.features import decode_features, encode_features
from flashsom.storage.mapfiles.parameters import decode_parameters, encode_parameters
from flashsom.storage.mapfiles.stored import (
    KEPT_PARAMETERS,
    StoredMap,
    checked_labels,
    encode_labels,
)
from flashsom.training.online import StreamPosition
from flashsom.training.run import HISTORY
from flashsom.training.start import checked_map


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
    if errors := stored.map.errors:
        arrays["distance_percentiles"] = errors.percentiles
    record = {
        "lattice": grid.lattice,
        "boundary": grid.boundary,
        "metric": space.metric,
        **encode_features(schema, arrays),
        "stream": asdict(stored.position),
        "labels": encode_labels("labels", stored.labels, arrays),
        "n_clusters": tree and tree.n_clusters,
        "errors": errors
        and {"quantization": errors.quantization, "topographic": errors.topographic},
        "parameters": encode_parameters(stored.params, KEPT_PARAMETERS, stored, arrays),
        "estimator": write_estimator(stored, arrays),
    }
    write_archive(path, "map", record, arrays)


def read_native(path: FilePath) -> StoredMap:
    with read_archive(path, "map") as (record, arrays):
        _check_contents(record, arrays)
        if record["version"] == 1:
            record["parameters"]["subsample"] = "auto"
            arrays["history_rows"] = np.full(len(arrays["history_sigma"]), np.nan)
        if record["version"] < 3:
            record |= {"errors": None, "estimator": None}
        require_fields(record, errors=dict | None, estimator=dict | None)
        space = _core.Space(record["metric"], arrays["factors"], arrays["origin"])
        weights = checked_map(arrays.pop("weights"), "weights", space.factors > 0)
        rows, cols, _ = weights.shape
        grid = _core.Grid(rows, cols, record["lattice"], record["boundary"])
        hits, tree = _read_clustering(record, arrays, grid.units)
        estimator = record["estimator"]
        return StoredMap(
            decode_parameters(record["parameters"], KEPT_PARAMETERS, arrays),
            FittedMap(grid, space, weights, hits, tree, _read_errors(record["errors"], arrays)),
            decode_features(record, arrays, weights),
            checked_labels(arrays.get("labels", record["labels"]), grid.shape),
            {name: arrays[f"history_{name}"] for name in HISTORY},
            StreamPosition(**record["stream"]),
            None if estimator is None else read_estimator(estimator, arrays, grid.shape),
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
    later = {"rows"} if record["version"] == 1 else set()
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


def _read_errors(errors: Any, arrays: Arrays) -> TrainingErrors | None:
    if errors is None:
        return None
    require_fields(errors, quantization=float, topographic=float)
    require_arrays(arrays, distance_percentiles=1)
    percentiles = arrays["distance_percentiles"].astype(np.float64).reshape(101)
    possible = errors["quantization"] >= 0 and 0 <= errors["topographic"] <= 1
    if not (possible and percentiles[0] >= 0 and (percentiles[1:] >= percentiles[:-1]).all()):
        raise ValueError("its errors are not those of any rows")
    return TrainingErrors(errors["quantization"], errors["topographic"], percentiles)
