import bz2
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from flashsom import read

BODY = "a,1.5,20\nb,2.5,35\nc,0.5,17\n"
X = [[1.5, 20], [2.5, 35], [0.5, 17]]


@pytest.fixture
def table(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "k,x,y\n" + BODY,
        "k, x, y\n" + BODY.replace(",", ", "),
        "sep=,\nk,x,y\n" + BODY,
        "Survey,,\n,,\nk,x,y\n" + BODY,
        "Operator,Ann\nRows,3\n\nk,x,y\n" + BODY,
        ",Size,\nk,x,y\n" + BODY,
        "k ,x ,y \n" + BODY + "\x1a",
        '"x" "y"\n"a" 1.5 20\n"b" 2.5 35\n"c" 0.5 17\n',
        "# x y\n1.5 20\n2.5 35\n0.5 17\n",
        "x\t\ty\n  1.5\t20\n  2.5 \t 35\n  0.5\t17\n",
        ",x,y\n7,1.5,20\n3,2.5,35\n9,0.5,17\n",
        "x,y,note\n1.5,20\n2.5,35,two\n0.5,17\n",
        'x,y,note\n1.5,20,"one,\ntwo"\n2.5,35,5" nail\n0.5,17,z\n',
        "x,y\n1.5,20,,\n2.5,35\n0.5,17,\n",
        "x;y\n1,5 €;2000%\n2,5 €;3.500,0%\n0,5 €;1 700%\n",
        "x,y\n+1.5,２０\n25e-1,35.\n.5,017\n",  # noqa: RUF001
    ],
)
def test_tables_as_people_save_them_give_the_clean_numbers(table, text):
    data = read(table(text))
    assert_array_equal(data.X, X)
    assert data.feature_names == ["x", "y"]


def test_a_header_is_found_by_number_below_any_preamble(table):
    assert_array_equal(read(table('gain;"5\n' * 301 + "k,x,y\n" + BODY), header=301).X, X)


def test_a_row_of_totals_is_left_out_aloud(table):
    with pytest.warns(UserWarning, match=r"totals \(line 5\)"):
        assert_array_equal(read(table("k,x,y\n" + BODY + "Total,4.5,72\n")).X, X)


def test_negative_numbers_are_read_as_accounts_write_them(table):
    data = read(table("date,x\n45000,1.5-\n45001,(2.5)\n45007,−3\n"))
    assert (data.X.ravel().tolist(), data.set_aside) == ([-1.5, -2.5, -3], {"date": "dates"})


