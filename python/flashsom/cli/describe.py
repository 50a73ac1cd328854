"""`flashsom describe`."""

import argparse
from pathlib import Path

import pandas as pd

from flashsom.cli import inputs, models
from flashsom.cli.labels import row_labels
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import counted, rounded, say, show
from flashsom.readers.spelling import MOST_CLASSES
from flashsom.writers.delimited import write_table


def run(args: argparse.Namespace) -> None:
    if "output" in args:
        check_outputs(args, (".csv", ".tsv"))
    clustering = models.with_clusters(models.load_model(args.map, args), args)
    data = inputs.read_for(clustering.som_, args, [args.by] if "by" in args else [], whole=False)
    groups = row_labels(clustering.som_, data, args, "by")
    if groups is not None and groups.dtype.kind == "f" and groups.nunique() > MOST_CLASSES:
        raise ValueError(
            f"--by {args.by} is a measurement with {groups.nunique():,} values. Name a column of "
            "groups."
        )
    table = clustering.describe(data, groups)
    count = counted(clustering.n_clusters_, "cluster")
    say(f"{count}, with each column's median or commonest value")
    shown = table[table["rows"] > 0] if "by" in args else table
    show(shown.astype(object).map(rounded).assign(share=shown["share"].map("{:.1%}".format)))
    if left_out := len(data) - table["rows"].sum():
        lacking = "cluster or no group" if "by" in args else "cluster"
        say(f"  {left_out:,} of {len(data):,} rows have no {lacking}")
    if "output" in args:
        _write(table, args.output)
        say(f"Wrote {args.output}")


def _write(table: pd.DataFrame, path: Path) -> None:
    # A column may be both the groups and a feature.
    table = table.rename(columns={name: f"{name} (feature)" for name in table.index.names})
    # Undoing a logarithm leaves 120 as 119.99999999999997.
    fractions = {name for name in table.columns if table[name].dtype.kind == "f"}
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    write_table(path, [table.reset_index()], separator, rounded=fractions)
