import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[3]
GENERATED = {"gallery", "generated"}
MANUAL = [
    page for page in ROOT.glob("docs/**/*.md") if not GENERATED & {*page.relative_to(ROOT).parts}
]
PAGES = [ROOT / "README.md", *sorted(MANUAL)]
BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?^```python\n((?s:.*?))^```", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)")


def examples(text):
    """The blocks that can run, as one script in which each line keeps its number on the page."""
    script = ""
    for block in BLOCK.finditer(text):
        if not block[1]:
            script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n")) + block[2]
    return script


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def test_examples_keep_their_lines_and_leave_out_marked_blocks():
    page = "```python\na\n```\n<!-- not run: GPU -->\n```python\nb\n```\n```python\nc\n```\n"
    assert examples(page) == "\na\n\n\n\n\n\n\nc\n"


@each([page for page in PAGES if examples(page.read_text("utf-8"))])
def test_examples_run_from_top_to_bottom_in_an_empty_folder(page, tmp_path, monkeypatch):
    script = tmp_path / f"{page.name}.py"
    script.write_text(examples(page.read_text("utf-8")), "utf-8")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    plt.switch_backend("agg")
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        plt.close("all")


@each(PAGES)
def test_links_lead_to_files_of_the_project(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
