"""One HTML file in which to explore a map and its rows, with no network and no server."""

import html
import os
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from flashsom.explorer.content import page_content
from flashsom.explorer.numbers import to_json
from flashsom.plot.unit_values import Clusters
from flashsom.som import SOM
from flashsom.storage.atomic import replace_whole
from flashsom.wrapper import map_of

__all__ = ["report"]


def report(
    som: SOM,
    X: Any,
    path: str | os.PathLike[str],
    labels: Any = None,
    *,
    clusters: Clusters | None = None,
    title: str = "Self-organizing map",
) -> None:
    """Write a page that shows the map, each unit's profile, and its nearest rows of `X`.

    Args:
        labels: a class or a measurement for each row, or the name of an annotation or column.
        clusters: a count, a fitted `SOMClustering` or a `(rows, cols)` array. `None` chooses
            the count.
        title: the page's heading.
    """
    content = page_content(map_of(som), X, labels, clusters)
    template, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    page = Template(template).substitute(
        title=html.escape(title),
        summary=html.escape(content.pop("summary")),
        style=style,
        script=script,
        # With no "<" in it, nothing in the data can end its script element.
        content=to_json(content).replace("<", r"\u003c"),
    )
    with replace_whole(Path(path)) as temporary:
        temporary.write_text(page, "utf-8")
