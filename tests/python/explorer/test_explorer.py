import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import sparse

import flashsom
from flashsom import SOM, Dataset
from flashsom.explorer.numbers import rounded
from flashsom.plot.drawing.colors import EMPTY, PALETTE
from flashsom.plot.drawing.geometry import CellGeometry

COLUMNS = ["<script>", "</script><b>bold</b>", "$style <!--"]
LABELS = ["$x$", "<i>a</i> & b", "über"]


@pytest.fixture(scope="module")
def table():
    kind = np.arange(120) % 3
    X = np.random.default_rng(0).normal(size=(120, 3)) + 9 * np.eye(3)[kind]
    X[4], X[5, 1] = np.nan, np.nan
    notes = pd.DataFrame({"kind": np.array(LABELS)[kind], "key": [f"<{i}>" for i in range(120)]})
    return Dataset(X, COLUMNS, notes)


@pytest.fixture(scope="module")
def som(table):
    return SOM((5, 8), lattice="hexagonal").fit(table)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a report offline. It must raise no error and ask for nothing but itself."""
    page, faults, messages, requests = browser.new_page(offline=True), [], [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: messages.append(message))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    faults += [message.text for message in messages if message.type == "error"]
    assert (faults, requests) == ([], [page.url])
    page.close()


@pytest.fixture
def page(visit, som, table, tmp_path):
    flashsom.report(som, table, tmp_path / "a.html", "kind", clusters=3, title="<u>$script</u>")
    return visit(tmp_path / "a.html")


def places(page, som, nudge=(0, 0)):
    """Each unit's x, y on the canvas, which has a margin of 3 pixels."""
    geometry = CellGeometry(som.map_.grid)
    scale = (page.locator("#map").bounding_box()["width"] - 6) / geometry.extent[0]
    return 3 + scale * (geometry.centers + nudge - geometry.bounds[0])


def cell_colors(page, som, nudge=0.4):
    read = """(points) => points.map(([x, y]) =>
        [...document.getElementById("map").getContext("2d").getImageData(x, y, 1, 1).data])"""
    beside_the_pie = places(page, som, (nudge, 0)).tolist()
    return np.array([to_hex(np.divide(rgba, 255)) for rgba in page.evaluate(read, beside_the_pie)])


def cells(page, selector):
    read = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    return page.locator(f"{selector} tr").evaluate_all(read)


def content(path):
    pattern = r'type="application/json">(.*?)</script>'
    return json.loads(re.search(pattern, path.read_text("utf-8"), re.DOTALL)[1])


def test_names_and_labels_stay_text(page):
    page.locator("#sheet").press("ArrowRight")
    layers = page.locator("option").all_text_contents()
    assert layers == ["kind", "U-matrix", "Hits", "Clusters", *COLUMNS]
    assert page.locator("#key button").all_text_contents() == LABELS
    assert page.title() == page.inner_text("h1") == "<u>$script</u>"
    assert [row[0] for row in cells(page, "#profile")] == COLUMNS
    assert page.locator("b, i, u").count() == 0
    assert page.locator("script").count() == 2


def test_the_map_is_coloured_by_the_layer_chosen(page, som, table):
    page.uncheck("#borders")
    majority = som.calibrate(table, table.annotations["kind"], "majority", fill=False).ravel()
    color = {None: EMPTY, **dict(zip(LABELS, PALETTE, strict=False))}
    assert list(cell_colors(page, som)) == [color[label] for label in majority]
    for layer, values, lowest, highest in [
        ("<script>", som.weights_[..., 0], "#440154", "#fde725"),
        ("U-matrix", som.umatrix(), "#00224e", "#fee838"),
        ("Hits", som.hits(table), EMPTY, "#fde725"),
    ]:
        page.select_option("#layer", label=layer)
        assert list(cell_colors(page, som)[[values.argmin(), values.argmax()]]) == [lowest, highest]
    page.select_option("#layer", label="Clusters")
    clusters = flashsom.SOMClustering(som, 3, prefit=True).fit(table).unit_labels_
    assert list(cell_colors(page, som)) == [PALETTE[cluster] for cluster in clusters.flat]


def test_pointing_shows_the_profile_count_and_labels_of_that_unit(page, som, table):
    near_the_top_corner = places(page, som, (0, -0.52))
    for unit in (0, 7, 8, 15, 20, 39):
        x, y = near_the_top_corner[unit]
        page.hover("#sheet", position={"x": x, "y": y})
        own = table.annotations["kind"][som.labels_ == unit]
        assert page.inner_text("#unit h2") == f"Unit {unit} (row {unit // 8}, column {unit % 8})"
        assert page.inner_text("#facts").startswith(f"{len(own)} row")
        assert {row[0]: int(row[2]) for row in cells(page, "#labels")} == dict(own.value_counts())
        profile = [float(row[2]) for row in cells(page, "#profile")]
        np.testing.assert_allclose(profile, som.map_.flat_weights[unit], rtol=1e-3)