def test_a_row_of_units_is_skipped_aloud(table):
    with pytest.warns(UserWarning, match="Line 2"):
        data = read(table("k,x,y\n,mm,g\n" + BODY))
    assert (data.feature_names, data.X.tolist()) == (["x", "y"], X)


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        (
            "x,y\n1,2\n\n3,oops\n5,6\n",
            "line 4, column 'y'.*missing='oops'",
            {"missing": "oops"},
            [[1, 2], [3, nan], [5, 6]],
        ),
        (
            "x,y\nnd,nd\n3,4\nnd,6\n7,8\n",
            "line 2, column 'x'",
            {"missing": "nd"},
            [[nan, nan], [3, 4], [nan, 6], [7, 8]],
        ),
        (
            "1.5,oops,3\n2.5,4,5\n3,4,1\n",
            "line 1.*header=None",
            {"header": None, "missing": "oops"},
            [[1.5, nan, 3], [2.5, 4, 5], [3, 4, 1]],
        ),
        (
            "x\ty\n1,234\t5\n2,500\t6\n",
            "line 2, column 'x'.*decimal",
            {"decimal": ","},
            [[1.234, 5], [2.5, 6]],
        ),
        (
            "x;y\n1.234;5\n2.500;6\n",
            "line 2, column 'x'.*decimal",
            {"decimal": ","},
            [[1234, 5], [2500, 6]],
        ),
        ("1,5\n2,3\n", "line 2.*separator=','", {"separator": ","}, [[1, 5], [2, 3]]),
        ("x\ty\n955\t5\n1.360\t6\n", "line 3, column 1", {"decimal": ","}, [[955, 5], [1360, 6]]),
        ("1,5\n2,3\n", "line 2.*decimal=','", {"decimal": ","}, [[1.5], [2.3]]),
        ("x,y\nmm,g\n1,2\n3,4\n", "header=0.*header=1", {"header": 1}, [[1, 2], [3, 4]]),
        ("k,2001,2002\na,7,3\nb,4,2\n", "line 1.*header=0", {"header": 0}, [[7, 3], [4, 2]]),
        (
            "400,402,404\n.1,.3,.2\n.4,.1,.2\n",
            "line 1.*header=0",
            {"header": 0},
            [[0.1, 0.3, 0.2], [0.4, 0.1, 0.2]],
        ),
        (
            "x,y\n1,-inf\n3,4\n",
            "line 2, column 'y'.*infinite",
            {"missing": "inf"},
            [[1, nan], [3, 4]],
        ),
        ("é,y\n1,2\n".encode("cp1252"), "encoding", {"encoding": "cp1252"}, [[1, 2]]),
        ("x\ty\n1\t2\n".encode("utf-16"), "encoding", {"encoding": "utf-16"}, [[1, 2]]),
    ],
)
def test_doubt_is_refused_with_the_option_that_settles_it(table, text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read(table(text))
    assert_array_equal(read(table(text), **options).X, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("size, mm,y\n1.5,2\n3.5,4\n", "line 2 has 2 cells"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("x,y\n1,2\n4,5,6\n6,7\n8,9\n", "line 3 has 3 cells"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n1 2 3\n", "line 3 has 2 cells"),
        ("x,y\n" + "1,2\n" * 300 + "1\x002,3\n", "line 302 holds a NUL"),
        ("x,y\n" + "1,2\n" * 300 + "3", "line 302 has 1 cells"),
        ("x;y\n1,5;2\n2,5;3\n3.5;4\n", "line 4, column 'x'.*decimal"),
        ("x,y\n1,2\n3,4\nx,y\n5,6\n7,8\n", "line 4, column 'x'"),
        ("x,y\n1,2\n3,4\nSource,6\n", "line 4, column 'x'"),
    ],
)
def test_damage_is_refused_by_its_line(table, text, message):
    with pytest.raises(ValueError, match=message):
        read(table(text))


@pytest.fixture
def one_row_blocks(monkeypatch):
    monkeypatch.setattr("flashsom.readers.tables.blocks.BLOCK_CHARACTERS", 1)
    monkeypatch.setattr("flashsom.readers.tables.blocks._CHARACTERS_PER_COLUMN", 0)
    monkeypatch.setattr("flashsom.readers.tables.delimited.HEAD_ROWS", 4)


@pytest.mark.parametrize("row", ["0,2,3", "1,2,3\n2,2,3", "1"])
def test_a_row_of_the_wrong_length_is_seen_at_the_start_of_a_block(table, one_row_blocks, row):
    with pytest.raises(ValueError, match="line 7 has"):
        read(table("x,y\n" + "1.5,2\n" * 5 + row + "\n1,2\n"))


@pytest.mark.parametrize("stray", ["", '5"'])
def test_blocks_join_across_quoted_line_ends_and_blank_lines(table, one_row_blocks, stray):
    data = read(table("x,k\n" + "1.5,a\n" * 4 + f'2,{stray}\n\n\n3,"b\nc"\nNA,d\n4,7\n'))
    assert_array_equal(data.X[4:, 0], [2, 3, nan, 4])
    assert data.annotations["k"][5] == "b\nc"


@pytest.mark.parametrize(("separator", "cell"), [(";", "2,5"), (";", "2.5"), ("\t", "2,5")])
def test_a_decimal_mark_first_met_far_down_is_read(table, separator, cell):
    text = f"x{separator}y\n" + f"1{separator}2\n" * 400 + f"3{separator}{cell}\n"
    assert read(table(text)).X[-1].tolist() == [3, 2.5]


def test_a_line_of_nas_is_a_row_but_bare_separators_are_not(table):
    assert_array_equal(read(table("x,y\n1,2\n,\nNA,NA\n3,4\n,\n")).X, [[1, 2], [nan, nan], [3, 4]])


def test_ids_text_and_dates_are_annotations_and_keep_their_form(table):
    data = read(
        table(
            "code,when,x,user_id,y,k\n"
            + "".join(f"00{i},2020-01-0{i},{i}.5,{2**60 + i},3, None\n" for i in (5, 2, 7, 3, 9))
        )
    )
    assert data.feature_names == ["x", "y"]
    assert data.annotations.iloc[0].tolist() == ["005", "2020-01-05", str(2**60 + 5), "None"]
    assert data.set_aside == {"code": "an id", "when": "text", "user_id": "an id", "k": "text"}


def test_leading_row_numbers_are_set_aside_unless_asked_for(table):
    path = table("".join(f"{i},{i * i}.5,7\n" for i in range(1, 7)))
    assert read(path).X.shape == (6, 2)
    assert read(path).options == {"columns": [1, 2]}
    assert read(path, columns=[2, 0]).X[-1].tolist() == [7, 6]


def test_numbers_with_units_are_not_dropped_quietly(table):
    with pytest.warns(UserWarning, match="'w' is set aside"):
        assert read(table("x,w\n1,12 kg\n2,14 kg\n")).feature_names == ["x"]


def test_columns_are_chosen_in_order_and_the_rest_are_annotations(table):
    path = table("k,x,y\n" + BODY)
    assert_array_equal(read(path, columns=["y", "x"]).X, np.fliplr(X))
    assert read(path, exclude="y").annotations["y"].tolist() == [20, 35, 17]
    with pytest.raises(ValueError, match=r"no column 'z'.*k, x, y"):
        read(path, exclude="z")
    with pytest.raises(ValueError, match=r"Is it 'x'\? It has k, x, y"):
        read(path, columns="xx")
    with pytest.raises(TypeError, match="separator"):
        read(path, sep=",")


def test_a_repeated_far_value_is_refused_until_it_is_named(table, recwarn):
    values = np.random.default_rng(0).normal(10, 2, (100, 2)).round(1)
    values[::10, 1] = -200
    path = table(pd.DataFrame(values, columns=["x", "y"]).to_csv(index=False))
    assert np.isnan(read(path, missing=-200).X).sum() == 10
    assert not recwarn.list
    with pytest.raises(ValueError, match=r"in y.*missing=-200.*real=-200"):
        read(path)
    data = read(path, real=-200)
    assert (data.X.min(), data.options["real"]) == (-200, [-200])


def test_several_files_are_matched_by_name(table):
    first, second = table("k,x,y\n" + BODY, "a.csv"), table("y;x\n9;0,25\n", "b.csv")
    data = read([first, second])
    assert_array_equal(data.X, [*X, [0.25, 9]])
    assert data.annotations["file"].tolist() == ["a.csv"] * 3 + ["b.csv"]
    with pytest.raises(ValueError, match=r"c\.csv.*no column 'y'"):
        read([first, table("x,z\n1,2\n", "c.csv")])
    with pytest.warns(UserWarning, match="lacks them: z"):
        read([first, table("x,y,z\n1,2,3\n", "d.csv")])


def test_compressed_tables_are_read(table, tmp_path):
    text = ("k,x,y\n" + BODY).encode()
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", text)
    for path in (
        table(bz2.compress(text), "t.csv.bz2"),
        table(lzma.compress(text), "T.CSV.XZ"),
        tmp_path / "t.zip",
    ):
        assert_array_equal(read(path).X, X)


def test_a_workbook_is_read_below_its_title_from_the_sheet_that_has_data(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    sheet = book.create_sheet("data")
    day = pd.Timestamp("2020-01-02").to_pydatetime()
    for row in (
        ["Title"],
        [],
        [None, "day", "x", "y"],
        [None, day, 1.5, "20"],
        [],
        [None, day, 2.5, "NA"],
    ):
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    data = read(path)
    assert_array_equal(data.X, [[1.5, 20], [2.5, nan]])
    assert data.set_aside == {"day": "dates"}
    sheet["C6"], book.active["A1"] = "oops", 7
    book.save(path)
    with pytest.raises(ValueError, match=r"several sheets.*`sheet`"):
        read(path)
    with pytest.raises(ValueError, match="row 6, column 'x'"):
        read(path, sheet="data")


def test_parquet_keeps_its_types_and_sets_its_index_aside(tmp_path):
    pytest.importorskip("pyarrow")
    columns = {
        "zip": ["010", "020"],
        "x": pd.array([1, None], "Int64"),
        "y": [0.5, 2],
        "l": [[1], [2, 3]],
    }
    pd.DataFrame(columns, index=[9, 4]).to_parquet(tmp_path / "t.parquet")
    data = read(tmp_path / "t.parquet")
    assert_array_equal(data.X, [[1, 0.5], [nan, 2]])
    assert data.annotations[["zip", "index"]].to_numpy().tolist() == [["010", 9], ["020", 4]]


@pytest.mark.parametrize(
    ("columns", "rows", "index"),
    [([0], None, True), (range(4), None, False), ([30, 0, 15], list("abcdefgh"), True)],
)
def test_a_header_of_numbers_from_pandas_never_becomes_a_row(table, columns, rows, index):
    counts = np.random.default_rng(0).integers(0, 40, (8, len(columns)))
    counts[1] = 0
    path = table(pd.DataFrame(counts, rows, columns).to_csv(index=index, sep="\t"))
    assert_array_equal(read(path, header=0).X, counts)
    if len(columns) == 1:
        assert_array_equal(read(path).X, counts)
    else:
        with pytest.raises(ValueError, match="`header=0` if it names"):
            read(path)


@pytest.mark.parametrize("before", [3, 400])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "rows",
    [
        '"a,1.5,u,v\nb,2.5,u,v\nc",3.5,u,v\n',
        'a,1.5,"u,v\nb,2.5,5",v\n',
        'a,1.5,"u,v\nb,2.5,u,5"\n',
        'a,1.5,u,"\nb,2.5,u,"\n',
        '"a,1.5,u,v\n"b",2.5,u,v\n',
        'a,1.5,u,"v\nb,NA,u,v\n',
    ],
)
def test_a_stray_quote_that_swallows_rows_is_refused_by_its_line(table, rows, separator, before):
    text = "k,x,m,n\n" + "z,0.5,u,v\n" * before + rows + "z,0.5,u,v\n" * 3
    with pytest.raises(ValueError, match=f"line {before + 2} opens a quote"):
        read(table(text.replace(",", separator)))


def test_a_stray_quote_in_the_header_is_refused(table):
    with pytest.raises(ValueError, match="line 1 opens a quote"):
        read(table('x,y,"note\n1,2,5"\n3,4,a\n5,6,b\n'))


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "note", ["a\nb", "red, green, blue\none, two, three\n\nend", "Flat 2, Elm St\n12, Bonn", "1\n2"]
)
def test_quoted_text_of_several_lines_is_one_cell(table, note, position):
    frame = pd.DataFrame(X, columns=["x", "y"])
    frame.insert(position, "note", ["plain", note, "plain"])
    data = read(table(frame.to_csv(index=False, lineterminator="\n")))
    assert (data.X.tolist(), data.annotations["note"][1]) == (X, note)


COUNTS = "{},0,40,12\n{},7,3,55\n{},21,9,2\n{},4,18,6\n"


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        ("gene,0,15,30", "abcd"),
        ("Sample ID,30,0,15", "abcd"),
        ("strain,0,15,30", "abcd"),
        ("strain,1,4,24", ["K12", "B7", "W3", "C1"]),
    ],
)
def test_a_header_of_times_over_counts_never_becomes_a_row(table, header, keys):
    path = table(f"{header}\n{COUNTS.format(*keys)}")
    with pytest.raises(ValueError, match=r"line 1 .*`header=0` if it names"):
        read(path)
    assert read(path, header=0).feature_names == header.split(",")[1:]


