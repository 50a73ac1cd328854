"""`flashsom info`."""

import argparse
from typing import Any

import flashsom
from flashsom.cli.terminal import say
from flashsom.readers.columns import listed


def run(args: argparse.Namespace) -> None:
    if args.map is None:
        facts = flashsom.info()
    else:
        from flashsom.cli.models import load_model

        facts = _map_facts(load_model(args.map, args))
    for name, value in facts.items():
        shown = listed(value, 100) if isinstance(value, list) else value
        say(f"{name.replace('_', ' ')}: {'none' if shown in (None, '') else shown}")


def describe_grid(som: "flashsom.SOM") -> str:
    grid = som.map_.grid
    return f"{grid.shape[0]}x{grid.shape[1]} {grid.lattice} {grid.boundary}"


def _map_facts(model: Any) -> dict[str, object]:
    from flashsom.wrapper import map_of

    som = map_of(model)
    kept = som.read_options_
    learned = {"clusters": "cluster_names_", "classes": "classes_"}
    return {
        "map": describe_grid(som),
        **{key: list(getattr(model, at)) for key, at in learned.items() if hasattr(model, at)},
        "features": som.n_features_in_,
        "names": list(getattr(som, "feature_names_in_", [])),
        **{name: getattr(som, name) for name in ("metric", "scale", "neighborhood", "algorithm")},
        "epochs_trained": len(som.history_["sigma"]),
        **{name: _in_words(name, value) for name, value in kept.items() if name != "columns"},
    }


def _in_words(option: str, value: Any) -> object:
    from flashsom.readers.values import transform_name

    if option == "categorical":
        return [f"{name} ({listed(levels, 10)})" for name, levels in value.items()]
    return [transform_name({option: value}, name) for name in value] if option == "log" else value
