#!/usr/bin/env python3
"""Fails unless each wheel is small and whole, and the one for Linux on x86-64 has CUDA inside."""

import sys
import zipfile
from pathlib import Path

MOST_BYTES = 20e6


def check(wheel):
    size = wheel.stat().st_size
    print(f"{wheel.name}: {size / 1e6:.1f} MB")
    assert size < MOST_BYTES, "It is too large."
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (core,) = (name for name in names if name.endswith((".so", ".pyd")))
        has_cuda = b".nv_fatbin" in archive.read(core)
    assert "flashsom/explorer/page.js" in names, "The page's files are missing."
    if "linux" in wheel.name:
        assert "manylinux_2_28" in wheel.name, "It needs a newer C library."
        assert has_cuda or "aarch64" in wheel.name, "It has no CUDA."


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit("Name the wheels."):
        check(Path(name))
