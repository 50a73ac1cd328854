"""Labelled sets for clustering, and how clusters are scored on them. Label -1 is not scored."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import flashsom
from benchmarks.workloads import SHARED

MARKERS = ["CD8", "TCRyd", "TCRb", "NK1/1", "CD4", "CD19", "CD3"]


def collection(group):
    """`(X, y)` for each set of `clustering.npz` whose name begins so, in alphabetical order."""
    sets = np.load(SHARED / "clustering.npz")
    names = sorted(name[:-2] for name in sets if name.startswith(group) and name.endswith(".X"))
    return [(sets[f"{name}.X"], sets[f"{name}.y"].astype(int)) for name in names]


def penguins():
    """The four measurements, standardised, and the species."""
    table = pd.read_csv(SHARED / "tabular" / "penguins.csv").dropna(subset="body_mass_g")
    X = table.loc[:, "bill_length_mm":"body_mass_g"].to_numpy()
    return (X - X.mean(axis=0)) / X.std(axis=0), pd.factorize(table["species"])[0]


def gated_cells():
    """FlowSOM's example cells, with their six manual gates."""
    X = flashsom.read(SHARED / "cytometry" / "68983.fcs", cofactor=150, columns=MARKERS).X
    gates = pd.read_csv(SHARED / "cytometry" / "gatingResult.csv", header=None)[0]
    y = pd.factorize(gates.mask(gates == "Unlabeled"))[0]
    return X, y


def subsamples(X, y):
    """Ten random samples of 90% of the rows."""
    orders = (np.random.default_rng(seed).permutation(len(X)) for seed in range(10))
    samples = (np.sort(order[: len(X) * 9 // 10]) for order in orders)
    return [(X[rows], y[rows]) for rows in samples]


def lineage_markers():
    """The ten lineage markers of Bodenmiller's cells, and their names."""
    cells = np.load(SHARED / "cytometry" / "bodenmiller_bcrxl.npz")
    lineage = cells["is_lineage"]
    return cells["data"].astype(np.float32)[:, lineage], list(cells["markers"][lineage])


def rand_index(y, clusters):
    return adjusted_rand_score(y[y >= 0], clusters[y >= 0])


def matched_f1(y, clusters):
    """The classes' mean F1, when each is matched to a cluster of its own so as to maximise it."""
    table = contingency_matrix(y[y >= 0], clusters[y >= 0])
    f1 = 2 * table / (table.sum(axis=1)[:, None] + table.sum(axis=0))
    return f1[linear_sum_assignment(f1, maximize=True)].sum() / len(f1)
