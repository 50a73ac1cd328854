"""Results on public data, against published figures and known labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering
from flashsom.choices import CLUSTER_METHODS
from flashsom.cli import main
from flashsom.schedules import Linear


@pytest.fixture
def figure(request):
    """Prints a measured value, which `pytest -s` shows, and gives it back."""

    def show(value):
        print(f"\n{request.node.name}: {value:.3f}")
        return value

    return show


def fcps(shared_data, name):
    classes = np.loadtxt(shared_data / f"esom/{name}.cls", comments=("%", "#"), encoding="latin-1")
    return flashsom.read(shared_data / f"esom/{name}.lrn"), classes[:, 1]


@pytest.mark.parametrize("n_clusters", [7, None])
@pytest.mark.parametrize("method", CLUSTER_METHODS)
def test_the_seven_clusters_of_hepta_are_recovered(shared_data, figure, method, n_clusters):
    X, y = fcps(shared_data, "Hepta")
    model = SOMClustering(n_clusters=n_clusters, method=method).fit(X)
    assert model.n_clusters_ == 7
    assert figure(adjusted_rand_score(y, model.labels_)) >= 0.95


@pytest.mark.parametrize("n_clusters", [2, None])
@pytest.mark.parametrize("method", ["graph", "watershed"])
def test_the_core_of_atom_is_parted_from_its_shell(shared_data, figure, method, n_clusters):
    X, y = fcps(shared_data, "Atom")
    labels = SOMClustering(SOM((20, 20)), n_clusters, method).fit_predict(X)
    assert figure(adjusted_rand_score(y, labels)) >= 0.95


def test_the_commands_find_the_species_of_penguins(shared_data, figure, tmp_path):
    table, som, out = shared_data / "tabular/penguins.csv", tmp_path / "p.som", tmp_path / "p.csv"
    assert main(["train", str(table), "-o", str(som), "--exclude", "year"]) == 0
    assert main(["map", str(som), str(table), "-o", str(out), "--clusters", "3"]) == 0
    placed = pd.read_csv(out).query("unit >= 0")
    assert figure(adjusted_rand_score(placed["species"], placed["cluster"])) >= 0.9


def test_the_cells_with_most_cd123_get_a_cluster(shared_data, figure):
    cells = np.load(shared_data / "cytometry/bodenmiller_bcrxl.npz")
    X = cells["data"][:, cells["is_lineage"]].astype(np.float32)
    cd123 = X[:, list(cells["markers"][cells["is_lineage"]]).index("CD123")]
    model = SOMClustering(n_clusters=20).fit(X)
    medians = model.aggregate(X, cd123, "median")
    assert figure(medians.max()) > np.quantile(cd123, 0.985)
    assert 0.005 < np.mean(model.labels_ == medians.argmax()) < 0.02


@pytest.fixture
def gated_cells(shared_data):
    pytest.importorskip("flowio")
    markers = ["CD8", "TCRyd", "TCRb", "NK1/1", "CD4", "CD19", "CD3"]
    cells = flashsom.read(shared_data / "cytometry/68983.fcs", cofactor=150, columns=markers)
    gates = np.loadtxt(
        shared_data / "cytometry/gatingResult.csv", str, delimiter=",", quotechar='"'
    )
    return cells, gates


@pytest.mark.parametrize("shape", [(10, 10), None])
def test_each_manual_gate_has_a_cluster_of_its_own(gated_cells, figure, shape):
    cells, gates = gated_cells
    gated = gates != "Unlabeled"
    labels = SOMClustering(SOM(shape), 10).fit_predict(cells)[gated]
    f1 = [
        max(f1_score(gates[gated] == gate, labels == cluster) for cluster in range(10))
        for gate in set(gates[gated])
    ]
    assert min(f1) > 0.7
    assert figure(np.mean(f1)) >= 0.93


def test_a_calibrated_map_recovers_manual_gates(gated_cells, figure):
    cells, gates = gated_cells
    som = SOM((10, 10)).fit(cells)
    predicted = som.calibrate(cells, gates, rule="majority").ravel()[som.labels_]
    assert figure(f1_score(gates, predicted, average="macro")) >= 0.9


def test_imputed_digits_beat_column_means(figure):
    X = load_digits().data
    hidden = np.random.default_rng(0).random(X.shape) < 0.2
    gappy = np.where(hidden, np.nan, X)
    ours = (SOM((20, 20)).fit(gappy).impute(gappy) - X)[hidden]
    means = (np.nanmean(gappy, axis=0) - X)[hidden]
    assert figure(np.linalg.norm(ours) / np.linalg.norm(means)) <= 0.65


def test_digits_are_classified(figure):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(SOMClassifier(SOM((20, 20))), *load_digits(return_X_y=True), cv=folds)
    assert figure(scores.mean()) >= 0.97


@pytest.mark.parametrize("seed", range(5))
def test_the_recipe_of_som_paks_manual_gives_its_error(shared_data, figure, seed):
    X = flashsom.read(shared_data / "sompak/ex.dat").X
    som = SOM(
        (8, 12),
        lattice="hexagonal",
        neighborhood="bubble",
        init="uniform",
        algorithm="online",
        warm_start=True,
        random_state=seed,
    )
    # SOM_PAK takes the rate linearly to 0 and the radius to 1.
    for steps, rate, radius in ((1000, 0.05, 10), (10_000, 0.02, 3)):
        phase = {"sigma": Linear(radius, 1), "learning_rate": Linear(rate, 0)}
        som.set_params(epochs=steps / len(X), **phase).fit(X)
    assert figure(som.quantization_error(X)) == pytest.approx(3.57, rel=0.05)
