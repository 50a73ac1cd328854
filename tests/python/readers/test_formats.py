import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse

from flashsom import read
from flashsom.readers import open_rows, read_chunks, stacked
from flashsom.readers.by_suffix import FORMATS

# Rows, features and annotations.
SHAPES = {
    "olivetti.npz": (400, 4096, 1),
    "cytometry/68983.fcs": (19225, 17, 1),
    "cytometry/gatingResult.csv": (19225, 0, 1),
    "cytometry/bodenmiller_bcrxl.npz": (172791, 24, 2),
    "sompak/ex.dat": (3840, 5, 0),
    "sompak/ex_fts.dat": (246, 5, 1),
    "sompak/ex_ndy.dat": (96, 5, 0),
    "sompak/animal.dat": (16, 16, 1),
    "sompak/animali.cod": (120, 16, 0),
    "somtoolbox/iris.data": (150, 4, 1),
    **{
        f"esom/{name}.{suffix}": shape
        for name, n, d, cols in [
            ("Hepta", 212, 3, 82),
            ("Atom", 800, 3, 80),
            ("EngyTime", 4096, 2, 80),
        ]
        for suffix, shape in {
            "lrn": (n, d, 1),
            "cls": (n, 0, 2),
            "wts": (50 * cols, d, 0),
            "bm": (n, 0, 3),
            "umx": (50, cols, 0),
        }.items()
    },
    "somoclu/rgbs.txt": (28, 3, 0),
    "somoclu/rgbs.svm": (28, 3, 0),
    "somoclu/rgbs.lrn": (28, 3, 1),
    "tabular/penguins.csv": (344, 5, 3),
    "tabular/winequality-red.csv": (1599, 12, 0),
    "tabular/AirQualityUCI.csv": (9357, 13, 2),
    "tabular/Concrete_Data.xlsx": (1030, 9, 0),
    "text/sofia_demo.svm": (1000, 47697, 1),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", SHAPES)
def test_public_files_read_to_their_shapes(shared_data, name):
    data = read(shared_data / name, missing=-200 if "AirQuality" in name else None)
    assert (*data.X.shape, data.annotations.shape[1]) == SHAPES[name]
    assert len(data.annotations) == len(data)


def test_somoclus_three_samples_agree(shared_data):
    txt, lrn, svm = (read(shared_data / f"somoclu/rgbs.{s}").X for s in ("txt", "lrn", "svm"))
    assert_array_equal(txt, lrn)
    assert_allclose(svm.toarray(), txt, atol=0.011)


def test_sompak_has_names_gaps_labels_and_comments(tmp_path):
    (path := tmp_path / "t.dat").write_bytes(
        b"2\r\n# \xe4\xff\r\n#n a b\r\n1 x big cat\r\n3 4\r\n\x1a"
    )
    with pytest.raises(ValueError, match="`encoding`"):
        read(path)
    data = read(path, encoding="cp1252")
    assert_array_equal(data.X, [[1, nan], [3, 4]])
    assert (data.feature_names, data.annotations["label"][0]) == (["a", "b"], "big cat")


@pytest.mark.parametrize(
    ("text", "expected"), [("1,2,a\n3,4,b\n", [[1, 2], [3, 4]]), ("2\n7\n5\n", [[2], [7], [5]])]
)
def test_a_dat_without_its_dimension_is_a_plain_table(tmp_path, text, expected):
    (path := tmp_path / "t.data").write_text(text)
    assert_array_equal(read(path).X, expected)


def test_lrn_types_decide_the_features(tmp_path):
    (path := tmp_path / "t.lrn").write_bytes(
        b"# \xc3\xbc\n%2\n%5\n%9\t1\t0\t3\t1\n%Key\tleg length\tnote\tclass\tb\n"
        b"7\t1\ta b\t2\tNaN\n8\t3\tc\t1\t4\n"
    )
    data = read(path)
    assert_array_equal(data.X, [[1, nan], [3, 4]])
    assert data.feature_names == ["leg length", "b"]
    assert data.annotations.iloc[0].tolist() == [7, "a b", 2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.dat", "3\n1 2 3\n1 2\n", "line 3 has 2 values"),
        ("t.dat", "2\n1 2\n1 z\n", "line 3, column 2"),
        ("t.dat", "999999999999\n1 2\n", "limit is 134,217,728"),
        ("t.lrn", "%2000000000\n%2\n%9 1\n1 2\n", "declares 2,000,000,000 rows, but it has 1"),
        ("t.lrn", "%1\n%5\n%9 1\n1 2\n", "5 columns"),
        ("t.wts", "%99999 99999\n%3\n1 2 3\n", "limit is 16,777,216"),
        ("t.svm", "1 1:2\n1 3:1 2:1\n", "line 2"),
        ("t.svm", "1 999999999:2\n", "limit is 134,217,728"),
        ("t.fcs", "x,y\n1,2\n", "FCS"),
        ("t.npz", "x,y\n1,2\n", "t.npz"),
        ("t.xls", "", r"\.xlsx"),
    ],
)
def test_false_headers_and_damage_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


def test_arrays_that_declare_more_than_they_hold_are_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**5)}
    )
    (tmp_path / "t.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    for name in "t.npy", "t.npz":
        with pytest.raises((ValueError, MemoryError), match=name):
            read(tmp_path / name)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[{}]], object))
    np.savez(tmp_path / "t.npz", np.array([[{}]], object))
    for name in "t.npy", "t.npz":
        with pytest.raises(ValueError, match=r"(?i)object"):
            read(tmp_path / name)


