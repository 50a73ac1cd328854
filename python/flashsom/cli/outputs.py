"""Check where a command will write, before it does the work."""

import argparse
import os
from collections.abc import Collection
from pathlib import Path

_INPUTS = ("map", "names", "warm_start", "init", "label", "by")


def check_outputs(args: argparse.Namespace, suffixes: Collection[str] | None = None) -> None:
    """No output may be an input, by any name, or lie in a folder that cannot be written."""
    named = [getattr(args, key, None) for key in _INPUTS] + getattr(args, "data", [])
    inputs = [Path(path) for path in named if path and os.path.exists(path)]  # noqa: PTH110
    outputs = [args.output, *([args.checkpoint] if "checkpoint" in args else [])]
    for output in outputs:
        target = output.resolve()
        for path in inputs if target.exists() else []:
            if target.samefile(path) or any(map(path.samefile, target.parents)):
                raise ValueError(
                    f"{output} is an input, so it is not overwritten. Choose another name."
                )
        if target.is_dir():
            raise ValueError(f"{output} is a folder. Give the name of a file.")
        if not target.parent.is_dir():
            raise ValueError(f"There is no folder {output.parent} to write {output.name} in.")
        if not os.access(target if target.exists() else target.parent, os.W_OK):
            raise ValueError(f"{output} may not be written: permission denied.")
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise ValueError("The checkpoint needs a name of its own, not the map's.")
    if suffixes is not None and args.output.suffix.lower() not in suffixes:
        raise ValueError(f"The output {args.output} must end in one of {', '.join(suffixes)}.")


def check_map_output(path: Path, clustered: bool) -> None:
    from flashsom.readers.pieces import is_data_file
    from flashsom.storage.mapfiles.by_suffix import FOREIGN

    if path.suffix.lower() not in FOREIGN:
        if is_data_file(path):
            raise ValueError(f"{path} is the name of a data file. End a map's name in .som.")
    elif clustered:
        raise ValueError(f"A {path.suffix} file cannot hold clusters. End the map's name in .som.")
