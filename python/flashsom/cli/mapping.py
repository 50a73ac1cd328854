"""`flashsom map`."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from flashsom.cli import inputs, models
from flashsom.cli.fit_summary import FitSummary
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import counted, say
from flashsom.readers import read_chunks
from flashsom.storage.mapfiles.esom import write_bm
from flashsom.wrapper import map_of
from flashsom.writers import SUFFIXES, write_annotated


def run(args: argparse.Namespace) -> None:
    check_outputs(args, (*SUFFIXES, ".bm"))
    model = models.load_model(args.map, args)
    som, summary = map_of(model), FitSummary(model)
    if args.output.suffix.lower() == ".bm":
        count = _write_matches(som, summary, args)
    else:
        count = write_annotated(
            model,
            args.data,
            args.output,
            inputs.options_for(som, args),
            prepare=partial(inputs.matched, som=som, args=args),
            observe=summary.add,
            features=getattr(args, "features", True),
        )
    say(f"Mapped {counted(count, 'row')}, and wrote {args.output}")
    summary.tell()


def _write_matches(som: Any, summary: FitSummary, args: argparse.Namespace) -> int:
    if "clusters" in args:
        raise ValueError("A .bm file cannot hold --clusters. Write a .csv.")
    if "{name}" in args.output.name:
        raise ValueError("A .bm file holds all the inputs, so its name cannot have {name} in it.")
    keys, units, count = [], [], 0
    for read in read_chunks(args.data, **inputs.options_for(som, args)):
        chunk = inputs.matched(read, som, args)
        own = inputs.keys_of(chunk)
        keys.append(np.arange(count + 1, count + len(chunk) + 1) if own is None else own)
        distances, winners = (found[:, 0] for found in som.winners(chunk))
        summary.add(chunk, distances, winners)
        units.append(winners)
        count += len(chunk)
    write_bm(args.output, som.map_.grid.shape, np.concatenate(keys), np.concatenate(units))
    return count
