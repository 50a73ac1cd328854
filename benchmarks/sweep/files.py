"""Every reader, and the commands (in this process, so without Python's start-up)."""

import contextlib
import io
from functools import partial

import flowio
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import flashsom
from benchmarks.sweep.scene import Case
from flashsom.cli import main


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


def write_csv(X, path, **options):
    frame(X).to_csv(path, index=False, **options)


def write_sompak(X, path):
    np.savetxt(path, X, "%g", header=str(X.shape[1]), comments="")


def write_lrn(X, path):
    n, d = X.shape
    header = f"{n}\n{d + 1}\n9{' 1' * d}\nKey {' '.join(frame(X))}"
    np.savetxt(path, np.column_stack([np.arange(n), X]), "%g", "\t", header=header, comments="% ")


def write_fcs(X, path):
    with path.open("wb") as file:
        flowio.create_fcs(file, X.ravel(), list(frame(X)))


def write_images(X, path):
    path.mkdir()
    for i, row in enumerate(X[: len(X) // 50]):
        Image.fromarray(np.uint8(127 + 127 * np.resize(row, (32, 32)))).save(path / f"{i}.png")


def reader(name, write, peer, theirs):
    return Case(
        f"read {name}",
        lambda s: flashsom.read(s.folder / name),
        peer,
        lambda s: theirs(s.folder / name),
        prepare=lambda s: write(s.X, s.folder / name),
    )


def command(title, *arguments):
    name = title.split()[0]

    def prepare(s):
        if not (s.folder / "data.parquet").exists():
            frame(s.X).to_parquet(s.folder / "data.parquet")
            flashsom.SOMClustering(s.unfitted(), 5).fit(frame(s.X)).save(s.folder / "data.som")
            (s.folder / "names.csv").write_text("0,first\n1,second\n2,first\n")
            pd.Series(np.arange(len(s.X)) % 4).to_csv(
                s.folder / "groups.csv", index=False, header=["group"]
            )

    def run(s):
        with contextlib.chdir(s.folder), contextlib.redirect_stdout(io.StringIO()):
            if status := main([name, *arguments]):
                raise SystemExit(status)

    return Case(f"flashsom {title}", run, prepare=prepare)


EUROPEAN = {"sep": ";", "decimal": ","}
CASES = [
    reader("a.csv", write_csv, "pandas", pd.read_csv),
    reader(
        "semicolons.csv", partial(write_csv, **EUROPEAN), "pandas", partial(pd.read_csv, **EUROPEAN)
    ),
    reader(
        "a.csv.gz",
        partial(write_csv, compression={"method": "gzip", "compresslevel": 1}),
        "pandas",
        pd.read_csv,
    ),
    reader(
        "a.xlsx",
        lambda X, to: frame(X[: len(X) // 20]).to_excel(to, index=False),
        "pandas",
        pd.read_excel,
    ),
    reader(
        "a.parquet",
        lambda X, to: frame(X).to_parquet(to),
        "pandas",
        lambda path: pd.read_parquet(path).to_numpy(),
    ),
    reader("a.npy", lambda X, to: np.save(to, X), "NumPy", partial(np.load, mmap_mode="r")),
    reader("a.npz", lambda X, to: np.savez(to, X=X), "NumPy", lambda path: np.load(path)["X"]),
    reader("a.fcs", write_fcs, "FlowIO", lambda path: flowio.FlowData(path).as_array()),
    reader("a.dat", write_sompak, "pandas", partial(pd.read_csv, sep=" ", skiprows=1, header=None)),
    reader("a.lrn", write_lrn, "pandas", partial(pd.read_csv, sep="\t", skiprows=4, header=None)),
    reader(
        "a.svm",
        lambda X, to: dump_svmlight_file(X * (X > 0.05), X[:, 0] > 0, str(to)),
        "scikit-learn",
        load_svmlight_file,
    ),
    reader(
        "images",
        write_images,
        "Pillow",
        lambda path: np.array([Image.open(p) for p in path.iterdir()]),
    ),
    command("train", "data.parquet", "-o", "out.som", "--shape", "20x20", "--clusters", "5"),
    command("describe", "data.som", "data.parquet", "-o", "out.csv"),
    command("describe --by", "data.som", "data.parquet", "--by", "groups.csv"),
    command("relabel", "data.som", "names.csv", "-o", "named.som"),
    command("map", "data.som", "data.parquet", "-o", "out.csv"),
    command("plot", "data.som", "data.parquet", "--kind", "hits", "-o", "out.png"),
    command("report", "data.som", "data.parquet", "-o", "out.html"),
    command("info"),
]
