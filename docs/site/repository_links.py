"""Give a page to each file outside docs/ that the manual links to, and point the links at it."""

import os
import re
from pathlib import Path

from sphinx.application import Sphinx

DOCS = Path(__file__).parents[1]
ROOT = DOCS.parent
GALLERY = ROOT / "examples" / "gallery"
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def write(page: Path, text: str) -> None:
    """Write a generated page if it has changed, so that Sphinx does not read it again."""
    if not page.exists() or page.read_text("utf-8") != text:
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(text, "utf-8")


def page_of(file: Path) -> Path:
    """The page that stands for a file of the repository."""
    if file.is_relative_to(DOCS) or not file.exists():
        return file
    if file.is_relative_to(GALLERY):
        return DOCS / "gallery" / f"{file.stem if file.suffix == '.py' else 'index'}.rst"
    return DOCS / "generated" / f"{file.relative_to(ROOT).as_posix().removesuffix('.md')}.md"


def relinked(text: str, file: Path) -> str:
    def relink(link: re.Match[str]) -> str:
        page = page_of((file.parent / link[0]).resolve())
        return Path(os.path.relpath(page, page_of(file).parent)).as_posix()

    return LINK.sub(relink, text)


def as_markdown(file: Path) -> str:
    if file.suffix == ".md":
        return relinked(file.read_text("utf-8"), file)
    names = sorted(each.name for each in file.glob("[!._]*"))
    text = "\n".join(names) if file.is_dir() else file.read_text("utf-8")
    language = "python" if file.suffix == ".py" else "text"
    return f"# `{file.relative_to(ROOT).as_posix()}`\n\n````{language}\n{text}\n````\n"


def add_linked_files(app: Sphinx) -> None:
    waiting = [page for page in DOCS.rglob("*.md") if not page.is_relative_to(DOCS / "generated")]
    seen = set()
    while waiting:
        page = waiting.pop()
        for link in LINK.findall(page.read_text("utf-8")):
            file = (page.parent / link).resolve()
            if file not in seen and page_of(file).is_relative_to(DOCS / "generated"):
                seen.add(file)
                write(page_of(file), f"---\norphan: true\n---\n{as_markdown(file)}")
                waiting += [file] if file.suffix == ".md" else []


def relink_page(app: Sphinx, name: str, source: list[str]) -> None:
    if (page := DOCS / f"{name}.md").exists():
        source[0] = relinked(source[0], page)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", add_linked_files)
    app.connect("source-read", relink_page)
    return {"parallel_read_safe": True}
