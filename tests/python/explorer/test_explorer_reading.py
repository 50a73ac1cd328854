"""What the page shows can be read, and is what the data holds."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import test_explorer
from matplotlib.colors import to_hex
from PIL import Image
from test_explorer import cell_colors, cells, content, places

import flashsom
from flashsom import SOM, Dataset
from flashsom.cli import main
from flashsom.plot.drawing.colors import EMPTY, PALETTE, UNLABELLED

browser, visit = test_explorer.browser, test_explorer.visit


def ruler(cols):
    """A map of one line, whose unit i has the weight i."""
    return SOM.from_weights(np.arange(float(cols)).reshape(1, cols, 1))


def legend(page):
    return page.locator("#key button").all_text_contents()


def click(page, som, unit):
    x, y = places(page, som)[unit]
    page.click("#sheet", position={"x": x, "y": y})


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "a.html"


@pytest.fixture
def report_of(path, visit):
    """Open the command's report of a table whose feature is x."""

    def run(table, *options):
        Path("t.csv").write_text(table)
        SOM((1, 1)).fit(flashsom.read("t.csv", columns="x")).save("t.som")
        assert main(["report", "t.som", "t.csv", "-o", str(path), *options]) == 0
        page = visit(path)
        page.click("#sheet")
        return page

    return run


def column(page, name):
    """The listed rows' cells under a heading, in the order of the rows' numbers."""
    header, *rows = cells(page, "#nearest")
    return [row[header.index(name)] for row in sorted(rows, key=lambda row: int(row[0]))]


@pytest.mark.parametrize("ratio", [1.5, 2])
def test_a_click_chooses_the_outlined_unit_on_a_dense_screen(ratio, browser, path):
    weights = np.indices((60, 60), float).transpose(1, 2, 0)
    flashsom.report(SOM.from_weights(weights), [[0, 0]], path, clusters=np.zeros((60, 60), int))
    with browser.new_page(device_scale_factor=ratio) as page:
        page.goto(path.as_uri())
        box = page.locator("#map").bounding_box()
        for step in range(40):
            x, y = (box[side] + 100 + step / ratio for side in "xy")
            page.mouse.move(x, y)
            outlined = page.inner_text("#unit h2")
            page.mouse.click(x, y)
            assert page.inner_text("#nearest h2").startswith(outlined)


def test_a_tap_chooses_its_unit(browser, path):
    flashsom.report(ruler(3), [[0], [1], [2]], path, clusters=[0, 0, 0])
    with browser.new_page(has_touch=True) as page:
        page.goto(path.as_uri())
        x, y = places(page, ruler(3))[2]
        page.tap("#sheet", position={"x": x, "y": y})
        assert page.inner_text("#nearest h2").startswith("Unit 2 ")


def test_after_back_the_controls_say_what_is_drawn(browser, path):
    flashsom.report(ruler(3), [[0], [0], [2]], path, clusters=[0, 0, 1])
    (other := path.with_name("b.html")).write_text("another page")
    drawn = "document.getElementById('map').toDataURL()"
    with browser.new_page() as page:
        page.goto(path.as_uri())
        page.select_option("#layer", label="Hits")
        page.uncheck("#borders")
        page.goto(other.as_uri())
        page.go_back()
        page.evaluate("new Promise(requestAnimationFrame)")
        after_back = page.evaluate(drawn)
        page.dispatch_event("#layer", "change")
        assert page.evaluate(drawn) == after_back


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["NA", "DE", "", "DE"], ["DE", "NA", "no label"]),
        (["1.10", "1.1", "10", "2", "NA"], ["1.1", "1.10", "2", "10", "NA"]),
    ],
)
def test_labels_and_annotations_are_spelled_as_in_the_file(labels, classes, report_of):
    table = "x,kind,note\n" + "".join(f"0.5,{label},{label}\n" for label in labels)
    page = report_of(table, "--label", "kind")
    assert legend(page) == classes
    assert column(page, "kind") == column(page, "note") == [label or "–" for label in labels]


