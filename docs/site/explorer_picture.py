"""Renew docs/images/explorer.png from the example in docs/explorer.md. Needs Chromium."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parents[1]

with TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
    exec(re.findall(r"(?s)```python\n(.*?)```", (DOCS / "explorer.md").read_text("utf-8"))[0])
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 710})
    page.goto(Path("iris.html").resolve().as_uri())
    page.mouse.move(400, 380)
    page.screenshot(path=DOCS / "images" / "explorer.png")
