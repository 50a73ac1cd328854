"""A suite yields table rows. Its argument turns workload names into the workloads to run."""

from benchmarks.suites import (
    batch,
    clusters,
    default_fit,
    files,
    findings,
    growth,
    memory,
    online,
    page,
    quality,
    search,
    sparse,
)
from benchmarks.sweep import sweep

SUITES = {
    "default": default_fit.against_full_epochs,
    "rare": default_fit.rare_population,
    "batch": batch.against_peers,
    "kmeans": batch.against_super_kmeans,
    "predict": search.against_peers,
    "one-row": search.one_row,
    "online": online.against_peers,
    "noise": batch.on_noise,
    "corners": batch.corner_start,
    "options": batch.options,
    "sparse": sparse.against_sparse_som,
    "measures": search.measures,
    "memory": memory.batch_fit,
    "quality": quality.defaults,
    "clusters": clusters.against_peers,
    "findings": findings.describing,
    "annotate": findings.annotating,
    "export": findings.exporting,
    "page": page.writing,
    "growth": growth.growth,
    "files": files.files,
    "sweep": sweep,
}
