"""`flashsom train`."""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import flashsom
from flashsom.cli import inputs
from flashsom.cli.arguments import read_options
from flashsom.cli.info import describe_grid
from flashsom.cli.outputs import check_outputs
from flashsom.cli.terminal import complain, say
from flashsom.dataset import Dataset
from flashsom.messages import Message, Option
from flashsom.readers import open_rows
from flashsom.readers.columns import listed
from flashsom.readers.pieces import is_data_file
from flashsom.storage.mapfiles.by_suffix import FOREIGN
from flashsom.storage.mapfiles.foreign import check_reading_fits
from flashsom.storage.mapfiles.plain import PlainMap
from flashsom.system.devices import open_devices

_CELLS_AT_ONCE = 1 << 21
_FEW_VALUES = 12


def run(args: argparse.Namespace) -> None:
    check_outputs(args)
    _check_format(args)
    if "device" in args:
        open_devices(args.device, 1)
    if "warm_start" in args:
        if fixed := [name for name in ("scale", "init") if name in args]:
            raise ValueError(
                f"--warm-start keeps the map's weights and scale, so drop --{fixed[0]}."
            )
        som = inputs.load_map(args.warm_start, args)
        data = inputs.matched(open_rows(args.data, **inputs.options_for(som, args)), som, args)
        _summarize(data, args.data)
    else:
        data = open_rows(args.data, **read_options(args))
        _summarize(data, args.data)
        som = flashsom.SOM(scale="std")
    given = {name: getattr(args, name) for name in som.get_params() if name in args}
    if Path(given.get("init", "")).suffix:
        first = inputs.load_map(given["init"], args)
        names = inputs.feature_names(first)
        if names and data.feature_names and names != data.feature_names:
            raise ValueError(f"The --init map has other features: {listed(names)}. Give --columns.")
        given["init"] = first.weights_
        given.setdefault("shape", given["init"].shape[:2])
    som.set_params(**given | {"warm_start": "warm_start" in args})
    start = time.perf_counter()
    som.fit(data, checkpoint=getattr(args, "checkpoint", None))
    seconds = time.perf_counter() - start
    if args.output.suffix.lower() not in FOREIGN:
        # The map then keeps its tree of clusters, which `--clusters` cuts without these rows.
        som = flashsom.SOMClustering(som, prefit=True).fit(data).som_
    som.save(args.output)
    say(f"Trained the map ({describe_grid(som)}) in {seconds:.1f} s, and wrote {args.output}")
    units = " (in scaled units)" if som.scale is not None else ""
    say(f"  quantization error: {som.quantization_error(data):.4g}{units}")
    say(f"  topographic error: {som.topographic_error(data):.4f}")


def _check_format(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail only after training."""
    suffix = args.output.suffix.lower()
    if suffix not in FOREIGN:
        if is_data_file(args.output):
            raise ValueError(f"{args.output} is the name of a data file. End a map's name in .som.")
        return
    holds = FOREIGN[suffix].holds
    PlainMap(np.empty(0), **{k: getattr(args, k) for k in holds if k in args}).check_fits(
        suffix, holds
    )
    check_reading_fits(read_options(args), suffix)
    if getattr(args, "scale", None if "warm_start" in args else "std") is not None:
        raise ValueError(
            f"A {suffix} file cannot hold a scale. Give --scale none, or save as .som."
        )


def _summarize(data: Dataset, paths: list[Path]) -> None:
    count, width = data.X.shape
    say(f"Read {count:,} rows from {paths[0] if len(paths) == 1 else f'{len(paths):,} files'}")
    shape = f" ({'x'.join(map(str, data.image_shape))} each row)" if data.image_shape else ""
    used = f": {listed(data.feature_names, 60)}" if data.feature_names else shape
    say(f"  {width:,} columns used{used}")
    if data.compensated is not None:
        say(
            "  compensated with the file's spillover matrix"
            if data.compensated
            else "  no spillover matrix applied"
        )
    by_reason = defaultdict(list)
    for name, reason in data.set_aside.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        say(f"  set aside ({reason}): {listed(names)}")
    if hasattr(data.X, "tocsr"):
        say(f"  {data.X.nnz:,} non-zero cells, {np.isnan(data.X.data).sum():,} missing")
        return
    if getattr(data.X, "is_sparse", False):
        return
    gaps, void_rows, few = _scan(data.X)
    left_out = f"; {void_rows:,} rows have no value and take no part" if void_rows else ""
    say(f"  missing cells: {gaps.sum():,} ({gaps.sum() / (count * width):.1%}){left_out}")
    if data.image_shape:
        return
    names = [data.column_label(j) for j in range(width)]
    if empty := [names[j] for j in np.flatnonzero(gaps == count)]:
        say(f"  empty, and so taking no part: {listed(empty)}")
    categories = data.options.get("categorical", ())
    few = {j: values for j, values in few.items() if names[j].split("=")[0] not in categories}
    if few and len(few) < width and count > 2 * _FEW_VALUES:
        columns = listed((f"{names[j]} ({len(values)})" for j, values in few.items()), 8)
        first = names[min(few)]
        complain(
            "note",
            Message(
                f"Whole numbers with few values: {columns}. If that is a year or a class "
                "rather than "
                "a measurement, leave it out with ",
                Option("exclude", first),
                ".",
            ),
        )


def _scan(X: Any) -> tuple[Any, int, dict[int, set[float]]]:
    """Gaps by column, rows that are all gaps, and the columns that hold a few whole numbers."""
    count, width = X.shape
    step = max(1, _CELLS_AT_ONCE // width)
    gaps, void_rows = np.zeros(width, np.int64), 0
    top = np.asarray(X[: min(step, 100)], float)
    whole = np.flatnonzero((np.isnan(top) | (top == np.round(top))).all(axis=0))
    few: dict[int, set[float]] = {int(j): set() for j in whole[:1000]}
    for start in range(0, count, step):
        rows = np.asarray(X[start : start + step])
        if (missing := np.isnan(rows)).any():
            gaps += missing.sum(axis=0)
            void_rows += int(missing.all(axis=1).sum())
        for j in list(few):
            few[j].update(
                np.unique(rows[~missing[:, j], j])[: _FEW_VALUES + 1].astype(float).tolist()
            )
            if len(few[j]) > _FEW_VALUES or not all(value.is_integer() for value in few[j]):
                del few[j]
    return gaps, void_rows, {j: values for j, values in few.items() if values}
