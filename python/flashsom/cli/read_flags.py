"""The options of `flashsom.read` as flags."""

import argparse
import re
from dataclasses import fields
from typing import Any

from flashsom.readers.options import NameOrNumber, Options


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    return {f.name: getattr(args, f.name) for f in fields(Options) if f.name in args}


def add_read_flags(sub: argparse.ArgumentParser) -> None:
    add = sub.add_argument_group(
        "reading data (a map remembers what decides its features)"
    ).add_argument
    names: dict[str, Any] = {
        "nargs": "+",
        "action": "extend",
        "type": NameOrNumber,
        "metavar": "NAME",
    }
    add("--columns", **names, help="the features: CD3 CD4, CD3,CD4, or numbers from 1: 9,12,14-18")
    add("--exclude", **names, help="numeric columns that are not features")
    add("--categorical", **names, help="train: columns of categories, as text or codes")
    add("--log", **names, help="train: skewed columns, as log(1 + x); NAME=UNIT: log(1 + x / UNIT)")
    add(
        "--missing",
        nargs="+",
        action=_Missing,
        metavar="VALUE",
        help="codes for no value, such as -200 n.d.; write --missing=-1e30 for an exponent",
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
    add("--obsm", metavar="NAME", help="an embedding to take in place of X, such as X_pca")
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


def _header(text: str) -> int | str | None:
    if not (text.isdecimal() or text.lower() in ("none", "auto")):
        raise argparse.ArgumentTypeError(f"expected a number of lines or 'none', not {text!r}")
    return int(text) if text.isdecimal() else "auto" if text.lower() == "auto" else None
