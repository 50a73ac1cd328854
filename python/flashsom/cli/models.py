"""Open a saved map, with the clusters that the flags ask for."""

import argparse
from pathlib import Path
from typing import Any

import flashsom
from flashsom.wrapper import map_of


def load_model(path: Path, args: argparse.Namespace) -> Any:
    """What the file holds, or its map in `--clusters`, on this run's hardware."""
    model = _load(path, args)
    return clusterer(map_of(model), args).fit(None) if "clusters" in args else model


def load_map(path: Path, args: argparse.Namespace) -> "flashsom.SOM":
    return map_of(_load(path, args))


def _load(path: Path, args: argparse.Namespace) -> Any:
    model = flashsom.load(path)
    hardware = {"device": getattr(args, "device", "cpu"), "n_jobs": getattr(args, "n_jobs", None)}
    map_of(model).set_params(**hardware)
    return model


def has_clusters(model: Any) -> bool:
    return hasattr(model, "cluster_names_")


def clusterer(som: "flashsom.SOM", args: argparse.Namespace) -> "flashsom.SOMClustering":
    """Fitted without rows, it gives a cluster the same number for every file and command."""
    count, method = getattr(args, "clusters", None), getattr(args, "method", "graph")
    return flashsom.SOMClustering(som, count, method, prefit=True)


def with_clusters(model: Any, args: argparse.Namespace) -> Any:
    """For what needs clusters, a map that stores none chooses their count."""
    return model if has_clusters(model) else clusterer(map_of(model), args).fit(None)
