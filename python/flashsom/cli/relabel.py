"""`flashsom relabel`."""

import argparse
import csv
import re
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.cli import models
from flashsom.cli.outputs import check_map_output, check_outputs
from flashsom.cli.sizes import show_sizes
from flashsom.cli.terminal import counted, say

# What keeps a spreadsheet from running a name such as +65 in the table that `describe` wrote.
_GUARD = re.compile(r"^'(?=[-+=@])")
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")


def run(args: argparse.Namespace) -> None:
    check_outputs(args)
    check_map_output(args.output, clustered=True)
    model = models.load_model(args.map, args)
    if not models.has_clusters(model):
        raise ValueError(
            f"{args.map} stores no clusters. Give the --clusters that the names are meant for."
        )
    try:
        lines = _cells(args.names, getattr(args, "encoding", "utf-8-sig"))
        named = model.relabel(_mapping(lines, numbered=not model.cluster_names_.dtype.hasobject))
    except UnicodeError as error:
        raise ValueError(
            f"{args.names} is not {getattr(args, 'encoding', 'UTF-8')} text. Save it as a UTF-8 "
            ".csv, or give its --encoding, such as cp1252."
        ) from error
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{args.names}: {error}") from error
    named.save(args.output)
    count = counted(named.n_clusters_, "cluster")
    say(f"Wrote {args.output}, with {count} from {model.n_clusters_}")
    show_sizes(named)


def _cells(path: Path, encoding: str) -> dict[int, list[str]]:
    """The lines that are not blank, by their numbers. The file's first mark separates cells."""
    text = path.read_text(encoding)
    mark = re.search(r"[,;\t]", re.sub(r'"[^"]*"', "", text))
    lines = text.splitlines(keepends=True)
    reader = csv.reader(
        lines, delimiter=mark[0] if mark else ",", skipinitialspace=True, strict=True
    )
    numbered = [(reader.line_num, [_GUARD.sub("", c.strip()) for c in cells]) for cells in reader]
    return {number: cells for number, cells in numbered if any(cells)}


def _mapping(lines: dict[int, list[str]], numbered: bool) -> "pd.Series[Any]":
    """From the columns `cluster` and `name`, or from the only two."""
    first = [cell.casefold() for cell in next(iter(lines.values()), [""])]
    titled = {"cluster", "name"} <= set(first)
    old, new = (first.index("cluster"), first.index("name")) if titled else (0, 1)
    width = len(first) if titled else 2
    has_header = titled or first[0] == "cluster" or (numbered and not re.search(r"\d", first[0]))
    for number, cells in lines.items():
        if len(cells) <= max(old, new) or any(cells[width:]):
            raise ValueError(
                f"line {number} is not a cluster and its name. Write two columns, or title them "
                "'cluster' and 'name' among others, and put a name with a comma in quotes."
            )
    rows = [cells for cells in list(lines.values())[has_header:] if cells[new]]
    if not rows:
        raise ValueError("it names no cluster. Write a line such as '0,regulars' for each.")
    names = [int(cells[new]) if _WHOLE.fullmatch(cells[new]) else cells[new] for cells in rows]
    return pd.Series(names, [cells[old] for cells in rows], dtype=object)
