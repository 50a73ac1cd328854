"""Each guide's script runs, and finds what its data holds."""

import re

import numpy as np
import pandas as pd
import pytest
import test_examples
from sklearn.metrics import adjusted_rand_score
from test_examples import is_picture

run = test_examples.run


def printed_numbers(capsys):
    return [float(number) for number in re.findall(r"\d+\.\d+", capsys.readouterr().out)]


def test_the_commands_find_the_cultivars_in_a_table_of_wines(run, tmp_path):
    run("guides/table.py")
    mapped = pd.read_csv("table-units.csv")
    # The cultivars touch, and the graph method finds no gap to follow: on this hexagonal map it
    # places 19 of the 178 wines wrongly, and scores 0.699.
    assert adjusted_rand_score(mapped["cultivar"], mapped["cluster"]) > 0.69
    assert is_picture("table-components.png")
    assert '"title":"cultivar"' in (tmp_path / "table.html").read_text("utf-8")


def test_cytometry_finds_three_times_the_b_cells_in_treated_samples(run):
    pytest.importorskip("flowio")
    run("guides/cytometry.py")
    b_cells = pd.read_csv("cytometry-medians.csv")["CD19"].idxmax()
    abundances = pd.read_csv("cytometry-abundances.csv")[str(b_cells)]
    np.testing.assert_allclose(abundances, [10, 10, 30, 30], atol=1.5)
    assert is_picture("cytometry-markers.png")


def test_gaps_in_fields_are_filled_nearly_to_the_noise(run, capsys):
    run("guides/fields.py")
    assert 0.15 < printed_numbers(capsys)[-2] < 0.22
    assert is_picture("fields-patterns.png")


def test_monitoring_is_quiet_until_the_fault_and_names_its_sensor(run, capsys):
    run("guides/monitoring.py")
    alarm = pd.read_csv("monitoring-alarms.csv")["alarm"]
    assert alarm[:400].mean() < 0.03
    assert alarm[460:].mean() > 0.95
    assert "deviations:\nbearing temperature" in capsys.readouterr().out


def test_only_the_kaski_lagus_error_chooses_a_sigma_between_the_extremes(run):
    run("guides/choosing.py")
    errors = pd.read_csv("choosing.csv", index_col=["side", "final sigma"]).loc[12]
    assert list(errors.idxmin()) == [0.2, 2.4, 1.2]


def test_the_defaults_order_a_map_better_than_the_recipe_of_minisom(run, capsys):
    run("guides/from_minisom.py")
    _, recipe, _, defaults = printed_numbers(capsys)
    assert defaults < recipe


def test_the_picture_of_the_readme_can_be_drawn_again(run):
    run("guides/readme_pictures.py")
    assert is_picture("digits.png")
