"""`flashsom plot`."""

import argparse
import inspect
from typing import Any

import flashsom
from flashsom.cli import inputs, models
from flashsom.cli.labels import row_labels
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import say
from flashsom.readers.columns import Columns
from flashsom.readers.options import NameOrNumber
from flashsom.storage.atomic import replace_whole
from flashsom.storage.mapfiles.esom import write_umx
from flashsom.wrapper import map_of

_PICTURES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_AS_GIVEN = ("tile", "dendrogram", "projection", "lag", "select")
# Each plot's parameter, and how a user gives it.
_SOURCES = {
    "X": "DATA",
    "y": "--label",
    "by": "--label",
    "borders": "--clusters",
    "features": "--features",
    **{name: f"--{name}" for name in _AS_GIVEN},
}


def run(args: argparse.Namespace) -> None:
    check_outputs(args, (*_PICTURES, ".umx"))
    model = models.load_model(args.map, args)
    if args.output.suffix.lower() == ".umx":
        if args.kind != "umatrix" or "clusters" in args:
            raise ValueError("A .umx file holds the U-matrix alone.")
        write_umx(args.output, map_of(model).umatrix())
    else:
        _draw(model, args)
    say(f"Wrote {args.output}")


def _draw(model: Any, args: argparse.Namespace) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    draw = getattr(flashsom.plot, args.kind)
    figure = draw(model, **_arguments(model, args, inspect.signature(draw))).figure
    with replace_whole(args.output) as temporary:
        figure.savefig(temporary, dpi=args.dpi, bbox_inches="tight")
    pyplot.close(figure)


def _arguments(model: Any, args: argparse.Namespace, plot: inspect.Signature) -> dict[str, Any]:
    som, takes = map_of(model), plot.parameters
    given = {name: getattr(args, name) for name in _AS_GIVEN if name in args}
    if "label" in args and not args.data:
        raise ValueError("--label needs DATA after the map.")
    if args.data and ("X" in takes or "label" in args):
        given["X"] = inputs.read_for(som, args, [args.label] if "label" in args else [])
        if "label" in args:
            given["by" if "by" in takes else "y"] = row_labels(som, given["X"], args)
    inputs.name_features(som)
    # Stored clusters are drawn where they can be, and asking for them elsewhere is a mistake.
    asked = "clusters" in args and "clusters" not in takes
    if models.has_clusters(model) and (asked or "borders" in takes):
        given["borders"] = model
    if "features" in args:
        given["features"] = [j for word in args.features for j in _features(som, word)]
    if "select" in given:
        given["select"] = dict(given["select"])
    for name, source in reversed(_SOURCES.items()):
        if name in given and name not in takes:
            raise ValueError(f"--kind {args.kind} does not take {source}.")
    needs = [
        name for name in _SOURCES if name in takes and takes[name].default is takes[name].empty
    ]
    if args.kind == "labels" and (args.data or som.unit_labels_ is None):
        needs = ["X", "y"]
    if lacking := [_SOURCES[name] for name in needs if name not in given]:
        raise ValueError(f"--kind {args.kind} needs {' and '.join(lacking)}.")
    return given


def _features(som: "flashsom.SOM", word: NameOrNumber) -> list[int | str]:
    """Plots know a category by its name, and take all its levels."""
    categories = som.read_options_.get("categorical", ())
    if word in categories:
        return [word]
    if not set(parts := word.split(",")).isdisjoint(categories):
        return [j for part in parts for j in _features(som, NameOrNumber(part))]
    try:
        return [*Columns(som.n_features_in_, inputs.feature_names(som)).find([word])]
    except ValueError as error:
        raise ValueError(f"--features, on this map: {error}") from error
