"""A folder of images of one size, through Pillow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from flashsom.readers.formats.arrays import FileArray
from flashsom.readers.options import Options
from flashsom.storage.damage import parsing
from flashsom.system.memory import require_memory

SUFFIXES = {
    ".bmp",
    ".gif",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}


def read_images(folder: Path, options: Options) -> Iterator[FileArray]:
    """Subfolders count too, and give the annotation `folder`, which is often the class."""
    found = (
        path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES
    )
    files = sorted(path for path in found if not any(p.startswith(".") for p in path.parts))
    if not files:
        raise ValueError("the folder holds no images. To read other files in it, list them.")
    images: list[NDArray[Any]] = []
    for file in files:
        images.append(_pixels(folder, file))
        first, last = images[0], images[-1]
        if len(images) == 1:
            require_memory(2 * len(files) * first.nbytes, "The folder", "Use smaller images.")
        if last.shape[:2] != first.shape[:2] or last.itemsize != first.itemsize:
            raise ValueError(
                f"{file} is {_describe(last)}, but {files[0]} is {_describe(first)}. "
                "Bring the images to one size and depth."
            )
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    annotations = {"image": [file.as_posix() for file in files]}
    if any(len(file.parts) > 1 for file in files):
        annotations["folder"] = [file.parent.as_posix() for file in files]
    yield FileArray(np.stack(images), annotations=annotations)


def _pixels(folder: Path, file: Path) -> NDArray[Any]:
    """Grey values or RGB, upright; what is transparent lies on white."""
    try:
        with parsing(), Image.open(folder / file) as opened:
            if opened.format != "MPO" and getattr(opened, "n_frames", 1) > 1:
                raise ValueError("it has several frames; save each as an image of its own.")
            image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError) as error:
        raise ValueError(f"{file}: {error}") from None
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert(mode))


def _describe(pixels: NDArray[Any]) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]} at {8 * pixels.itemsize} bits"
