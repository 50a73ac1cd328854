"""What `train` says of the data that it has read."""

import argparse
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.cli.hints import FEW_VALUES, hints
from flashsom.cli.inputs import columns_of
from flashsom.cli.terminal import complain, counted, say
from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.user_columns import UserColumn
from flashsom.readers.values import transform_name

_CELLS_AT_ONCE = 1 << 21
_SAMPLED_ROWS = 10_000


def summarize(data: Dataset, args: argparse.Namespace) -> None:
    count, paths, names = len(data), args.data, data.feature_names
    columns = columns_of(data)
    origin = paths[0] if len(paths) == 1 else counted(len(paths), "file")
    say(f"Read {counted(count, 'row')} from {origin}")
    shape = f" ({'x'.join(map(str, data.image_shape))} each row)" if data.image_shape else ""
    used = f": {listed((_title(data, column) for column in columns), 60)}" if names else shape
    say(f"  {counted(len(columns), 'column')} used{used}")
    if data.compensated is not None:
        say(
            "  compensated with the file's spillover matrix"
            if data.compensated
            else "  no spillover matrix applied"
        )
    by_reason = defaultdict(list)
    for name, reason in data.set_aside.items():
        by_reason[reason].append(name)
    for reason, aside in by_reason.items():
        say(f"  set aside ({reason}): {listed(aside)}")
    if "text" in by_reason and not ("categorical" in args or "warm_start" in args):
        say("    to use a column of words as a category, name it with --categorical")
    if hasattr(data.X, "tocsr"):
        say(f"  {data.X.nnz:,} non-zero cells, {np.isnan(data.X.data).sum():,} missing")
        return
    if getattr(data.X, "is_sparse", False):
        return
    gaps, void_rows, few, sample = _scan(data.X)
    # A category's features are missing together, and are one cell of the file.
    cells = gaps[[column.features.start for column in columns]].sum()
    left_out = f"; {void_rows:,} rows have no value and take no part" if void_rows else ""
    say(f"  missing cells: {cells:,} ({cells / (count * len(columns)):.1%}){left_out}")
    if data.image_shape or data.coordinates:
        return
    if empty := [data.column_label(j) for j in np.flatnonzero(gaps == count).tolist()]:
        say(f"  empty, and so taking no part: {listed(empty)}")
    # A map that goes on keeps its columns and their transforms.
    if "warm_start" not in args:
        numeric = [column.features.start for column in columns if column.levels is None]
        for hint in hints(data, numeric, few, sample, "columns" in args):
            complain("note", hint)


def _title(data: Dataset, column: UserColumn) -> str:
    if column.levels:
        return f"{column.name} ({len(column.levels)} levels)"
    is_logged = column.name in data.options.get("log", ())
    return str(transform_name(data.options, column.name)) if is_logged else column.name


def _scan(X: Any) -> tuple[Any, int, dict[int, set[float]], NDArray[np.float64]]:
    """Gaps by column, rows that are all gaps, the columns with few values, and a sample."""
    count, width = X.shape
    step = max(1, _CELLS_AT_ONCE // width)
    size = min(count, _SAMPLED_ROWS, max(step, 100))
    chosen = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
    gaps, void_rows, sample = np.zeros(width, np.int64), 0, []
    top = np.asarray(X[: min(step, 100)], float)
    plain = np.isnan(top) | (top == np.round(top)) | (top == np.fmax.reduce(top))
    few: dict[int, set[float]] = {int(j): set() for j in np.flatnonzero(plain.all(axis=0))[:1000]}
    for start in range(0, count, step):
        rows = np.asarray(X[start : start + step])
        first, last = np.searchsorted(chosen, [start, start + step])
        sample.append(rows[chosen[first:last] - start])
        if (missing := np.isnan(rows)).any():
            gaps += missing.sum(axis=0)
            void_rows += int(missing.all(axis=1).sum())
        for j in list(few):
            values = np.unique(rows[~missing[:, j], j])
            few[j].update(values[: FEW_VALUES + 1].astype(float).tolist())
            if len(few[j]) > FEW_VALUES:
                del few[j]
    return gaps, void_rows, few, np.concatenate(sample).astype(np.float64)
