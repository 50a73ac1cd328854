"""Pictures of a fitted map, and the conventions that they share.

Each function returns its Matplotlib Axes, or a Figure of panels, and opens no window. Either way,
`result.figure.savefig(path)` writes it. Given an Axes that already holds a picture of the map,
`labels`, `clusters`, `pies`, `codes`, `embedding` and `trajectory` draw over its cells.

Notes
-----
**Positions.** Units are numbered from 0 at the top left, line by line, as `som.predict` numbers
them. The Axes' coordinates are those of `som.transform`, so `ax.scatter(*som.transform(X).T)` lands
on the right cells.

**Classes and measurements.** Numbers with more than 20 different values are a measurement, and
other labels are classes. Pass text or a pandas categorical to treat such numbers as classes. Rows
without a label appear as "no label". Names are drawn as they are, so `$x$` is not a formula.

**Labels in a file** keep their spelling: `NA` is a class, `1.10` is not `1.1`, and only an empty
cell or a word in `missing` has no label. In a measurement, `NA` is a gap. A `Dataset` is shown as
it was read, so read it with `verbatim=["kind"]` to keep the spelling of that column.

**Colours.** The scales are viridis and cividis, and light grey cells have no value. Classes get the
seven colours of Okabe and Ito, which stay apart under colour-vision deficiency, and then 13 that
are harder to tell apart. Past 20 classes, `pies`, `mesh` and `embedding` join the rarest, and
`labels` and `clusters` write names on the map in place of a legend. A name that would cover that of
a larger region is left out, so a larger figure shows more of them.

**Clusters** have the names that `SOMClustering.relabel` gave them, and the same order and colours
in every plot. Those found from a count alone are less exact than those found with the rows.
`clusters`, `hits`, `labels`, `pies`, `embedding` and `trajectory` therefore use their rows, unless
the map keeps its tree of clusters or the rows reach no more than half of its occupied units. Give
the other plots a fitted `SOMClustering`.

**Transformed data.** Where weights are not in the data's units, the colour bar or axis says so:
"arcsinh(x / 150)" after `cofactor=150`, "log(1 + x)" for a `log` column, and "rows normalised"
under the cosine and correlation metrics. Each level of a category is a feature such as `plan=gold`,
whose value is its share of the rows. `components` and `codes` leave out a feature that was never
observed.

**PDF and SVG** files store more than 20,000 cells or 5,000 dots as an image. Text stays text.

**In a notebook**, a fitted map shows itself as a small U-matrix beside its shape and errors, and a
clustering shows its clusters. The errors are those of up to 10,000 training rows, or else the
quantization error of the last epoch. The picture is left out past 40,000 units or 20 million
weights, and `sklearn.set_config(display="text")` turns it off.
"""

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
