"""The rules for headers, footers, ids and codes, and the formats that show in their content."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flashsom import SOM, read
from flashsom.cli import main

X = np.random.default_rng(0).uniform(1, 9, (8, 3)).round(2)


def rows(pattern="{},{},{}"):
    return "".join(pattern.format(*row, i=i, odd=i * 37 % 101) + "\n" for i, row in enumerate(X))


@pytest.fixture
def table(tmp_path):
    def write(text, name="t.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


KEYED = rows("s{i},{},{},{}")
ABC = "k,a,b,c\n" + KEYED


@pytest.mark.parametrize(
    ("text", "names", "warning"),
    [
        ("443,490,560\n" + rows(), "443 490 560", "taken as names"),
        ("compound,88.4,101.2,250.1\n" + KEYED, "88.4 101.2 250.1", "taken as names"),
        (
            '"Source","WDI",\n\n"Updated","2024-01-02",\n\n"Country","Code","1960","1961","1962",\n'
            + rows('"Land {i}","L{i}","{}","{}","{}",'),
            "1960 1961 1962",
            "line 5 are taken as names",
        ),
        ("#a b c\n#deg m/s hPa\n" + rows("{} {} {}"), "a b c", "Line 2"),
        ("a,b,c,k\nu,u,u,d\n,,,class\n" + rows("{},{},{},z"), "a b c", "Line [23]"),
        ("a,b,c\n" + rows("same,{},{},{}"), "a b c", "one name short"),
        (ABC + "Source: survey\n", "a b c", "line 10"),
        (ABC + "Source survey,,,\n", "a b c", "line 10"),
        (ABC + pd.DataFrame(X).describe().to_csv(header=False), "a b c", "line 10"),
        (
            ABC
            + "Mean,{},{},{}\nSpread,{},{},{}\nCV,1,2,3\n".format(*X.mean(0), *X.std(0, ddof=1)),
            "a b c",
            "line 10",
        ),
        ("a,b,c\n" + rows() + "Notes,,\nAll means,,\n", "a b c", "line 10"),
        (ABC + ",,,\nSource: survey,,,\n", "a b c", "line 11"),
        (
            ABC
            + "Mean,{:.2f},{:.2f},{:.2f}\nSD,{:.2f},{:.2f},{:.2f}\n".format(
                *X.mean(0), *X.std(0, ddof=1)
            ),
            "a b c",
            "line 10",
        ),
    ],
)
def test_lines_that_are_not_data_are_left_out_aloud(table, text, names, warning):
    with pytest.warns(UserWarning, match=warning):
        data = read(table(text))
    assert (data.X.tolist(), data.feature_names) == (X.tolist(), names.split())


@pytest.mark.parametrize(
    "text",
    [
        "# checked by hand\n# a much longer remark than that\n#\n" + rows("{} {} {}"),
        rows("{}\t{}\t{}").replace("\t", "\t\t", 1),
        '"a" "b" "c"\n' + rows('"{odd}" {} {} {}'),
        ",Serial No.,a,b,c\n" + rows("{i},{i},{},{},{}"),
        "site,n,a,b,c\n" + rows("s{i},{i},{},{},{}"),
        *(
            f"a,{name},b,c\n" + rows("{},{odd},{},{}")
            for name in ("CUSTID", "record_no", "ID_REF", "id_student", "Unnamed: 0")
        ),
    ],
)
def test_comments_doubled_tabs_and_ids_are_no_features(table, text):
    assert_array_equal(read(table(text)).X, X)


def test_measurements_are_not_taken_for_dates_counters_or_totals(table):
    text = "k,x,month,steps per day\n" + rows("s{i},{},{i},200{odd:03}") + "SD,2.5,8,20000\n"
    assert read(table(text)).X.shape == (9, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("400,402,404,406,408\n" + "900,30,2000,10,700\n5,800,60,3000,20\n" * 4, "header=0"),
        ("443,490,560\n1.5,2,3\n4,2.5,1\n", "header=0"),
        (ABC + "Part: two\n" + KEYED, "line 10 has 1 cells"),
        ("Date,a,b\n" + rows("2001-0{i},{},{},{}"), "4 cells where the table has 3"),
        ("a,b\n" + "1,<LOD\n" * 2001 + "2,3.5\n" + "1,<LOD\n" * 99, "missing='<LOD'"),
        ("k,a,b\n" + rows("s{i},{},{} p"), "column 'b'"),
        ("a,b\n-9999,0\n1,1\n0,5\n1,0\n", "in a.*missing=-9999"),
        (rows("s{i},{},{},{}") + "s9,1,2,-999\n", "in column 4"),
    ],
)
def test_what_the_rules_cannot_tell_is_refused(table, text, message):
    with pytest.raises(ValueError, match=message):
        read(table(text))


@pytest.mark.parametrize("value", [24, 66.21, 711, 1000])
def test_a_far_value_that_is_no_code_passes_without_a_word(table, value):
    assert read(table(rows() + f"1,2,{value}\n" * 3)).X[-1, 2] == value


def test_lines_picks_the_table_out_of_a_file(table):
    path = table("2001 2008\n" + rows("{} {} {}") + "-99.99\nAn index\n", "t.data")
    with pytest.raises(ValueError, match="`lines`"):
        read(path)
    assert_array_equal(read(path, lines=(2, 9)).X, X)
    assert_array_equal(read(path, lines="2-9").X, X)


def test_advice_numbers_columns_as_exclude_does(table, tmp_path, capsys):
    path = table((rows("s{i},{},{},1") + rows("s{i},{},{},2")) * 2)
    main(["train", str(path), "-o", str(tmp_path / "m.som")])
    assert "--exclude 'column 4'" in capsys.readouterr().err.replace('"', "'")


def test_a_map_keeps_the_values_that_were_called_real(table, tmp_path):
    path, som = str(table("a,b,c\n" + rows() + "1,2,999\n" * 2)), str(tmp_path / "m.som")
    assert not main(["train", path, "-o", som, "--real", "999", "--lines", "1-11"])
    assert not main(["map", som, path, "-o", str(tmp_path / "out.csv")])


@pytest.mark.parametrize(
    "text",
    [
        "1 1:2.5 3:4\n0 2:7\n",
        "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2.5\n1 3 4\n2 2 7\n",
    ],
)
def test_sparse_formats_are_known_by_their_content(table, text):
    assert read(table(text)).X.toarray().tolist() == [[2.5, 0, 4], [0, 7, 0]]


def test_times_of_day_are_not_sparse_pairs(table):
    assert read(table("1.5 12:30\n2.5 13:45\n")).X.tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize("second", ["b fixed=2,3", "b"])
def test_sompak_qualifiers_are_not_part_of_a_label(table, second):
    notes = read(table(f"2\n1 2 a weight=5\n4 x {second}\n7 8\n", "t.dat")).annotations
    assert notes["label"].fillna("-").tolist() == ["a", "b", "-"]
    assert notes["weight"].tolist() == [5, 1, 1]


def test_a_parquet_folder_is_read_in_natural_order_with_its_partitions(tmp_path):
    pytest.importorskip("pyarrow")
    for i in range(12):
        (folder := tmp_path / f"g={i // 11}").mkdir(exist_ok=True)
        pd.DataFrame({"a": [i / 2]}).to_parquet(folder / f"part.{i}.parquet")
    data = read(tmp_path)
    assert_array_equal(data.X[:, 0], np.arange(12) / 2)
    assert data.annotations["g"].tolist() == ["0"] * 11 + ["1"]


def test_a_parquet_column_of_vectors_gives_features(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"y": 0.5, "v": [*X, None]}).to_parquet(path := tmp_path / "t.parquet")
    assert read(path).feature_names == ["y", "v[0]", "v[1]", "v[2]"]
    assert_array_equal(read(path, columns="v").X, [*X, [np.nan] * 3])


def test_formulas_without_saved_values_are_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["a", "b", "ratio"], [1.5, 2, None], [3.5, 4, "=A3/B3"]):
        book.active.append(row)
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="formulas in 'ratio'"):
        read(path)
    assert read(path, exclude="ratio").X.tolist() == [[1.5, 2], [3.5, 4]]


@pytest.mark.parametrize(("name", "head"), [("t.dat", "3\n"), ("t.lrn", "% 8\n% 3\n% 1 1 1\n")])
def test_records_are_read_to_the_last_digit(table, name, head):
    text = "".join(" ".join(map(repr, row)) + "\n" for row in (X / 7).tolist())
    assert_array_equal(read(table(head + text, name)).X, X / 7)


@pytest.mark.parametrize("label", ["", " a"])
def test_a_short_record_is_not_padded_with_gaps(table, label):
    with pytest.raises(ValueError, match="line 3 has 2 values"):
        read(table(f"3\n1 x 3{label}\n4 5\n6 7 8{label}\n", "t.dat"))


def test_a_far_first_row_out_of_order_is_not_taken_for_names(table):
    with pytest.raises(ValueError, match="header=None"):
        read(table("90,70,80\n" + rows()))


def test_a_last_row_with_a_long_name_like_the_others_is_no_note(table):
    text = "k,a,b,c\n" + rows("the name of sample {i},{},{},{}") + "the name of sample 8,,,\n"
    assert_array_equal(read(table(text)).X, [*X, [np.nan] * 3])


def test_repeated_doses_are_labels(table):
    path = table("a,b,c,dose\n" + rows("{},{},{},0.5 mg") + rows("{},{},{},placebo"))
    assert read(path).set_aside == {"dose": "text"}


def test_a_day_is_a_date_unless_it_is_a_rate(table):
    path = table("a,b,c,pay day,steps per day\n" + rows("{},{},{},2024011{i},20{odd:03}"))
    assert read(path).set_aside == {"pay day": "dates"}


LONG = np.random.default_rng(1).uniform(1, 9, (40, 3)).round(2)
COUNTED = np.insert(LONG, 1, np.arange(40), axis=1)


@pytest.mark.parametrize(
    ("values", "names", "warning"),
    [
        (COUNTED, None, None),
        (COUNTED, ["a", "n", "b", "c"], None),
        (np.vstack([LONG, [[-200, 1, 2], [-200, 3, 4]]]), ["a", "b", "c"], "value -200"),
        (np.vstack([[90, 70, 80], LONG]), None, "Line 1 is unlike"),
    ],
)
def test_a_map_reads_the_cells_that_it_was_trained_on(table, recwarn, values, names, warning):
    """Release 0.1.0 made features and rows of all these cells."""
    frame = pd.DataFrame(values, columns=names)
    path = table(frame.to_csv(index=False, header=bool(names)))
    som = SOM((3, 3), random_state=0).fit(frame)
    assert_array_equal(som.predict(path), som.predict(frame))
    assert [warning in str(w.message) for w in recwarn] == [True] * bool(warning)


@pytest.mark.parametrize("name", ["LIPID", "URIC ACID", "TOTAL_FLUID"])
def test_a_word_that_ends_in_id_names_a_measurement(table, name):
    assert read(table(f"{name},a,b,c\n" + rows("{odd},{},{},{}"))).feature_names[0] == name


@pytest.mark.parametrize(
    ("other", "advice"), [("female", "categorical='k'"), ("{}", "missing='m'")]
)
def test_words_among_the_features_are_told_from_a_stray_word(table, other, advice):
    with pytest.raises(ValueError, match=advice):
        read(table("k,a\n" + rows(other + ",{}") + "m,2\n"), columns=["k", "a"])


@pytest.mark.parametrize("form", ["{:.3f}", "{:.13g}", "{:.15g}", "{:.12e}", "{:.6E}"])
@pytest.mark.parametrize("decades", [0, 9, 30])
def test_records_of_any_length_and_size_are_rounded_correctly(table, form, decades):
    rng = np.random.default_rng(decades)
    values = rng.uniform(1, 9, (300, 2)) * 10.0 ** rng.integers(-decades, decades + 1, (300, 2))
    cells = [list(map(form.format, row)) for row in values]
    path = table("2\n" + "\n".join(map(" ".join, cells)), "t.dat")
    assert read(path).X.tolist() == [list(map(float, row)) for row in cells]


@pytest.mark.parametrize("last", ["5  6 b", " 5 6 b", "5 6 b ", "5\t6 b", "5 6  b", " \n5 6 b"])
def test_the_spacing_of_records_may_change_far_down(table, last):
    data = read(table("2\n" + "1.25 2.5 a\n" * 7000 + last + "\n", "t.dat"))
    assert (data.X[7000:].tolist(), data.annotations["label"][7000]) == ([[5, 6]], "b")


def test_the_first_infinity_of_a_long_table_is_named(table, monkeypatch):
    monkeypatch.setattr("flashsom.readers.tables.conversion._CELLS_AT_ONCE", 1)
    path = table("a,b\n" + ("1.5,2\n" * 1500 + "3,inf\n") * 2)
    with pytest.raises(ValueError, match="line 1502, column 'b'"):
        read(path)
    assert np.argwhere(np.isnan(read(path, missing="inf").X)).tolist() == [[1500, 1], [3001, 1]]


def test_rows_below_a_subtotal_are_kept(table):
    with pytest.warns(UserWarning, match=r"line 10\) may be a total"):
        data = read(table(ABC + "Total,{},{},{}\nNorway,20,30,25\n".format(*X.sum(0))))
    assert data.X[-1].tolist() == [20, 30, 25]


def test_a_class_called_average_is_no_footer(table):
    text = "k,a,b\n" + "Poor,1,2.5\nAverage,2,3.5\nGood,3,4.5\n" * 5
    with warnings.catch_warnings(action="error"):
        assert read(table(text)).X.shape == (15, 2)


def test_wavelengths_in_a_workbook_are_names_as_it_shows_them(tmp_path):
    pytest.importorskip("openpyxl")
    pd.DataFrame(X, columns=[443, 490, 560]).to_excel(path := tmp_path / "t.xlsx", index=False)
    with pytest.warns(UserWarning, match="taken as names"):
        data = read(path)
    assert (data.feature_names, data.X.tolist()) == (["443", "490", "560"], X.tolist())


def test_a_geo_series_matrix_is_read_through_lines(table):
    start = '!Series_title\t"A study"\n\n!Sample_title\t"p"\t"q"\t"r"\n!series_matrix_table_begin\n'
    body = '"ID_REF"\t"a"\t"b"\t"c"\n' + rows('"{odd}_at"\t{}\t{}\t{}')
    path = table(start + body + "!series_matrix_table_end\n")
    assert_array_equal(read(path, lines=(5, 13)).X, X)


def line(label, values, digits=2):
    return ",".join([label, *(f"{value:.{digits}f}" for value in values)]) + "\n"


@pytest.mark.parametrize(
    "footer",
    [
        line("SD", X.std(0, ddof=1)),
        line("Median", np.median(X, 0)),
        line("Min", X.min(0)) + line("Max", X.max(0)),
        line("Average", X.mean(0), 0),
        line("Mittelwert", X.mean(0)) + line("Stabw", X.std(0, ddof=1)),
        line("All", X.sum(0)),
        line("", X.sum(0)),
        line("Total", X.sum(0)) + "Provisional,,,\n",
        "Source:,A survey,,\n",
        "Source: ONS, 2021\n",
        "End of report,,,\n",
        "END\n",
    ],
)
def test_a_footer_is_left_out_aloud_under_any_name(table, footer):
    with pytest.warns(UserWarning, match="left out") as said:
        assert_array_equal(read(table(ABC + footer)).X, X)
    assert ["line 10" in str(warning.message) for warning in said] == [True]


def test_a_total_of_grouped_thousands_is_proven(table):
    cells = (",".join(f'"{v * 1000:,.1f}"' for v in row) for row in [*X, X.sum(0)])
    text = "".join(f"{k},{row}\n" for k, row in zip([*"abcdefgh", "Total"], cells, strict=True))
    with pytest.warns(UserWarning, match="line 10"):
        assert read(table("k,a,b,c\n" + text)).X.shape == X.shape


@pytest.mark.parametrize("last", ["s", "Max", "N", "SD"])
def test_no_row_of_random_tables_is_taken_for_a_statistic(table, last):
    rng = np.random.default_rng(0)
    for draw in (rng.normal, rng.lognormal, lambda size: rng.integers(1, 9, size)):
        for shape in [(8, 6), (20, 5), (60, 7)]:
            frame = pd.DataFrame(draw(size=shape), [*map("s{}".format, range(shape[0] - 1)), last])
            assert read(table(frame.add_prefix("x").round(2).to_csv())).X.shape == shape


def test_a_table_of_words_keeps_rows_that_read_like_notes(table):
    path = table("k,kind\na,x\nthe one with a long name,y\nb,x\nc,y\n")
    assert len(read(path, header=0, columns="kind", categorical="kind").X) == 4


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("comment", ["# second run of the day", "#", "-----"])
@pytest.mark.parametrize("copies", [1, 40])
def test_comments_between_rows_are_left_out_aloud(table, separator, comment, copies):
    body = rows().replace(",", separator)
    text = f"a{separator}b{separator}c\n{body * copies}{comment}\n{body}"
    with pytest.warns(UserWarning, match=f"left out: line {8 * copies + 2}\\."):
        assert_array_equal(read(table(text)).X, np.tile(X, (copies + 1, 1)))
    path = table(text + separator.join(["1", "oops", "3"]))
    with pytest.warns(UserWarning, match="left"), pytest.raises(ValueError, match="oops") as error:
        read(path)
    assert f"line {8 * copies + 11}," in str(error.value)


def test_a_comment_as_wide_as_the_rows_is_no_row(table):
    with pytest.warns(UserWarning, match="line 9"):
        assert_array_equal(read(table(rows("{} {} {}") + "# 1 2\n")).X, X)


def test_any_number_of_comments_may_stand_above_the_header(table):
    data = read(table("# made in 2021, by hand\n" * 300 + "# a b c\n" + rows("{} {} {}")))
    assert (data.feature_names, data.X.tolist()) == (["a", "b", "c"], X.tolist())


@pytest.mark.parametrize("head", ["", "k,a,b,c\n"])
def test_labels_that_begin_like_comments_are_rows(table, head):
    assert_array_equal(read(table(head + rows("# {i},{},{},{}"))).X, X)


def test_a_long_last_row_is_not_taken_for_a_note(table):
    with pytest.raises(ValueError, match="line 10 has 5 cells"):
        read(table(ABC + "Bank of the United States, Inc,1,2,3\n"))


@pytest.mark.parametrize(
    "head",
    ["time,a,b,c\nTS,m,m,s\n,Avg,Avg,Smp\n", "time,a,b,c\n,sum,sum,sum\nk,,,\n"],
    ids=["logger", "pandas"],
)
def test_the_names_are_found_among_three_header_lines(table, head):
    with pytest.warns(UserWarning, match="Line [23]"):
        data = read(table(head + rows("{i},{},{},{}")))
    assert (data.feature_names, data.X.tolist()) == (["a", "b", "c"], X.tolist())


@pytest.mark.parametrize(
    "text",
    [
        "metabolite,5.2,3.4,7.1\n" + rows("S{odd},{},{},{}"),
        "0,2,3,5,8,10\n" + rows("{0},{1},{2},{2},{1},{0}"),
        "260,280\n" + rows("{},{}"),
    ],
)
def test_numbers_that_may_be_names_never_become_a_row(table, text):
    with pytest.raises(ValueError, match="header=0"):
        read(table(text))


@pytest.mark.parametrize(
    ("name", "span", "is_id"),
    [
        *((name, 9000, True) for name in ("customerNumber", "userid", "InvoiceNo", "JOBID", "p#")),
        ("SEQN", 300, True),
        *((name, 9000, False) for name in ("income", "amountpaid", "lipid", "covid", "bid")),
    ],
)
def test_first_numbers_that_never_repeat_are_ids_by_name_or_by_crowding(table, name, span, is_id):
    values = 10_000 + np.random.default_rng(0).permutation(span)[:100]
    path = table(pd.DataFrame({"k": "x", name: values, "a": np.sqrt(values)}).to_csv(index=False))
    assert read(path).set_aside == {"k": "text"} | ({name: "an id"} if is_id else {})


def test_an_id_in_small_letters_may_stand_anywhere(table):
    assert_array_equal(read(table("a,b,c,customerid\n" + rows("{},{},{},{odd}"))).X, X)


def test_years_are_names_though_most_of_their_columns_are_empty(table):
    with pytest.warns(UserWarning, match="taken as names"):
        data = read(table("Country Name,2000,2001,2002,2003,2004\n" + rows("L{i},{},,,{},{}")))
    assert_array_equal(data.X[:, [0, 3, 4]], X)


@pytest.mark.parametrize("name", ["NO", "key", "Index"])
def test_a_first_measurement_with_the_name_of_a_counter_is_a_feature(table, name):
    text = f"{name},a,b,c\n" + rows("{odd},{},{},{}") * 2
    assert read(table(text)).feature_names == [name, "a", "b", "c"]


def test_rare_counts_among_one_word_are_not_dropped_quietly(table):
    with pytest.warns(UserWarning, match="'b' is set aside"):
        read(table("a,b\n1.5,7\n" + rows("{},ND")))


def test_a_file_of_comments_alone_has_no_rows(table):
    with pytest.raises(ValueError, match="comments but no rows"):
        read(table("# 1 2\n"))


def test_postal_codes_are_no_features_but_padded_months_are(table):
    lines = (
        f"{a},{i * 1777 % 9000 + 7000:05d},{i % 3 + 1:02d},{b}\n" for i, (a, b, _) in enumerate(X)
    )
    path = table("a,zip,month,b\n" + "".join(lines))
    data = read(path)
    assert data.feature_names == ["a", "month", "b"]
    assert data.annotations["zip"][0] == "07000"
    assert read(path, columns=["zip"]).X[0, 0] == 7000