@pytest.mark.parametrize(
    ("first", "keys"),
    [("e,1,2,3", "abcd"), ("a,0,15,30", "abab"), ("g0,3,8,20", ["g1", "g2", "g3", "g4"])],
)
def test_a_first_row_of_counts_that_rise_is_data(table, first, keys):
    data = read(table(f"{first}\n{COUNTS.format(*keys)}"))
    assert data.X[:2].tolist() == [[*map(int, first.split(",")[1:])], [0, 40, 12]]


@pytest.mark.parametrize(
    ("name", "head"),
    [("t.txt", "x y\n"), ("t.txt", ""), ("t.dat", "2\n"), ("t.lrn", "% 3\n% 2\n% 1 1\n")],
)
def test_fortran_exponents_are_numbers(table, name, head):
    assert_array_equal(read(table(head + "0.15D+01 2.d1\n25D-01 3.5D1\n.5d0 17\n", name)).X, X)


def test_codes_with_a_d_are_not_fortran_numbers(table):
    assert read(table("well,x\n1D2,1.5\n12D3,2.5\n")).set_aside == {"well": "text"}


def test_na_is_a_missing_label_unless_annotations_are_verbatim(table):
    path = table("land,x\nNA,1.5\n,2.5\n,\nDE,NA\n")
    assert read(path).annotations["land"].fillna("-").tolist() == ["-", "-", "DE"]
    data = read(path, verbatim=True)
    assert data.annotations["land"].fillna("-").tolist() == ["NA", "-", "DE"]
    assert_array_equal(data.X.ravel(), [1.5, 2.5, nan])


def test_the_keys_of_an_lrn_file_can_be_verbatim(table):
    path = table("% 2\n% 2\n% 9 1\n% key x\n007 1.5\n+8 2.5\n", "t.lrn")
    assert read(path, verbatim=True).annotations["key"].tolist() == ["007", "+8"]


def test_the_null_of_well_logs_is_refused_until_it_is_named(table):
    path = table("gamma,density\n80.5,2.3\n-999.25,2.4\n75.1,2.2\n")
    with pytest.raises(ValueError, match=r"missing=-999\.25"):
        read(path)
    assert np.isnan(read(path, missing=-999.25).X[1, 0])
