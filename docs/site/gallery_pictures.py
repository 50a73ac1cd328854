"""The gallery's pictures. After a build, run this file to renew docs/images/gallery.jpg."""

import math
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.animation import Animation
from PIL import Image, ImageDraw
from sphinx_gallery.scrapers import figure_rst

import flashsom

DOCS = Path(__file__).parents[1]
PLOTS = sorted(flashsom.plot.__all__, key=lambda name: [*flashsom.plot.KINDS, name].index(name))


def save_animation(block: Any, state: dict[str, Any], settings: dict[str, Any]) -> str:
    """Keep an animation as a GIF, since Matplotlib's player fetches its icons from the network."""
    for value in state["example_globals"].values():
        if isinstance(value, Animation) and plt.get_fignums():
            path = Path(next(state["image_path_iterator"])).with_suffix(".gif")
            value.save(path, writer="pillow")
            plt.close("all")
            return figure_rst([path], settings["src_dir"], "A map in training")
    return ""


def draw_contact_sheet(columns: int = 3, width: int = 440, height: int = 340) -> None:
    sheet = Image.new("RGB", (columns * width, math.ceil(len(PLOTS) / columns) * height), "white")
    pen = ImageDraw.Draw(sheet)
    for number, name in enumerate(PLOTS):
        middle, top = number % columns * width + width // 2, number // columns * height
        (path,) = DOCS.glob(f"gallery/images/sphx_glr_{name}_001.*")
        with Image.open(path) as file:
            picture = file.convert("RGB")
        picture.thumbnail((width - 24, height - 48), Image.Resampling.LANCZOS)
        pen.text((middle, top + 12), f"plot.{name}", "black", anchor="ma", font_size=20)
        sheet.paste(picture, (middle - picture.width // 2, top + 42))
    sheet.save(DOCS / "images" / "gallery.jpg", quality=85, subsampling=0)


if __name__ == "__main__":
    draw_contact_sheet()
