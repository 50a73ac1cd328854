"""Write the reference from the docstrings and the argument parser, and link names to it."""

import inspect
import os
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from functools import cache
from io import StringIO
from typing import Any
from unittest.mock import patch

from docutils import nodes
from public_names import PAGES, PUBLIC, SECTIONS, methods
from repository_links import DOCS, write
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

from flashsom.cli.arguments import _COMMANDS, parser


def page(name: str, documented: Any) -> Iterator[str]:
    module, _, short = name.rpartition(".")
    title = name.removeprefix("flashsom.")
    yield f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: {module}\n"
    if inspect.ismodule(documented):
        yield f".. automodule:: {name}\n"
    elif not inspect.isclass(documented):
        yield f".. autofunction:: {short}\n"
    else:
        yield f".. autoclass:: {short}\n"
        if names := methods(documented):
            yield "   .. rubric:: Methods\n\n   .. autosummary::\n      :signatures: none\n"
            yield from (f"      ~{short}.{method}" for method in names)
            yield from (f"\n   .. automethod:: {method}" for method in names)
    if module == "flashsom.plot":
        yield f".. minigallery:: ../examples/gallery/{short}.py\n   :add-heading: Example\n"


def write_pages(app: Sphinx) -> None:
    for earlier in DOCS.glob("generated/flashsom.*.rst"):
        if earlier.stem not in PAGES:
            earlier.unlink()
    for name, documented in PAGES.items():
        write(DOCS / "generated" / f"{name}.rst", "\n".join(page(name, documented)) + "\n")


def tables() -> Iterator[str]:
    for title, names in SECTIONS.items():
        yield f"## {title}\n\n```{{eval-rst}}\n.. currentmodule:: flashsom\n"
        yield ".. autosummary::\n   :toctree: generated\n   :signatures: none\n"
        yield from (f"   {name.removeprefix('flashsom.')}" for name in names)
        yield "```\n"


def commands() -> Iterator[str]:
    for command in _COMMANDS:
        text = StringIO()
        with patch.dict(os.environ, COLUMNS="80"), redirect_stdout(text), suppress(SystemExit):
            parser().parse_args([command, "--help"])
        yield f"## flashsom {command}\n\n```text\n{text.getvalue()}```\n"


def complete_page(app: Sphinx, name: str, source: list[str]) -> None:
    if lines := {"api": tables, "commands": commands}.get(name):
        app.env.note_reread()
        source[0] += "\n" + "\n".join(lines())


@cache
def spellings() -> dict[str, str]:
    """The ways in which a page may write a public name, each with the name in full."""
    short = {name.removeprefix("flashsom."): name for name in PUBLIC}
    # A single word in lower case, such as `read`, may well be something else.
    short = {key: name for key, name in short.items() if "." in key or key[0].isupper()}
    on_a_map = {key.replace("SOM.", "som."): short[key] for key in short if key.startswith("SOM.")}
    return {name: name for name in PUBLIC} | short | on_a_map


def link_names(app: Sphinx, tree: nodes.document) -> None:
    for code in list(tree.findall(nodes.literal)):
        name = spellings().get(code.astext().partition("(")[0])
        if name and isinstance(code.parent, nodes.paragraph):
            link = pending_xref("", code.deepcopy(), refdomain="py", reftype="obj", reftarget=name)
            code.parent.replace(code, link)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", complete_page)
    app.connect("doctree-read", link_names)
    return {"parallel_read_safe": True}
