"""`flashsom train`."""

import argparse
import time
from pathlib import Path

import numpy as np

import flashsom
from flashsom.analysis.training_errors import SAMPLED_ROWS, with_errors
from flashsom.cli import inputs, models
from flashsom.cli.data_summary import summarize
from flashsom.cli.info import describe_grid
from flashsom.cli.outputs import check_map_output, check_outputs
from flashsom.cli.read_flags import read_options
from flashsom.cli.sizes import note_one_large_cluster, show_sizes
from flashsom.cli.terminal import say
from flashsom.clustering.som_clustering import fit_to_training_rows
from flashsom.readers import open_rows
from flashsom.readers.columns import listed
from flashsom.som_access import source_for
from flashsom.storage.mapfiles.by_suffix import FOREIGN
from flashsom.storage.mapfiles.foreign import check_reading_fits
from flashsom.storage.mapfiles.plain import PlainMap
from flashsom.system.devices import open_devices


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
        som = models.load_map(args.warm_start, args)
        data = inputs.matched(open_rows(args.data, **inputs.options_for(som, args)), som, args)
        summarize(data, args)
    else:
        data = open_rows(args.data, **read_options(args))
        summarize(data, args)
        som = flashsom.SOM(scale="std")
    given = {name: getattr(args, name) for name in som.get_params() if name in args}
    if Path(given.get("init", "")).suffix:
        first = models.load_map(given["init"], args)
        names = inputs.feature_names(first)
        if names and data.feature_names and names != data.feature_names:
            raise ValueError(f"The --init map has other features: {listed(names)}. Give --columns.")
        given["init"] = first.weights_
        given.setdefault("shape", given["init"].shape[:2])
    som.set_params(**given | {"warm_start": "warm_start" in args})
    start = time.perf_counter()
    som.fit(data, checkpoint=getattr(args, "checkpoint", None))
    seconds = time.perf_counter() - start
    if args.output.suffix.lower() in FOREIGN:
        som.save(args.output)
        errors = with_errors(som.map_, source_for(som, data)).errors
    else:
        # Either way the map keeps its tree of clusters, which is cut later without these rows.
        clustering = fit_to_training_rows(models.clusterer(som, args), data)
        (clustering if "clusters" in args else clustering.som_).save(args.output)
        errors = clustering.som_.map_.errors
    say(f"Trained the map ({describe_grid(som)}) in {seconds:.1f} s, and wrote {args.output}")
    if errors:
        units = " (in scaled units)" if som.scale is not None else ""
        sample = f" (both of {SAMPLED_ROWS:,} sampled rows)" if len(data) > SAMPLED_ROWS else ""
        say(f"  quantization error: {errors.quantization:.4g}{units}")
        say(f"  topographic error: {errors.topographic:.4f}{sample}")
    if "clusters" in args:
        show_sizes(clustering)
        note_one_large_cluster(clustering)


def _check_format(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail only after training."""
    check_map_output(args.output, "clusters" in args)
    suffix = args.output.suffix.lower()
    if suffix not in FOREIGN:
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
