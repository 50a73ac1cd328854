"""The command line's grammar and help."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from flashsom.choices import CLUSTER_METHODS
from flashsom.cli.descriptions import DESCRIPTIONS
from flashsom.cli.map_flags import add_map_flags
from flashsom.cli.read_flags import add_read_flags
from flashsom.readers.options import NameOrNumber

_EXAMPLES = """\
examples:
  flashsom train may.csv -o may.som --categorical plan --log spend --clusters 4
  flashsom describe may.som may.csv
  flashsom relabel may.som names.csv -o named.som
  flashsom map named.som june.csv -o scored.csv
  flashsom plot named.som may.csv --kind profiles -o profiles.png
  flashsom report named.som may.csv -o may.html

'flashsom COMMAND --help' lists a command's options."""


class _Parser(argparse.ArgumentParser):
    # A command's options are added only when it is chosen, since their lists need imports.
    add_options: Callable[[argparse.ArgumentParser], None] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.add_options:
            self.add_options(self)
            self.add_options = None
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see '{self.prog} --help')")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="flashsom",
        description="Train self-organizing maps on files, name their clusters, and place new rows.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for name, (module, add_options, usage, summary) in _COMMANDS.items():
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.\n\n{DESCRIPTIONS[name]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            usage=f"flashsom {name} {usage}",
            # What is not given stays out of the namespace, so that the library's default holds.
            argument_default=argparse.SUPPRESS,
        )
        sub.set_defaults(module=module)
        sub.add_options = add_options
    return top


def _train(sub: argparse.ArgumentParser) -> None:
    from flashsom.readers.by_suffix import BY_SUFFIX

    formats = f"{', '.join(BY_SUFFIX)}; a folder of images"
    sub.add_argument("data", metavar="DATA", nargs="+", type=Path, help=formats)
    _output(
        sub, "MAP", "the map to write: .som, or .cod (SOM_PAK) or .wts (ESOM) with --scale none"
    )
    sub.add_argument(
        "--checkpoint",
        metavar="FILE",
        type=Path,
        help="keep progress here; the same command run again resumes",
    )
    _clusters(sub, "group the units into N clusters, or 'auto', and store them in MAP")
    add_map_flags(sub)
    add_read_flags(sub)
    _hardware(sub)


def _describe(sub: argparse.ArgumentParser) -> None:
    _map_and_data(sub, "+")
    _output(sub, "OUT", "also write the table to 7 digits, as .csv or .tsv", required=False)
    sub.add_argument(
        "--by",
        metavar="COLUMN",
        help="a line for each group and cluster: a column of DATA, 'file' to compare files, a file "
        "of labels, or a part of a field's dates such as time.season",
    )
    _using_a_map(sub, labels=False)


