"""What the page gives a reader who wants to name the clusters."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import test_explorer
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from scipy import sparse
from test_explorer import cell_colors, cells, content, places
from test_explorer_reading import click, column, legend, ruler

import flashsom
from flashsom import SOM, SOMClustering
from flashsom.plot.drawing.colors import EMPTY, INK, PALETTE

browser, visit = test_explorer.browser, test_explorer.visit

NAMES = ["middle", "<b>z</b>", "a & $b$"]


@pytest.fixture
def show(visit, tmp_path):
    def report(model, X, labels=None, **options):
        flashsom.report(model, X, tmp_path / "a.html", labels, **options)
        return visit(tmp_path / "a.html")

    return report


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    rng, kind = np.random.default_rng(0), np.repeat([0, 1, 2], [150, 100, 51])
    table = pd.DataFrame(
        {
            "spend": (10.0 ** (1 + 2 * kind) * rng.lognormal(0, 0.2, 301)).round(2),
            "plan": np.array(["basic", "<i>gold</i>", "trial"])[kind],
            "rows": (30 + 15 * kind + rng.normal(size=301)).round(1),
            "churn": np.where(rng.random(301) < 0.2 + 0.3 * kind, "left", "stayed"),
        }
    )
    table.to_csv(path := tmp_path_factory.mktemp("data") / "customers.csv", index=False)
    return table, flashsom.read(path, categorical=["plan"], log=["spend"])


@pytest.fixture(scope="module")
def segments(customers):
    found = SOMClustering(SOM((6, 8), scale="std"), 3).fit(customers[1])
    return found.relabel(dict(enumerate(NAMES)))


@pytest.fixture
def page(show, segments, customers):
    return show(segments, customers[1], "churn")


def name_boxes(page):
    read = "(all) => all.map((e) => [e.textContent, e.getBoundingClientRect().toJSON()])"
    return page.locator("#names span").evaluate_all(read)


def unit_under(page, x, y):
    page.mouse.move(x, y)
    return int(page.inner_text("#unit h2").split()[1])


def test_the_table_has_the_figures_of_describe_and_the_label_mix(page, segments, customers):
    table, data = customers
    expected, (header, *lines) = segments.describe(data), cells(page, "#lines")
    assert header == ["cluster", "rows", "share", "churn", "spend", "plan", "rows"]
    assert [line[0] for line in lines] == list(expected.index) == NAMES
    mixes = pd.crosstab(segments.labels_, table["churn"], normalize="index")
    for name, rows, share, _, commonest, spend, plan, age in lines:
        own, mix = expected.loc[name], mixes.loc[name]
        assert (int(rows), plan) == (own["rows"], own["plan"])
        assert float(share[:-1]) == pytest.approx(100 * own["share"], abs=0.05)
        medians = [own["spend"], own["rows (feature)"]]
        assert [float(spend), float(age)] == pytest.approx(medians, 1e-3)
        assert commonest == f"{mix.idxmax()} ({round(100 * mix.max(), 1):g}%)"
    assert page.locator("b, i").count() == 0


def test_a_measurement_has_its_mean_in_each_cluster(show):
    y = np.append(np.arange(39.0) ** 2, np.nan)
    page = show(ruler(4), np.arange(40)[:, None] // 10, y, clusters=[0, 1, 1, 1])
    means = [float(line[3]) for line in cells(page, "#lines tbody")]
    assert means == pytest.approx([y[:10].mean(), np.nanmean(y[10:])], 1e-3)


def test_clusters_without_rows_and_units_without_a_cluster(show):
    page = show(ruler(4), [[0], [0], [3]], ["a", None, "b"], clusters=["x", "y", "y", None])
    assert cells(page, "#lines tbody") == [
        ["x", "2", "100%", "", "a (50%)", "0"],
        ["y", "0", "0%", "", "", "–"],
    ]
    page.click("#lines tbody tr >> nth=1")
    assert page.inner_text("#facts") == "0 rows · 0% · 2 units"


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_table_lists_the_medians_of_its_most_varied_columns(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = rng.random((60, 80)) * (rng.random((60, 80)) < 0.8) * rng.uniform(1, 9, 80)
    model = SOMClustering(SOM((3, 3)), 3).fit(X)
    flashsom.report(model, sparse.csr_array(X), tmp_path / "a.html")
    found = content(tmp_path / "a.html")
    listed = [feature["listed"] for feature in found["features"]]
    expected = [np.median(X[model.labels_ == code], axis=0)[listed] for code in range(3)]
    assert sum(listed) == 50
    np.testing.assert_allclose(np.transpose(found["clusters"]["medians"]), expected, rtol=1e-3)


def test_of_very_many_clusters_the_largest_are_listed(show):
    X = np.append(np.arange(300.0), [299] * 3)[:, None]
    page = show(ruler(300), X, clusters=np.arange(300))
    lines = cells(page, "#lines tbody")
    assert (len(lines), lines[-1]) == (200, ["299", "4", "1.3%", "299"])
    assert "The 200 largest" in page.inner_text("#clusters .note")


def test_each_name_lies_on_its_cluster(page, segments):
    boxes = name_boxes(page)
    assert sorted(text for text, _ in boxes) == sorted(NAMES)
    for text, box in boxes:
        unit = unit_under(page, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert segments.unit_labels_.flat[unit] == text
    page.uncheck("#named")
    assert name_boxes(page) == []


@pytest.mark.parametrize("width", [1280, 400])
def test_thirty_long_names_do_not_overlap_or_leave_the_map(width, show):
    weights = np.indices((30, 30), float).transpose(1, 2, 0)
    codes = (weights[..., 0] // 5 * 5 + weights[..., 1] // 6).astype(int)
    names = np.array([f"central memory T cells of the kind {i:02}" for i in range(30)])
    page = show(SOM.from_weights(weights), weights.reshape(-1, 2), clusters=names[codes])
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("new Promise(requestAnimationFrame)")
    found, sheet = name_boxes(page), page.locator("#map").bounding_box()
    assert sorted(int(text[-2:]) for text, _ in found) == list(range(30))
    for _, box in found:
        assert sheet["x"] <= box["left"] < box["right"] <= sheet["x"] + sheet["width"] + 0.1
    for (_, a), (_, b) in combinations(found, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across < 0 or abs(a["top"] - b["top"]) > a["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("where", ["#lines tbody button", "#key button"])
def test_picking_a_cluster_fades_the_others_and_describes_it(where, page, segments, customers):
    page.select_option("#layer", label="Clusters")
    som, own = segments.som_, segments.labels_ == NAMES[1]
    before = cell_colors(page, som, 0)
    page.click(f"{where} >> nth=1")
    assert list(cell_colors(page, som, 0) == before) == list(segments.unit_codes_.ravel() == 1)
    assert page.locator("[aria-pressed=true]").all_text_contents() == [NAMES[1]] * 2
    assert page.inner_text("#unit h2") == f"Cluster {NAMES[1]}"
    mix = dict(customers[0]["churn"][own].value_counts())
    assert {line[0]: int(line[2]) for line in cells(page, "#labels")} == mix
    page.click("text=Show all")
    assert list(cell_colors(page, som, 0)) == list(before)


def test_a_picked_cluster_stays_while_a_heading_colours_the_map(page):
    page.click("#lines tbody button >> nth=2")
    page.click("#lines thead >> text=spend")
    assert page.inner_text("#key .note") == "spend: in the file's units, shaded by log(1 + spend)"
    assert [text for text, _ in name_boxes(page)] == [NAMES[2]]


def test_picking_a_class_shows_it_even_where_it_is_rare(show):
    X, y = [[0]] * 500 + [[1]] * 2 + [[2]], ["rare", *["usual"] * 499, "rare", "usual", "usual"]
    page = show(ruler(3), X, y, clusters=[0, 1, 1])
    page.click("#key >> text=rare")
    little, much, none = cell_colors(page, ruler(3), 0)
    assert sum(to_rgb(much)) < sum(to_rgb(little))
    assert none == EMPTY != little
    assert [line[4] for line in cells(page, "#lines tbody")] == ["rare (0.2%)", "rare (33.3%)"]
    assert "2 rows in all" in page.inner_text("#picked")


def test_borders_show_between_pies_without_being_asked_for(show):
    X = np.repeat([0.0, 9.0], 4)[:, None]
    som = SOM.from_weights(np.array([[[0.0], [9.0]]]))
    som.unit_labels_ = np.array([["p", "q"]])
    page = show(som, X, ["a", "b"] * 4)
    assert cell_colors(page, som, 0.5)[0] == INK
    assert cell_colors(page, som, -0.2)[0] == PALETTE[1]


def test_categories_have_names_and_logged_columns_the_files_units(page, segments, customers):
    som, table = segments.som_, customers[0]
    assert page.locator("optgroup[label=Features] option").all_text_contents() == list(table)[:3]
    page.select_option("#layer", label="plan")
    assert sorted(legend(page)) == sorted(set(table["plan"]))
    click(page, som, unit := som.labels_[-1])
    rows = [int(row) for row in column(page, "row")]
    assert column(page, "plan") == list(table["plan"][rows])
    assert cells(page, "#nearest")[0].count("plan") == 1
    assert list(map(float, column(page, "spend"))) == pytest.approx(table["spend"][rows], 1e-4)
    profile, logged = {line[0]: line[-1] for line in cells(page, "#profile")}, som.weights_[..., 0]
    assert profile["plan"] == "trial"
    assert float(profile["spend"]) == pytest.approx(np.expm1(logged.flat[unit]), 1e-3)


def test_a_transformed_column_is_shaded_as_the_map_sees_it(show):
    data = flashsom.Dataset(np.linspace(-3, 9, 40)[:, None], ["CD3"], options={"cofactor": 5})
    som = SOM((1, 8)).fit(data)
    page = show(som, data, clusters=np.zeros(8, int))
    page.select_option("#layer", label="CD3")
    weights = som.weights_.ravel()
    expected = colormaps["viridis"]((weights - weights.min()) / np.ptp(weights))[:, :3]
    np.testing.assert_allclose(list(map(to_rgb, cell_colors(page, som, 0))), expected, atol=0.02)


def test_the_keyboard_reaches_the_legend_the_map_and_the_table(page, segments):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.locator("[aria-pressed=true]").all_text_contents()

    page.focus("#zoom-fit")
    assert press("Tab", "ArrowRight", "Enter") == ["stayed"]
    assert press("Escape", "Tab", "ArrowDown", "Enter") == [segments.unit_labels_[0, 0]]
    assert press("Escape") == []
    page.focus("#lines thead button >> nth=0")
    assert press("Tab", "End", "ArrowUp", "Space") == [NAMES[1]]


@pytest.fixture(params=["rectangular", "hexagonal"])
def large(request, show):
    weights = np.indices((100, 100), float).transpose(1, 2, 0)
    som, codes = SOM.from_weights(weights, lattice=request.param), np.zeros((100, 100), int)
    codes[97:, 97:] = 1
    return som, show(som, [[0, 0], [99, 99]], clusters=codes)


def test_zoom_holds_the_unit_under_the_pointer_and_a_drag_carries_it(large):
    som, page = large
    box = page.locator("#map").bounding_box()
    x, y = np.round(places(page, som)[5040] + (box["x"], box["y"])).tolist()
    assert unit_under(page, x, y) == 5040
    cell = 8 * np.diff(places(page, som)[:2, 0])[0]
    pinch = """(sheet, [clientX, clientY]) => sheet.dispatchEvent(
        new WheelEvent("wheel", {deltaY: -100, ctrlKey: true, clientX, clientY}))"""
    for _ in range(6):
        page.locator("#sheet").evaluate(pinch, [x, y])
    assert [unit_under(page, x + i * cell, y) for i in (2, 1, 0)] == [5042, 5041, 5040]
    page.mouse.down()
    page.mouse.move(x + 90, y - 60, steps=2)
    page.mouse.up()
    assert page.inner_text("#nearest") == ""
    assert unit_under(page, x + 90 - cell, y - 60) == 5039
    page.mouse.click(x + 90, y - 60)
    assert page.inner_text("#nearest h2").startswith("Unit 5040 ")
    page.click("#zoom-fit")
    assert page.locator("#map").bounding_box() == box
    assert unit_under(page, x, y) == 5040


def test_a_zoomed_map_follows_the_arrow_keys_and_the_picked_cluster(large):
    _, page = large
    for key in ["ArrowRight", "+", "+", "+"]:
        page.locator("#sheet").press(key)
    assert [text for text, _ in name_boxes(page)] == ["0"]
    for key in ["ArrowUp", "ArrowLeft"]:
        page.keyboard.press(key)
    assert page.inner_text("#unit h2").startswith("Unit 9999 ")
    assert sorted(text for text, _ in name_boxes(page)) == ["0", "1"]
    page.keyboard.press("ArrowDown")
    assert [text for text, _ in name_boxes(page)] == ["0"]
    page.click("#lines tbody button >> nth=1")
    assert [text for text, _ in name_boxes(page)] == ["1"]
