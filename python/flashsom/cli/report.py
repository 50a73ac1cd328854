"""`flashsom report`."""

import argparse

import flashsom
from flashsom.cli import inputs
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import say


def run(args: argparse.Namespace) -> None:
    check_outputs(args, (".html", ".htm"))
    som = inputs.load_map(args.map, args)
    data = inputs.read_for(som, args, annotated=True)
    labels, clusters = inputs.row_labels(data, args), inputs.unit_clusters(som, args)
    flashsom.report(som, data, args.output, labels, clusters=clusters, title=args.map.name)
    say(f"Wrote {args.output}; open it in a browser")