def _relabel(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("map", metavar="MAP", type=Path, help="from 'flashsom train --clusters'")
    sub.add_argument(
        "names",
        metavar="NAMES",
        type=Path,
        help="a .csv with the columns 'cluster' and 'name'; clusters with the same name merge",
    )
    _output(sub, "MAP2", "the map with the new names")
    _clusters(sub)
    sub.add_argument("--encoding", help="of NAMES, such as cp1252 (default: UTF-8)")


def _map(sub: argparse.ArgumentParser) -> None:
    _map_and_data(sub, "+")
    _output(
        sub,
        "OUT",
        "the input's columns, then unit, distance, cluster and more: .csv, .tsv, .parquet, .fcs "
        "or .h5ad; or ESOM's .bm. With {name} in it, a file for each input",
    )
    sub.add_argument(
        "--features",
        action=argparse.BooleanOptionalAction,
        help="write the columns that the map uses (the default), or not",
    )
    _using_a_map(sub, labels=False)


def _plot(sub: argparse.ArgumentParser) -> None:
    from flashsom.plot import KINDS

    # A heatmap shows an array, which a command cannot give.
    kinds = [kind for kind in KINDS if kind != "heatmap"]
    _map_and_data(sub, "*")
    _output(sub, "OUT", "the picture (.png, .pdf, .svg...), or the U-matrix as ESOM's .umx")
    sub.add_argument(
        "--kind",
        choices=kinds,
        default="umatrix",
        metavar="KIND",
        help=f"{', '.join(kinds)} (default: umatrix)",
    )
    sub.add_argument(
        "--features",
        nargs="+",
        metavar="NAME",
        type=NameOrNumber,
        help="for components, codes, mesh, profiles and tree",
    )
    sub.add_argument("--tile", action="store_true", help="repeat a map that wraps")
    sub.add_argument("--dendrogram", action="store_true", help="profiles: order clusters by a tree")
    sub.add_argument("--projection", metavar="NAME", help="mesh: pca (the default) or sammon")
    sub.add_argument("--lag", type=int, metavar="N", help="transitions: rows apart (default: 1)")
    sub.add_argument(
        "--select",
        nargs="+",
        type=_coordinate,
        metavar="DIM=VALUE",
        help="fields: the slice to draw, such as level=500",
    )
    sub.add_argument("--dpi", type=float, default=150, help="dots per inch (default: 150)")
    _using_a_map(sub, labels=True)


def _report(sub: argparse.ArgumentParser) -> None:
    _map_and_data(sub, "+")
    _output(sub, "OUT", "the HTML file, which needs no network")
    _using_a_map(sub, labels=True)


def _info(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("map", metavar="MAP", nargs="?", default=None)


# Each command's module in this package, its options, its usage and its summary.
_COMMANDS = {
    "train": ("train", _train, "DATA... -o MAP [options]", "train a map on data files"),
    "describe": ("describe", _describe, "MAP DATA... [options]", "show what each cluster is"),
    "relabel": ("relabel", _relabel, "MAP NAMES.csv -o MAP2", "name and merge clusters"),
    "map": ("mapping", _map, "MAP DATA... -o OUT [options]", "add each row's unit and cluster"),
    "plot": ("plot", _plot, "MAP [DATA...] -o OUT.png [options]", "draw a picture of a map"),
    "report": ("report", _report, "MAP DATA... -o OUT.html [options]", "write an interactive page"),
    "info": ("info", _info, "[MAP]", "show the version and hardware, or describe a map"),
}


def _using_a_map(sub: argparse.ArgumentParser, labels: bool) -> None:
    if labels:
        sub.add_argument(
            "--label",
            metavar="COLUMN",
            help="what labels each row: a column of DATA (its number, if it has no name), or a "
            "file such as a list of gates or an ESOM .cls. "
            "Classes keep their spelling, so NA is a class unless --missing NA is given. "
            "Numbers with more than 20 values are a measurement unless --verbatim is given",
        )
    _clusters(sub)
    add_read_flags(sub)
    _hardware(sub)


def _clusters(
    sub: argparse.ArgumentParser,
    text: str = "N clusters, or 'auto' to choose the count (default: those stored in MAP)",
) -> None:
    sub.add_argument("--clusters", metavar="N", type=_count, help=text)
    sub.add_argument(
        "--method",
        choices=CLUSTER_METHODS,
        metavar="NAME",
        help=f"how --clusters groups the units: {', '.join(CLUSTER_METHODS)}. The default, graph, "
        "follows gaps in the data; kmeans and ward also divide data that has none",
    )


def _hardware(sub: argparse.ArgumentParser) -> None:
    add = sub.add_argument_group("hardware").add_argument
    add("--device", type=_device, help="cpu (default), cuda, cuda:1, cuda:0,cuda:1 or auto")
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")


def _output(sub: argparse.ArgumentParser, metavar: str, text: str, required: bool = True) -> None:
    sub.add_argument("-o", "--output", metavar=metavar, type=Path, required=required, help=text)


def _map_and_data(sub: argparse.ArgumentParser, count: str) -> None:
    sub.add_argument(
        "map", metavar="MAP", type=Path, help="from 'flashsom train', or a .cod or .wts"
    )
    sub.add_argument(
        "data",
        metavar="DATA",
        nargs=count,
        type=Path,
        default=[],
        help="files with the map's columns",
    )


def _count(text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a number above 0 or 'auto', not {text!r}")
    return None if text == "auto" else int(text)


def _coordinate(text: str) -> tuple[str, float | str]:
    dimension, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected a slice such as level=500, not {text!r}")
    try:
        return dimension, float(value)
    except ValueError:
        return dimension, value


def _device(text: str) -> str | list[str]:
    return text.split(",") if "," in text else text
