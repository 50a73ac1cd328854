"""`flashsom report`."""

import argparse

import flashsom
from flashsom.cli import inputs, models
from flashsom.cli.labels import row_labels
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import say
from flashsom.wrapper import map_of


def run(args: argparse.Namespace) -> None:
    check_outputs(args, (".html", ".htm"))
    model = models.load_model(args.map, args)
    som, clusters = map_of(model), model if models.has_clusters(model) else None
    data = inputs.read_for(som, args, None)
    labels = row_labels(som, data, args)
    flashsom.report(model, data, args.output, labels, clusters=clusters, title=args.map.name)
    say(f"Wrote {args.output}; open it in a browser")
