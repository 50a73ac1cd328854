"""Batch training on sparse text."""

from functools import partial

import numpy as np
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from benchmarks import ours
from benchmarks.table import at_least, errors, errors_text
from benchmarks.timing import best
from benchmarks.workloads import SHARED

SHAPE = (12, 13)  # about 5√n units for the 1,000 documents


def sparse_som_fit(X, start, sigmas):
    import sparse_som

    som = sparse_som.BSom(*start.shape)
    som.codebook = start.copy()
    # Its Gaussian has σ = std × radius, and is cut off just beyond the radius.
    std, cooling = 0.3, sparse_som.cooling.EXPONENTIAL
    som.train(X, len(sigmas), sigmas[0] / std, sigmas[-1] / std, std, cooling)
    som.bmus(X)  # the closing pass that ours makes for `labels_`
    return som.codebook.copy()


def against_sparse_som(_):
    """Ten batch epochs on 47,697 words and a 12×13 map against sparse-som, in seconds."""
    documents = load_svmlight_file(SHARED / "text" / "sofia_demo.svm", dtype=np.float32)[0]
    rng = np.random.default_rng(0)
    start = documents[rng.choice(1000, np.prod(SHAPE), replace=False)].toarray().reshape(*SHAPE, -1)
    sigmas = np.geomspace(min(SHAPE) / 4, 0.5, 10)
    many = scipy.sparse.vstack([documents] * 100)
    many.data *= rng.uniform(0.5, 1.5, many.nnz)  # so that no two rows are the same
    for X in (documents, many):
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        our, their = (
            best(partial(fit, X, start, sigmas), 2) for fit in (ours.batch_fit, sparse_som_fit)
        )
        yield {
            "rows": X.shape[0],
            "ours": our.seconds,
            "theirs": their.seconds,
            "ratio": their.seconds / our.seconds,
            "target": at_least(their.seconds / our.seconds, 2),
            "our errors": errors_text(errors(our.result, X)),
            "their errors": errors_text(errors(their.result, X)),
        }
