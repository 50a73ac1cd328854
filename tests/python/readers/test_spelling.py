import pytest

from flashsom import read
from flashsom.readers.spelling import with_classes_as_written


def kinds(tmp_path, cells, **options):
    """The annotation that these cells give, from two files that share them."""
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, own in zip(paths, (cells[:2], cells[2:]), strict=True):
        path.write_text("x,kind\n" + "".join(f"0.5,{cell}\n" for cell in own))
    options["columns"] = ["x"]
    kind = with_classes_as_written(read(paths, **options), paths, options).annotations["kind"]
    return kind.astype(object).where(kind.notna(), None).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.1", "1.2", "1.10"],
        ["1", "2", "NA", "1"],
        ["DE", "NA", "null", "DE"],
        ["NA", "NA", "NA"],
        [f"1.{i}" for i in range(1, 30)],
    ],
)
def test_classes_keep_their_spelling(cells, tmp_path):
    assert kinds(tmp_path, [*cells, ""]) == [*cells, None]


def test_a_measurement_stays_numbers_however_its_whole_numbers_are_written(tmp_path):
    cells = ["NA", "-0.0", "0", "5.0", "5", *(f"{i}.50" for i in range(30))]
    assert kinds(tmp_path, cells) == [None, 0, 0, 5, 5, *(i + 0.5 for i in range(30))]


def test_an_explicit_choice_is_obeyed(tmp_path):
    assert kinds(tmp_path, ["1.1", "1.10", "NA"], verbatim=False) == [1.1, 1.1, None]
    assert kinds(tmp_path, ["DE", "NA", "?"], missing="?") == ["DE", "NA", None]


def test_verbatim_can_name_some_annotations(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,a,b\n0.5,1.10,1.10\n0.5,2,2\n")
    assert read(path, columns="x", verbatim=["b"]).annotations.iloc[0].tolist() == [1.1, "1.10"]
