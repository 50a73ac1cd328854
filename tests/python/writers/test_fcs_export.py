from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flashsom
from flashsom import SOM, SOMClustering, SOMRegressor, export
from flashsom.readers.formats.fcs_segments import read_segments

OURS = ["unit", "row", "col", "distance", "cluster"]
LAYOUT = {"PAR", "BEGINDATA", "ENDDATA", "BEGINSTEXT", "ENDSTEXT", "ORIGINALITY", "NEXTDATA"}
LAYOUT |= {"BEGINANALYSIS", "ENDANALYSIS"}
STORED = np.random.default_rng(0).integers(0, 1024, (50, 3))
NAMES = {0: "CD4/CD8 γδ", 1: "/B/"}


@pytest.fixture(autouse=True)
def small_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flashsom.readers.formats.fcs_segments.CELLS_PER_RUN", 48)


def write(name, dtype="<f4", more=b"", after=b"", **changed):
    data, start = STORED.astype(dtype).tobytes(), 1024
    end = start + len(data) - 1
    keywords = {"BYTEORD": "1,2,3,4" if dtype[0] == "<" else "4,3,2,1", "PAR": 3, "TOT": 50}
    keywords |= {"DATATYPE": {"f4": "F", "f8": "D", "u2": "I"}[dtype[1:]], "MODE": "L"}
    keywords |= {"BEGINDATA": start, "ENDDATA": end, "NEXTDATA": 0}
    for n, channel in enumerate(["FSC", "FL1", "FL2"], 1):
        keywords |= {f"P{n}N": channel, f"P{n}B": 8 * int(dtype[2]), f"P{n}R": 1024}
        keywords[f"P{n}E"] = "4,1" if n == 2 and dtype[1] == "u" else "0,0"
    keywords |= {"SPILLOVER": "2,FL1,FL2,1,0.2,0,1"} | changed
    text = ("/" + "".join(f"${key}/{value}/" for key, value in keywords.items())).encode() + more
    offsets = [58, 57 + len(text), start, end, *((end + 1, end + len(after)) if after else (0, 0))]
    head = "FCS3.1    " + "".join(f"{offset:>8}" for offset in offsets)
    Path(name).write_bytes((head.encode() + text).ljust(start) + data + after)
    return name


def fitted(path):
    return SOMClustering(SOM((3, 2)), 2).fit(flashsom.read(path, cofactor=5))


def second_reading(path):
    flowio = pytest.importorskip("flowio")
    file = flowio.FlowData(str(path))
    return file, pd.DataFrame(file.as_array(preprocess=False), columns=file.pnn_labels)


def assert_kept(source, output):
    before, after = read_segments(Path(source)), read_segments(Path(output))
    kept = {key: value for key, value in before.keywords.items() if key not in LAYOUT}
    assert {key: after.keywords[key] for key in kept} == kept
    stored = before.records(0, before.events)
    assert_array_equal(after.records(0, after.events)[:, : stored.shape[1]], stored)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", "<u2", ">u2"])
def test_channels_and_keywords_are_kept_and_ours_follow(dtype):
    model = fitted(write("t.fcs", dtype, b"Vendor/a//b/$SRC//$OP/me/")).relabel(NAMES)
    assert export("t.fcs", model, "o.fcs") == 50
    assert_kept("t.fcs", "o.fcs")
    file, events = second_reading("o.fcs")
    assert list(events) == ["FSC", "FL1", "FL2", *OURS]
    assert_array_equal(events.iloc[:, :3], STORED)
    names = [file.text[f"flashsom_cluster_{code:.0f}"].strip() for code in events["cluster"]]
    assert names == model.labels_.tolist()
    distances, units = model.som_.winners("t.fcs")
    assert_array_equal(events["unit"], units[:, 0])
    assert_allclose(file.as_array()[:, 6], distances[:, 0], 1e-4)
    assert (file.text["op"], file.text["vendor"]) == ("me", "a/b")
    assert_array_equal(flashsom.read("o.fcs").X, flashsom.read("t.fcs").X)


def test_other_segments_and_foreign_bytes_survive_a_move_of_the_events(monkeypatch):
    monkeypatch.setattr("flashsom.writers.fcs_segments.ROOM", 1)
    monkeypatch.setattr("flashsom.writers.fcs_segments._BYTES_AT_ONCE", 100)
    write("t.fcs", more=b"$CYT/Caf\xe9/", after=b"/gate/1/", ORIGINALITY="Original")
    export("t.fcs", fitted("t.fcs"), "o.fcs")
    assert_kept("t.fcs", "o.fcs")
    assert b"/$CYT/Caf\xe9/" in Path("o.fcs").read_bytes()
    file = second_reading("o.fcs")[0]
    assert (file.analysis, file.text["originality"]) == ({"gate": "1"}, "Appended")


def test_events_past_the_headers_digits_are_placed_by_keywords(monkeypatch):
    monkeypatch.setattr("flashsom.writers.fcs_segments._LAST_IN_HEADER", 2000)
    export(write("t.fcs"), fitted("t.fcs"), "o.fcs")
    assert Path("o.fcs").read_bytes()[26:42].split() == [b"0", b"0"]
    assert_kept("t.fcs", "o.fcs")