def test_later_svm_files_keep_the_first_index_and_width(tmp_path):
    (tmp_path / "a.svm").write_text("0:1 2:3\n")
    (tmp_path / "b.svm").write_text("cat 1:5 # note\n")
    assert_array_equal(
        read([tmp_path / "b.svm", tmp_path / "a.svm"]).X.toarray(), [[0, 5, 0], [1, 0, 3]]
    )
    later = read(tmp_path / "b.svm", **read(tmp_path / "a.svm").options)
    assert (later.X.toarray().tolist(), later.annotations["label"][0]) == ([[0, 5, 0]], "cat")


@pytest.mark.parametrize("order", "CF")
def test_npy_stacks_are_flattened_by_row(tmp_path, order):
    stack = np.arange(24, dtype=np.float32).reshape(2, 3, 4).copy(order)
    np.save(tmp_path / "t.npy", stack)
    data = read(tmp_path / "t.npy")
    assert_array_equal(data.X, np.arange(24).reshape(2, 12))
    assert data.image_shape == (3, 4)
    assert isinstance(data.X, np.memmap) == (order == "C")


def test_a_missing_code_matches_at_the_files_precision(tmp_path):
    np.save(tmp_path / "t.npy", np.float32([[1, -99.9, 5]]))
    assert_allclose(
        read(tmp_path / "t.npy", missing="-99.9", columns=[2, 1], cofactor=5).X,
        [[np.arcsinh(1), nan]],
        1e-6,
    )


def test_npz_gives_names_annotations_or_sparse_rows(tmp_path):
    np.savez(path := tmp_path / "t.npz", X=np.eye(3, 2), names=["a", "b"], y=[4, 5, 6])
    assert (read(path).feature_names, read(path).annotations["y"].tolist()) == (
        ["a", "b"],
        [4, 5, 6],
    )
    np.savez(path, X=np.eye(3), Y=np.ones((1, 2)))
    with pytest.raises(ValueError, match=r"X, Y.*`array`"):
        read(path)
    assert read(path, array="Y").X.tolist() == [[1, 1]]
    sparse.save_npz(path, sparse.csc_matrix(np.eye(3, 2)))
    assert_array_equal(read(path).X.toarray(), np.eye(3, 2))


def test_a_folder_of_images_keeps_its_shape_and_its_subfolders(tmp_path):
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    for folder, image in ("a", pixels), ("b", pixels[..., 0]):
        (tmp_path / folder).mkdir()
        Image.fromarray(image).save(tmp_path / folder / "1.png")
    data = read(tmp_path)
    assert_array_equal(data.X, [pixels.ravel(), pixels[..., 0].repeat(3)])
    assert (data.image_shape, data.annotations["folder"].tolist()) == ((2, 3, 3), ["a", "b"])
    Image.new("L", (5, 5)).save(tmp_path / "c.png")
    with pytest.raises(ValueError, match=r"c\.png is 5×5"):
        read(tmp_path)


def test_fcs_is_compensated_before_the_cofactor_and_the_choice_of_columns(tmp_path):
    flowio = pytest.importorskip("flowio")
    true = np.array([[100.0, 40], [-8, 900]])
    measured = true @ [[1, 0.5], [0.25, 1]]
    with (path := tmp_path / "t.fcs").open("wb") as file:
        events = np.column_stack([[1, 2], measured[:, ::-1]]).ravel().tolist()
        spill = {"spillover": "2,FL1,FL2,1,0.5,0.25,1"}
        flowio.create_fcs(file, events, ["Time", "FL2", "FL1"], ["", "CD8", "CD4"], spill)
    data = read(path, columns=["FL1"], cofactor=5)
    assert_allclose(data.X, np.arcsinh(true[:, :1] / 5), 1e-6)
    assert data.options == {"columns": ["FL1"], "cofactor": 5}
    assert_allclose(read(path, compensate=False).X, measured[:, ::-1])
    assert read(path).annotations["Time"].tolist() == [1, 2]


@pytest.mark.parametrize("held", [0, 1 << 27])
def test_chunks_and_rows_on_disk_equal_the_whole(tmp_path, monkeypatch, held):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr(stacked, "HELD_BYTES", held)
    monkeypatch.setattr("flashsom.readers.formats.parquet.CELLS_PER_CHUNK", 21)
    monkeypatch.setattr("flashsom.readers._ROWS_PER_CHUNK", 4)
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 999, (60, 3)) / 8, columns=[*"abc"])
    frame[:25].to_parquet(tmp_path / "1.parquet")
    frame[25:40][[*"cab"]].to_csv(tmp_path / "2.csv", index=False)
    np.save(tmp_path / "3.npy", frame[40:].to_numpy(np.float32))
    paths, whole = sorted(tmp_path.iterdir()), frame.to_numpy()
    with pytest.warns(UserWarning, match="names no columns"):
        rows, chunks, data = open_rows(paths).X, list(read_chunks(paths)), read(paths)
    assert isinstance(rows, np.ndarray) == bool(held)
    for start, stop in [(0, 60), (3, 5), (24, 41), (25, 25), (59, 99), (60, 60), (9, 2)]:
        assert_array_equal(rows[start:stop], whole[start:stop], strict=True)
    assert max(map(len, chunks)) == 4
    assert_array_equal(np.vstack([chunk.X for chunk in chunks]), whole)
    assert_array_equal(data.X, whole)


@pytest.mark.parametrize("file_format", FORMATS, ids=lambda each: each.reader)
def test_every_listed_format_has_its_reader(file_format):
    assert callable(file_format.load())
