import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flashsom import read
from flashsom.cli import main

STORED = np.array([[100, 1000, 200], [7, 50, 10], [300, 5, 1]])
SPILL = "2,FL1,FL2,1,0.2,0,1"
COMPENSATED = STORED * [1, 1, 0]
START = 1024


@pytest.fixture
def fcs(tmp_path):
    def write(more="", data=None, name="t.fcs", header=None, after="", **changed):
        data = STORED.astype("<f4").tobytes() if data is None else data
        end = START + len(data) - 1
        keywords = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "PAR": 3, "TOT": 3}
        keywords |= {"BEGINDATA": START, "ENDDATA": end}
        if after:
            keywords |= {"BEGINSTEXT": end + 1, "ENDSTEXT": end + len(after)}
        for n, channel in enumerate(["FSC", "FL1", "FL2"], 1):
            keywords |= {f"P{n}N": channel, f"P{n}B": 32, f"P{n}E": "0,0", f"P{n}R": 1024}
        text = "/" + "".join(f"${k}/{v}/" for k, v in (keywords | changed).items()) + more
        offsets = [58, 57 + len(text), *(header or (START, end)), 0, 0]
        head = "FCS3.1    " + "".join(f"{offset:>8}" for offset in offsets)
        (tmp_path / name).write_bytes((head + text).encode().ljust(START) + data + after.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "arguments",
    [
        {"SPILLOVER": SPILL},
        {"more": f"$SRC//$SPILLOVER/{SPILL}/"},
        {"after": f"/$SPILLOVER/{SPILL}/"},
        {"SPILLOVER": "2,2,3,1,00,0,20,0,00,1,00"},
        {"more": f"SPILL/{SPILL}/transformation/applied/"},
    ],
)
def test_the_spillover_matrix_is_found_and_applied(fcs, arguments):
    data = read(fcs(**arguments))
    assert_allclose(data.X, COMPENSATED, atol=1e-5)
    assert data.compensated


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        (f"SPILL/{SPILL}/transformation/custom/$P2G/2/", "flowCore"),
        ("$SPILLOVER/2,FL1,FL2/", "no numbers"),
        ("$COMP/2,1,-0.2,0,1/", "COMP"),
    ],
)
def test_a_matrix_that_cannot_apply_is_left_aloud(fcs, more, reason):
    with pytest.warns(UserWarning, match=reason):
        data = read(fcs(more))
    assert (data.X.tolist(), data.compensated) == (STORED.tolist(), False)


@pytest.mark.parametrize(
    ("spillover", "problem"),
    [
        ("2,FL1,FL2,1,0.2,0", "is damaged"),
        ("2,FL1,FL9,1,0.2,0,1", "the channel 'FL9', which the file lacks"),
        ("2,FL1,2,1,0.2,0,1", "a channel twice"),
        ("2,FL1,FL2,1,1,1,1", "is singular"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_fault(fcs, spillover, problem):
    with pytest.raises(ValueError, match=f"{problem}.*compensate=False"):
        read(fcs(SPILLOVER=spillover))


def test_files_that_differ_in_compensation_are_pointed_out(fcs):
    with pytest.warns(UserWarning, match=r"a\.fcs, but none to .*b\.fcs"):
        read([fcs(name="a.fcs", SPILLOVER=SPILL), fcs(name="b.fcs")])


@pytest.mark.parametrize(
    ("flags", "line"), [([], "compensated with"), (["--no-compensate"], "no spillover")]
)
def test_train_says_whether_it_compensated(fcs, tmp_path, capsys, flags, line):
    main(["train", str(fcs(SPILLOVER=SPILL)), "-o", str(tmp_path / "m.som"), *flags])
    assert line in capsys.readouterr().out


def integers(size, order="little"):
    data = b"".join(int(value).to_bytes(size, order) for value in STORED.ravel())
    return {"data": data, "DATATYPE": "I"} | {f"P{n}B": 8 * size for n in (1, 2, 3)}


@pytest.mark.parametrize(
    "arguments",
    [
        {"P2E": "5,100"},
        {"P2R": "NA"},
        {"P1S": ""},
        {"header": ("", "")},
        {"name": "t.lmd"},
        {"name": "t.001"},
        integers(3),
        integers(3, "big") | {"BYTEORD": "4,3,2,1"},
        integers(2) | {"data": (STORED + 4096).astype("<u2").tobytes()},
        {"data": np.rec.fromarrays(STORED.T, formats="<u4,<f4,<f4").tobytes(), "P1DATATYPE": "I"},
    ],
)
def test_every_way_to_store_the_events_gives_the_same_values(fcs, arguments):
    data = read(fcs(**arguments))
    assert (data.X.tolist(), data.feature_names) == (STORED.tolist(), ["FSC", "FL1", "FL2"])


def test_gain_divides_linear_channels_only(fcs):
    X = read(fcs(**integers(2), P1G=2, P2G=2, P2E="4,0")).X
    assert_allclose(X[0], [50, 10 ** (4 * 1000 / 1024), 200], 1e-6)


def test_the_header_wins_aloud_when_offsets_disagree(fcs):
    with pytest.warns(UserWarning, match="disagree"):
        assert_array_equal(read(fcs(BEGINDATA=START - 4, ENDDATA=START + 31)).X, STORED)


@pytest.mark.parametrize("count", [2, 4])
def test_a_wrong_count_of_events_is_refused(fcs, count):
    with pytest.raises(ValueError, match=f"declares {count} events"):
        read(fcs(TOT=count))


def test_a_doubled_delimiter_is_part_of_a_marker(fcs):
    assert read(fcs(P2S="CD14//CD19")).feature_names[1] == "CD14/CD19"


@pytest.mark.parametrize("name", ["TIME_MSW", "HDR-T", "Event #", "Event_length"])
def test_clocks_and_counters_are_annotations(fcs, name):
    assert (name in read(fcs(P1N=name)).annotations) == (name != "Event_length")


def test_a_channel_that_never_falls_is_an_annotation(fcs):
    events = np.random.default_rng(0).random((200, 3)).astype("<f4")
    events[:, 2].sort()
    assert read(fcs(data=events.tobytes(), TOT=200)).feature_names == ["FSC", "FL1"]
