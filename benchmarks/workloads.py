"""The data sets and map shapes. Every matrix is float32 and C-ordered."""

import functools
import gzip
import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.io
from sklearn import datasets

import flashsom

SHARED = Path(os.environ.get("FLASHSOM_DATA") or Path(__file__).parents[2] / "shared" / "data")
CACHE = Path(__file__).resolve().parents[1] / "build" / "benchmarks"


def faces():
    return np.load(SHARED / "olivetti.npz")["images"][:100].reshape(100, -1) / 242


def iris():
    return datasets.load_iris().data


def cells():
    return np.load(SHARED / "cytometry" / "bodenmiller_bcrxl.npz")["data"]


def fashion():
    packed = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz").read_bytes()
    images = np.frombuffer(gzip.decompress(packed), np.uint8, offset=16)
    return images.reshape(-1, 784) / np.float32(255)


def pixels():
    return np.reshape(datasets.load_sample_images().images, (-1, 3)) / 255


def embeddings():
    """The longest descriptions of Debian's packages through all-MiniLM-L6-v2, at unit length."""
    if not (path := CACHE / "embeddings.npy").exists():
        from sentence_transformers import SentenceTransformer

        packages = subprocess.check_output(["apt-cache", "dumpavail"], text=True)
        lines = set(re.findall(r"^Description(?:-en)?: (.+)", packages, re.MULTILINE))
        longest = sorted(lines, key=lambda line: (-len(line), line))[:50_000]
        model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, model.encode(sorted(longest), batch_size=128, normalize_embeddings=True))
    return np.load(path)


def ocean():
    """Standardized temperature and salinity at the 14 depths down to 1,000 m, a row per place."""
    with scipy.io.netcdf_file("/usr/share/ferret-vis/data/levitus_climatology.cdf") as file:
        X = np.concatenate([file.variables[name][:14] for name in ("TEMP", "SALT")])
    X = X.reshape(28, -1).T.astype(float)
    X = X[(X > -99).all(axis=1)]
    return (X - X.mean(axis=0)) / X.std(axis=0)


def patches():
    """5 × 5 colour patches of two photographs, at every second pixel, less their own mean."""
    images = np.array(datasets.load_sample_images().images) / np.float32(255)
    windows = np.lib.stride_tricks.sliding_window_view(images, (5, 5), axis=(1, 2))
    X = windows[:, ::2, ::2].reshape(-1, 75)
    return X - X.mean(axis=1, keepdims=True)


def flow():
    """Compensated flow cytometry, arcsinh(x / 150), standardized."""
    X = np.arcsinh(flashsom.read(SHARED / "cytometry" / "68983.fcs").X / 150)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def noise(n, d):
    return lambda: np.random.default_rng(0).standard_normal((n, d), np.float32)


@dataclass(frozen=True)
class Workload:
    name: str
    load: Callable[[], np.ndarray]
    shape: tuple[int, int]
    max_rows: int | None = None

    @functools.cached_property
    def X(self):
        return np.ascontiguousarray(sample(self.load(), self.max_rows), np.float32)

    @property
    def units(self):
        return self.shape[0] * self.shape[1]

    @property
    def start(self):
        """Random rows as an initial map, the same for every contender."""
        rng = np.random.default_rng(0)
        rows = rng.choice(len(self.X), self.units, replace=len(self.X) < self.units)
        return self.X[rows].reshape(*self.shape, -1)

    @property
    def sigmas(self):
        """Ten batch epochs, geometric from a quarter of the shorter side towards 0.5."""
        return np.geomspace(min(self.shape) / 4, 0.5, 10, endpoint=False)


def sample(X, count):
    """At most `count` random rows, in their order."""
    if count is None or count >= len(X):
        return X
    return X[np.sort(np.random.default_rng(0).choice(len(X), count, replace=False))]


LARGE = ("cells10", "cells", "bigmap", "fashion", "pixels", "embeddings")
HELD_OUT = ("ocean", "patches", "flow")  # nothing in the library is tuned on these
NOISE = ("noise8", "noise32", "noise100", "noise256")
WORKLOADS = (
    Workload("faces", faces, (20, 20)),
    Workload("iris", iris, (15, 15)),
    Workload("cells10", cells, (10, 10)),
    Workload("cells", cells, (30, 30)),
    Workload("bigmap", cells, (100, 100)),
    Workload("fashion", fashion, (30, 30)),
    Workload("pixels", pixels, (32, 32)),
    Workload("embeddings", embeddings, (32, 32)),
    Workload("ocean", ocean, (44, 66)),
    Workload("patches", patches, (25, 35)),
    Workload("flow", flow, (22, 31)),
    Workload("noise8", noise(100_000, 8), (20, 20)),
    Workload("noise32", noise(50_000, 32), (30, 30)),
    Workload("noise100", noise(50_000, 100), (30, 30)),
    Workload("noise256", noise(20_000, 256), (20, 20)),
)
