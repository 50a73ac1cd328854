"""Renew the pictures in docs/images, by running the pages or the scripts that draw them.

Run it in a scratch folder that holds any data file that a page names:

    python manual_pictures.py docs/tutorial.md docs/guides/monitoring.md examples/corners.py
    python manual_pictures.py "examples/faces.py olivetti.npz"
"""

import argparse
import re
import runpy
import shlex
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(needs the user's \w+ -->\n)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_page(page: Path) -> dict[str, Any]:
    """Run a page's code, but for blocks that need the reader's own data, and give its variables."""
    variables: dict[str, Any] = {}
    for skipped, code in BLOCK.findall(page.read_text("utf-8")):
        if not skipped:
            exec(code, variables)
    return variables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="+", help="pages and scripts, from the project's root")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs" / "images")
    arguments = parser.parse_args()

    for source in arguments.sources:
        sys.argv = shlex.split(source)
        path = ROOT / sys.argv[0]
        with plt.rc_context({"savefig.dpi": 120}):
            if path.suffix == ".md":
                run_page(path)
            else:
                runpy.run_path(str(path), run_name="__main__")
        plt.close("all")

    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    for picture in Path().glob("*.png"):
        if f"images/{picture.name})" in manual:
            # A palette makes the file about a third of the size.
            small = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
            small.save(arguments.output / picture.name, optimize=True)


if __name__ == "__main__":
    main()
