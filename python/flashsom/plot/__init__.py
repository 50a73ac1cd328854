"""Pictures of a fitted map. Each returns its Axes, or a Figure of panels, and shows nothing."""

from typing import TYPE_CHECKING, Any

from flashsom.lazy import import_name

if TYPE_CHECKING:
    from flashsom.plot.animation import animate as animate
    from flashsom.plot.cluster_profiles import profiles as profiles
    from flashsom.plot.codebook import codes as codes
    from flashsom.plot.data_space import mesh as mesh
    from flashsom.plot.glyphs import pies as pies
    from flashsom.plot.mosaic import images as images
    from flashsom.plot.moves import transitions as transitions
    from flashsom.plot.patterns import fields as fields
    from flashsom.plot.progress import history as history
    from flashsom.plot.regions import clusters as clusters
    from flashsom.plot.regions import labels as labels
    from flashsom.plot.rows import embedding as embedding
    from flashsom.plot.rows import trajectory as trajectory
    from flashsom.plot.shaded import components as components
    from flashsom.plot.shaded import heatmap as heatmap
    from flashsom.plot.shaded import hits as hits
    from flashsom.plot.shaded import umatrix as umatrix
    from flashsom.plot.spanning_tree import tree as tree

# Each still picture and its module. The command line lists these without importing Matplotlib.
KINDS = {
    "umatrix": "shaded",
    "components": "shaded",
    "hits": "shaded",
    "heatmap": "shaded",
    "labels": "regions",
    "pies": "glyphs",
    "codes": "codebook",
    "clusters": "regions",
    "profiles": "cluster_profiles",
    "tree": "spanning_tree",
    "mesh": "data_space",
    "images": "mosaic",
    "fields": "patterns",
    "transitions": "moves",
    "embedding": "rows",
    "trajectory": "rows",
    "history": "progress",
}
_HOMES = {**KINDS, "animate": "animation"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    return import_name(globals(), _HOMES, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
