"""One HTML file in which to explore a map and its rows, with no network and no server."""

from __future__ import annotations

import html
import os
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from flashsom.clustering import SOMClustering
from flashsom.explorer.content import page_content
from flashsom.explorer.numbers import to_json
from flashsom.help_text import documented
from flashsom.plot.unit_values import Clusters
from flashsom.som import SOM
from flashsom.storage.atomic import replace_whole
from flashsom.wrapper import MapWrapper, map_of

__all__ = ["report"]

# They are joined into one module, and each uses only those before it.
_SCRIPTS = ("elements.js", "layers.js", "view.js", "map.js", "panels.js", "table.js", "page.js")


@documented
def report(
    som: SOM | MapWrapper,
    X: Any,
    path: str | os.PathLike[str],
    labels: Any = None,
    *,
    clusters: Clusters | None = None,
    title: str = "Self-organizing map",
) -> None:
    """Write one HTML page on which to explore the map and its clusters.

    The page needs no network and no server. It holds up to ten rows of `X` for each unit, so share
    it as you would the data.

    Parameters
    ----------
    som : SOM, SOMClustering, SOMClassifier or SOMRegressor
        A fitted map, or an estimator that holds one.
    X : array-like of shape (n_rows, n_features), DataFrame, Dataset or path
        The rows to count, summarise and list, in any form that `SOM.fit` takes. They need not be
        those of the training.
    path : str or path-like
        The file to write. An earlier one is replaced only when the page is complete.
    labels : array-like of shape (n_rows,) or str, optional
        A class or a measurement for each row, or the name of an annotation or column. Numbers with
        more than 20 different values are a measurement, which is shown as its mean. Labels are
        read as in `flashsom.plot`.
    clusters : int, SOMClustering or array-like of shape (map_rows, map_cols), optional
        A count, a fitted clustering with its names, or each unit's cluster. By default, the
        clusters of `som` if it has any, then the labels that the map was saved with if every unit
        has one, and otherwise a count that is chosen from the data.
    title : str, default="Self-organizing map"
        The page's heading.

    Notes
    -----
    The table of clusters gives each one's rows, share, medians and mix of labels. A median has the
    colour that the same value has on the map. A unit has the colour of its commonest class, and a
    pie of its classes where there is room.

    Categories appear by name. `log` and `cofactor` columns are in the file's units, and are shaded
    on the transformed scale. Under the cosine and correlation metrics the weights are those of
    normalised rows, and the page says so.

    A unit's nearest rows are numbered from 0. Annotations that name a row come before the features,
    and measurements that the map does not use come after them. Labels that share their name with a
    different annotation get a column of their own, such as `kind (labels)`.

    The page lists at least one row for each unit that has any, and up to ten while the file stays
    under 5 MB. Only a map of more than about 250,000 weights makes it larger. Tables list the 50
    features that vary most on the map, and the 200 largest clusters. Their figures are rounded, and
    `SOMClustering.describe` has them in full. In print, the legend and the tables are shown whole.

    The map can be coloured by up to 5,000 features, or as many as hold two million weights: past
    that, by those that vary most. Past 1,000 classes, the rarest are joined. A listed row shows up
    to 12 annotations, and its text is cut only if the file would otherwise pass 5 MB.

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> som = flashsom.SOM(scale="std").fit(X)
    >>> flashsom.report(som, X, "wines.html", labels=y, clusters=3)
    """
    if clusters is None and isinstance(som, SOMClustering):
        clusters = som
    content = page_content(map_of(som), X, labels, clusters)
    template, style, *scripts = (
        files(__name__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", *_SCRIPTS)
    )
    page = Template(template).substitute(
        title=html.escape(title),
        summary=html.escape(content.pop("summary")),
        style=style,
        script="\n".join(scripts),
        # With no "<" in it, nothing in the data can end its script element.
        content=to_json(content).replace("<", r"\u003c"),
    )
    with replace_whole(Path(path)) as temporary:
        temporary.write_text(page, "utf-8")
