"""The command line's grammar and help."""

import argparse
import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from flashsom.readers.options import NameOrNumber, Options

_SCHEDULES = {
    "linear": "Linear",
    "geometric": "Geometric",
    "inverse": "InverseTime",
    "exponential": "Exponential",
}
_EXAMPLES = """\
examples:
  flashsom train penguins.csv -o p.som --exclude year
  flashsom map p.som penguins.csv -o units.csv --clusters 3
  flashsom plot p.som --kind components -o components.png
  flashsom report p.som penguins.csv --label species -o p.html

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
        description="Train self-organizing maps on files, and map, plot and explore the rows.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for name, (module, add_options, usage, summary) in _COMMANDS.items():
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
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
    _map_parameters(sub)
    _read_options(sub)
    _hardware(sub)


def _map(sub: argparse.ArgumentParser) -> None:
    _map_and_data(sub, "+")
    _output(
        sub,
        "OUT",
        ".csv or .tsv: annotations, unit, row, col, distance, observed, cluster; or ESOM's .bm",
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
        help="for components, codes and mesh",
    )
    sub.add_argument("--tile", action="store_true", help="repeat a map that wraps")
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
    "map": ("mapping", _map, "MAP DATA... -o OUT.csv [options]", "find each row's unit"),
    "plot": ("plot", _plot, "MAP [DATA...] -o OUT.png [options]", "draw a picture of a map"),
    "report": ("report", _report, "MAP DATA... -o OUT.html [options]", "write an interactive page"),
    "info": ("info", _info, "[MAP]", "show the version and hardware, or describe a map"),
}


def _using_a_map(sub: argparse.ArgumentParser, labels: bool) -> None:
    if labels:
        sub.add_argument(
            "--label", metavar="COLUMN", help="a column of DATA, or a file, that labels each row"
        )
    sub.add_argument(
        "--clusters",
        metavar="N",
        type=_count,
        help="group the units into N clusters, or 'auto' to choose the count",
    )
    _read_options(sub)
    _hardware(sub)


def _hardware(sub: argparse.ArgumentParser) -> None:
    add = sub.add_argument_group("hardware").add_argument
    add("--device", type=_device, help="cpu (default), cuda, cuda:1, cuda:0,cuda:1 or auto")
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    return {f.name: getattr(args, f.name) for f in fields(Options) if f.name in args}


def _output(sub: argparse.ArgumentParser, metavar: str, text: str) -> None:
    sub.add_argument("-o", "--output", metavar=metavar, type=Path, required=True, help=text)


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


def _map_parameters(train: argparse.ArgumentParser) -> None:
    from flashsom.choices import CHOICES

    add = train.add_argument_group(
        "the map (where there is a choice, the first is the default)"
    ).add_argument

    words = {name: ", ".join(values) for name, values in CHOICES.items()}

    def choice(name: str) -> None:
        add(f"--{name}", choices=CHOICES[name], metavar="NAME", help=words[name])

    add("--shape", type=_shape, metavar="ROWSxCOLS", help="such as 20x30 (default: from the data)")
    choice("lattice")
    choice("boundary")
    choice("neighborhood")
    choice("metric")
    add(
        "--scale",
        type=partial(_scale, CHOICES["scale"]),
        help=f"{words['scale']}, none, or one divisor per feature: 1,10,2.5",
    )
    add("--init", help=f"{words['init']}, or a map file")
    add("--n-trials", type=int, metavar="N", help="candidates for --init trials (default: 16)")
    choice("algorithm")
    add("--epochs", type=_epochs, metavar="N", help="full passes over the data")
    add(
        "--subsample",
        action=argparse.BooleanOptionalAction,
        help="batch: early epochs on a sample of large data, or not (default: unless --epochs)",
    )
    add(
        "--sigma",
        type=_schedule,
        metavar="START,END",
        help="neighbourhood radius: 2 (constant), 5,0.5 (geometric), one value per epoch, "
        "linear:5,0.5, inverse:5,0.5 or exponential:START,TAU",
    )
    add("--learning-rate", type=_schedule, metavar="START,END", help="the same forms; online only")
    add(
        "--shuffle",
        action=argparse.BooleanOptionalAction,
        help="online: a new order each epoch, or not",
    )
    add(
        "--warm-start",
        type=Path,
        metavar="MAP",
        help="go on from this map, with its shape and scale",
    )
    add("--random-state", "--seed", type=int, metavar="N", help="the seed")
    add(
        "--verbose",
        action=argparse.BooleanOptionalAction,
        help="always or never show a progress bar",
    )


def _read_options(sub: argparse.ArgumentParser) -> None:
    add = sub.add_argument_group(
        "reading data (a map remembers what decides its features)"
    ).add_argument
    names: dict[str, Any] = {
        "nargs": "+",
        "action": "extend",
        "type": NameOrNumber,
        "metavar": "NAME",
    }
    add("--columns", **names, help="the features: names, or numbers from 1 such as 9,12,14-18")
    add("--exclude", **names, help="numeric columns that are not features")
    add("--categorical", **names, help="columns of categories, as text or codes")
    add("--log", **names, help="skewed columns: log(1 + x), or NAME=UNIT for log(1 + x / UNIT)")
    add(
        "--missing",
        nargs="+",
        action=_Missing,
        metavar="VALUE",
        help="codes for no value: -200 n.d.",
    )
    add(
        "--real",
        nargs="+",
        type=float,
        metavar="VALUE",
        help="measured values that look like such codes: 999",
    )
    add("--lines", metavar="FIRST-LAST", help="the lines that hold the table, from 1: 2-11")
    add(
        "--cofactor",
        type=float,
        metavar="C",
        help="take arcsinh(x / C): about 150 for flow, 5 for mass cytometry",
    )
    add(
        "--compensate",
        action=argparse.BooleanOptionalAction,
        help="apply an FCS file's spillover matrix (the default), or not",
    )
    add("--separator", metavar="MARK", help="one character, 'tab' or 'space' (default: detected)")
    add("--decimal", metavar="MARK", help="'.' or ',' (default: detected)")
    add(
        "--header",
        type=_header,
        metavar="N",
        help="lines above the header, or 'none' (default: detected)",
    )
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--sheet", help="a workbook's sheet, by name")
    add("--array", metavar="NAME", help="which array of an .npz is the data")
    add("--layer", metavar="NAME", help="the layer of an .h5ad to take in place of X")
    add("--obsm", metavar="NAME", help="or an embedding, such as X_pca")
    add("--variable", nargs="+", metavar="NAME", help="the variables of a netCDF file")
    add(
        "--zero-based",
        action=argparse.BooleanOptionalAction,
        help="whether .svm indices begin at 0",
    )
    add("--n-features", type=int, metavar="N", help="the width of .svm files")
    add(
        "--verbatim",
        action=argparse.BooleanOptionalAction,
        help="keep annotations as written, so that NA is a label, or not "
        "(default: all of them for map, and classes for plot and report)",
    )


class _Missing(argparse.Action):
    """Commas separate the values, except in one number such as -99,9."""

    def __call__(
        self, parser: Any, args: argparse.Namespace, values: Any, flag: Any = None
    ) -> None:
        split = ([v] if re.fullmatch(r"-?\d+,\d\d?", v) else v.split(",") for v in values)
        args.missing = [*getattr(args, "missing", []), *(value for part in split for value in part)]


def _numbers(text: str, expected: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)\s*[xX×,]\s*(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected rows and columns such as 20x30, not {text!r}")
    return int(sides[1]), int(sides[2])


def _scale(words: tuple[str, ...], text: str) -> str | list[float] | None:
    if text.lower() == "none":
        return None
    return text if text in words else _numbers(text, f"{', '.join(words)}, none or numbers")


def _epochs(text: str) -> float:
    return int(text) if text.isdecimal() else _numbers(text.replace(",", "."), "a number")[0]


def _schedule(text: str) -> object:
    name, _, rest = text.rpartition(":")
    values = _numbers(rest, "numbers such as 5,0.5")
    if not name:
        return values[0] if len(values) == 1 else tuple(values) if len(values) == 2 else values
    if name not in _SCHEDULES or len(values) != 2:
        raise argparse.ArgumentTypeError(
            f"expected {', '.join(_SCHEDULES)}, then ':' and two numbers"
        )
    from flashsom import schedules

    return getattr(schedules, _SCHEDULES[name])(*values)


def _header(text: str) -> int | str | None:
    if not (text.isdecimal() or text.lower() in ("none", "auto")):
        raise argparse.ArgumentTypeError(f"expected a number of lines or 'none', not {text!r}")
    return int(text) if text.isdecimal() else "auto" if text.lower() == "auto" else None


def _count(text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a number above 0 or 'auto', not {text!r}")
    return None if text == "auto" else int(text)


def _device(text: str) -> str | list[str]:
    return text.split(",") if "," in text else text