def test_a_second_export_keeps_the_channels_of_the_first():
    model = fitted(write("t.fcs"))
    export("t.fcs", model, "o.fcs")
    export("o.fcs", model.relabel({0: 5, 1: 9}), "p.fcs")
    events = second_reading("p.fcs")[1]
    assert_array_equal(events["cluster"], model.labels_)
    assert_array_equal(events["cluster2"], 5 + 4 * model.labels_)
    assert flashsom.read("p.fcs").feature_names == ["FSC", "FL1", "FL2"]


def test_files_are_joined_only_if_their_values_mean_the_same():
    model = fitted(write("a.fcs", SRC="one"))
    export(["a.fcs", write("b.fcs", SRC="two")], model, "o.fcs")
    file, events = second_reading("o.fcs")
    assert_array_equal(events.iloc[:, :3], np.vstack([STORED, STORED]))
    assert events["file"].tolist() == [0] * 50 + [1] * 50
    found = [file.text[key] for key in ("src", "flashsom_file_1", "flashsom_file_1_src")]
    assert found == ["one", "b.fcs", "two"]
    files = ["a.fcs", write("c.fcs", SPILLOVER="2,FL1,FL2,1,0.3,0,1")]
    with pytest.raises(ValueError, match=r"c\.fcs differ in \$SPILLOVER.*\{name\}"):
        export(files, model, "p.fcs")
    export(files, model, "{name}-out.fcs")
    assert_kept("c.fcs", "c-out.fcs")


def test_whole_numbers_cannot_hold_negative_predictions():
    model = SOMRegressor(SOM((3, 2))).fit(write("t.fcs", "<u2"), -STORED[:, 0])
    with pytest.raises(ValueError, match="negative"):
        export("t.fcs", model, "o.fcs")


@pytest.mark.parametrize("name", ["o.csv", "o.h5ad"])
def test_tables_get_the_measurements_without_the_arcsinh(name):
    pytest.importorskip("anndata" if name == "o.h5ad" else "pandas")
    model = SOM((3, 2)).fit(flashsom.read(write("t.fcs"), columns=["FL2", "FL1"], cofactor=5))
    export("t.fcs", model, name)
    found = flashsom.read(name, columns=["FSC", "FL1", "FL2"])
    assert_array_equal(found.X.astype(np.float32), flashsom.read("t.fcs").X)
    assert_array_equal(model.predict(name), model.labels_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_becomes_a_new_file(dtype):
    table = pd.DataFrame(STORED / 7, columns=["CD3", "a,b", "unit"]).astype(dtype)
    model = SOMClustering(SOM((3, 2)), 2).fit(table)
    more = table.assign(sample=["x", "y|z"] * 25, id=[f"cell {n}" for n in range(50)])
    with pytest.warns(UserWarning, match="Not written.*: id"):
        export(more, model, "o.fcs")
    file, events = second_reading("o.fcs")
    assert list(events) == ["CD3", "a;b", "data_unit", "sample", *OURS]
    assert_array_equal(events.iloc[:, :3], table)
    assert_array_equal(events["cluster"], model.labels_)
    assert file.pns_labels[1] == "a,b"
    assert (events["sample"][1], file.text["flashsom_sample_1"]) == (1, "y|z")


def test_features_that_are_spelled_as_codes_stay_numbers():
    hours = STORED[:, 0] % 24
    pd.DataFrame({"hour": [f"{h:02}" for h in hours], "x": STORED[:, 1]}).to_csv("t.csv")
    export("t.csv", SOM((2, 2)).fit(flashsom.read("t.csv", columns=["hour", "x"])), "o.fcs")
    assert_array_equal(second_reading("o.fcs")[1]["hour"], hours)


def test_a_clock_is_judged_on_all_its_events(monkeypatch):
    monkeypatch.setattr("flashsom.readers.formats.fcs._LEAST_IN_ORDER", 10)
    rising = np.arange(50.0)
    table = pd.DataFrame({"x": STORED[:, 0], "rises": rising, "wraps": rising % 32})
    export(table, SOM((2, 2)).fit(table), "o.fcs")
    monkeypatch.setattr("flashsom.readers.formats.fcs_segments.CELLS_PER_RUN", 7 * 16)
    assert flashsom.read("o.fcs").feature_names == ["x", "wraps"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_real_instruments(shared_data, monkeypatch):
    monkeypatch.setattr("flashsom.readers.formats.fcs_segments.CELLS_PER_RUN", 1 << 16)
    paths = sorted((shared_data / "instruments").glob("*.fcs"))
    assert paths
    for path in paths:
        model = SOMClustering(SOM((2, 1), epochs=2), 1).fit(
            flashsom.read(path, cofactor=150, compensate=False)
        )
        export(path, model, "o.fcs")
        assert_kept(path, "o.fcs")
        stored = np.hstack([np.array(run, float) for run in read_segments(path).runs()]).T
        events = second_reading("o.fcs")[1]
        assert_array_equal(events.iloc[:, :-5], stored)
        assert_array_equal(events["unit"], model.som_.labels_)