def test_a_report_of_a_path_keeps_the_spelling_too(path, visit):
    Path("t.csv").write_text("x,kind\n0.5,NA\n1.5,DE\n")
    flashsom.report(SOM((1, 1)).fit("t.csv"), "t.csv", path, "kind")
    assert legend(visit(path)) == ["DE", "NA"]


def test_a_measurement_with_gaps_stays_a_measurement(report_of):
    table = "x,mass\n0.5,NA\n" + "".join(f"0.5,{i}.50\n" for i in range(30))
    page = report_of(table, "--label", "mass")
    assert "mean 15 · 1 row with no label" in page.inner_text("#unit")


@pytest.mark.parametrize(
    "text", ["1.1\n1.10\nNA\n", "version\n1.1\n1.10\nNA\n", "id,v\n1,1.1\n2,1.10\n3,NA\n"]
)
def test_a_label_file_keeps_its_spelling_and_the_column_of_its_name(text, report_of):
    Path("kind.csv").write_text(text)
    page = report_of("x,kind\n0.5,a\n0.5,b\n0.5,c\n", "--label", "kind.csv")
    assert legend(page) == column(page, "kind (labels)") == ["1.1", "1.10", "NA"]
    assert column(page, "kind") == ["a", "b", "c"]


@pytest.mark.parametrize(("label", "cell"), [(2**60 + 1, str(2**60 + 1)), (0.1 + 0.2, 0.3)])
def test_a_listed_label_is_rounded_unless_it_is_whole(label, cell, path):
    flashsom.report(ruler(2), [[0], [1]], path, [label, None], clusters=[0, 0])
    assert [rows[0][2] for rows in content(path)["nearest"]["rows"]] == [cell, None]


def test_labels_come_from_an_array_file(report_of):
    np.save("kind.npy", [7, 3, 7])
    assert legend(report_of("x\n0.5\n0.5\n0.5\n", "--label", "kind.npy")) == ["3", "7"]


def test_unlabelled_rows_are_counted_and_their_units_do_not_look_empty(path, visit):
    som = ruler(3)
    flashsom.report(som, [[0], [0], [0], [1]], path, ["a", None, None, None], clusters=[0, 0, 0])
    page = visit(path)
    assert list(cell_colors(page, som)) == [PALETTE[0], UNLABELLED, EMPTY]
    click(page, som, 0)
    assert [(row[0], row[2]) for row in cells(page, "#labels")] == [("a", "1"), ("no label", "2")]


def test_a_unit_whose_rows_lack_the_measurement_does_not_look_empty(path, visit):
    flashsom.report(ruler(3), [[0]] * 30 + [[1]], path, [*range(30), np.nan], clusters=[0, 0, 0])
    assert list(cell_colors(visit(path), ruler(3)))[1:] == [UNLABELLED, EMPTY]


@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("screen", 400), ("print", 720)])
def test_long_names_and_numbers_are_shown_whole(media, width, path, visit):
    names = ["mean_" + "very_" * 20 + end for end in ("long", "wide")]
    remark = "a remark " * 30 + "that ends here"
    X = 1234567890123 + np.arange(4).reshape(2, 2) / 4
    data = Dataset(X, names, pd.DataFrame({"remark": [remark] * 2}))
    flashsom.report(SOM((1, 1)).fit(data), data, path, [names[0]] * 2)
    page = visit(path)
    page.set_viewport_size({"width": width, "height": 800})
    page.click("#sheet")
    page.emulate_media(media=media)
    boxes = "td, th, #key, #unit, body" + (", #nearest" if media == "print" else "")
    cut = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent)"
    assert page.locator(boxes).evaluate_all(cut) == []
    assert column(page, "remark") == [remark] * 2