def test_clicking_lists_the_nearest_rows_of_that_unit(page, som, table):
    unit = som.labels_[5]
    x, y = places(page, som)[unit]
    page.click("#sheet", position={"x": x, "y": y})
    header, *listed = cells(page, "#nearest")
    own = np.flatnonzero(som.labels_ == unit)
    own = own[np.argsort(som.winners(table)[0][own, 0])][:10]
    assert header == ["row", "distance", "kind", "key", *COLUMNS]
    assert [(row[0], row[3]) for row in listed] == [(str(row), f"<{row}>") for row in own]
    values = [[float(cell.replace("–", "nan")) for cell in row[4:]] for row in listed]
    np.testing.assert_allclose(values, table.X[own], rtol=1e-4)


@pytest.mark.parametrize("labels", [None, np.arange(30.0), np.arange(30).astype(str)])
def test_a_map_of_one_unit_takes_any_kind_of_labels(labels, visit, tmp_path):
    X = sparse.csr_array(np.arange(30.0)[:, None])
    flashsom.report(SOM((1, 1)).fit(X), X, tmp_path / "a.html", labels)
    page = visit(tmp_path / "a.html")
    page.click("#sheet")
    assert page.inner_text("#nearest h2").endswith("nearest 10 of 30 rows")
    assert ("mean 14.5" in page.inner_text("#unit")) == (np.asarray(labels).dtype == float)


def test_the_three_species_of_penguin_are_plain_to_see(shared_data, visit, tmp_path):
    penguins = flashsom.read(shared_data / "tabular" / "penguins.csv")
    som = SOM(scale="std").fit(penguins)
    flashsom.report(som, penguins, tmp_path / "a.html", "species")
    page = visit(tmp_path / "a.html")
    color = dict(zip(page.locator("#key button").all_text_contents(), PALETTE, strict=False))
    assert list(color) == ["Adelie", "Chinstrap", "Gentoo"]
    on_own_color = cell_colors(page, som)[som.labels_] == penguins.annotations["species"].map(color)
    assert on_own_color.mean() > 0.95


def test_a_page_of_very_many_rows_stays_under_five_megabytes(tmp_path):
    X = np.random.default_rng(0).standard_normal((172_791, 24), np.float32)
    som = SOM.from_weights(X[:2025].reshape(45, 45, 24) / 2)
    flashsom.report(som, X, tmp_path / "a.html", np.arange(len(X)).astype(str), clusters=5)
    assert (tmp_path / "a.html").stat().st_size < 5e6
    found = content(tmp_path / "a.html")
    assert found["hits"] == som.hits(X).ravel().tolist()
    assert [bool(rows) for rows in found["nearest"]["rows"]] == [n > 0 for n in found["hits"]]


def test_the_index_of_a_frame_names_its_rows(tmp_path):
    X = pd.DataFrame({"a": [0.0, 1.0]}, pd.Index(["Chad", "Peru"], name="country"))
    flashsom.report(SOM((1, 2), sigma=0).fit(X), X, tmp_path / "a.html")
    nearest = content(tmp_path / "a.html")["nearest"]
    assert nearest["columns"] == ["row", "distance", "country", "a"]
    assert sorted(nearest["rows"]) == [[[0, 0, "Chad", 0]], [[1, 0, "Peru", 1]]]


def test_a_refused_report_leaves_the_old_file(som, table, tmp_path):
    (path := tmp_path / "a.html").write_text("old")
    with pytest.raises(ValueError, match="each of 120 rows"):
        flashsom.report(som, table, path, labels=[1, 2])
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.123456, 123456, np.nan, np.inf], [0.1235, 123456, None, None]),
        ([1e9 + 0.25, 1e9 + 1.5], [1e9 + 0.25, 1e9 + 1.5]),
        ([1.23456e-25, 1.23456e25], [1.235e-25, 1.235e25]),
    ],
)
def test_rounding_keeps_what_tells_values_apart(values, expected):
    assert rounded(values, 4) == expected


def test_rounding_is_that_of_decimal_text_at_every_size():
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-30, 30, 5000)
    expected = [round(v) if 1e4 <= abs(v) < 1e15 else float(f"{v:.4g}") for v in values.tolist()]
    assert rounded(values, 4) == expected
    assert json.dumps(rounded([0, -0.0, 2, 0.99999, 0.5], 4)) == "[0, 0, 2, 1, 0.5]"
