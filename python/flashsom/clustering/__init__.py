"""Clusters of units, and through them of rows."""

from flashsom.clustering.som_clustering import SOMClustering

__all__ = ["SOMClustering"]

# Pickles name the public path, so that they outlast a move of the file.
SOMClustering.__module__ = __name__