def test_long_headings_wrap_between_words(path, visit):
    names = ["mean_monthly_expenditure_on_groceries", "Phosphatidylethanolamineconcentration"]
    data = Dataset(np.eye(2), names, pd.DataFrame(index=range(2)))
    flashsom.report(SOM((1, 1)).fit(data), data, path)
    lines_of_text = """(button) => {
        const lines = {};
        for (const node of button.childNodes)
            for (let i = 0; i < node.length; i++) {
                const letter = new Range();
                letter.setStart(node, i);
                letter.setEnd(node, i + 1);
                (lines[Math.round(letter.getBoundingClientRect().top)] ??= []).push(node.data[i]);
            }
        return Object.values(lines).map((letters) => letters.join(""));
    }"""
    headings = visit(path).locator("th.median button").all()
    wrapped, whole = (heading.evaluate(lines_of_text) for heading in headings)
    assert "".join(wrapped) == names[0]
    assert len(wrapped) > 1
    assert all(line.endswith("_") for line in wrapped[:-1])
    assert whole == [names[1]]


def test_long_documents_are_cut_to_keep_the_page_small(path):
    data = Dataset(np.arange(100.0)[:, None], None, pd.DataFrame({"text": ["a" * 100_000] * 100}))
    flashsom.report(ruler(100), data, path, clusters=np.zeros(100, int))
    assert path.stat().st_size < 5e6
    assert all(content(path)["nearest"]["rows"])


def test_unused_channels_are_rounded_and_follow_the_markers(path, visit):
    notes = pd.DataFrame({f"unused {i}": np.float32([1234.5678, 0.1]) for i in range(14)})
    data = Dataset(np.eye(2), ["CD3", "CD4"], notes.assign(id=[7, 9], sample=["a", "b"]))
    flashsom.report(SOM((1, 1)).fit(data), data, path)
    page = visit(path)
    page.click("#sheet")
    assert cells(page, "#nearest")[0][2:7] == ["id", "sample", "CD3", "CD4", "unused 0"]
    assert column(page, "unused 0") == ["1234.6", "0.1"]


@pytest.mark.parametrize(
    ("options", "metric", "meaning"),
    [
        ({}, "euclidean", "in the data's units"),
        ({"cofactor": 150}, "euclidean", "in the file's units, shaded by arcsinh(x / 150)"),
        ({"cofactor": 150}, "cosine", "arcsinh(x / 150), rows normalised"),
        ({}, "cosine", "x, rows normalised"),
    ],
)
def test_the_page_names_a_transform(options, metric, meaning, path, visit):
    data = Dataset(np.eye(2), ["CD3", "CD4"], options=options)
    flashsom.report(SOM((1, 2), metric=metric).fit(data), data, path, clusters=[0, 1])
    page = visit(path)
    page.select_option("#layer", label="CD3")
    page.locator("#sheet").press("ArrowRight")
    assert page.inner_text("#key .note") == f"CD3: {meaning}"
    assert ("rows normalised" in page.inner_text("#unit")) == (metric == "cosine")
    first = 150 * np.sinh(1) if options else 1
    assert max(float(line[3]) for line in cells(page, "#lines tbody")) == pytest.approx(first, 1e-3)


def test_the_legend_gives_each_of_many_classes_its_own_colour(path, visit):
    som, names = ruler(45), [f"class {i:02}" for i in range(45)]
    flashsom.report(som, np.arange(45.0)[:, None], path, names, clusters=np.zeros(45, int))
    page = visit(path)
    read = "(all) => all.map((e) => e.style.backgroundColor.match(/\\d+/g).map((c) => c / 255))"
    swatches = [to_hex(rgb) for rgb in page.locator("#key .swatch").evaluate_all(read)]
    assert legend(page) == names
    assert len(set(swatches)) == 45
    assert list(cell_colors(page, som, nudge=0)) == swatches


def test_the_legend_keeps_its_colours_in_forced_colours_and_in_print(path, visit):
    flashsom.report(ruler(2), [[0], [1]], path, ["a", "b"], clusters=[0, 0])
    page = visit(path)
    page.click("#sheet")
    page.emulate_media(forced_colors="active")
    picture = Image.open(io.BytesIO(page.locator(".swatch").first.screenshot()))
    assert to_hex(np.divide(picture.getpixel((6, 6))[:3], 255)) == PALETTE[0]
    page.emulate_media(media="print", forced_colors="none")
    read = "(all) => all.map((e) => getComputedStyle(e).printColorAdjust)"
    assert set(page.locator(".swatch, .bar, .mix, .median").evaluate_all(read)) == {"exact"}
