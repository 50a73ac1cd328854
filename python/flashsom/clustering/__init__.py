"""Clusters of units, and through them of rows."""

from flashsom.clustering.som_clustering import SOMClustering

__all__ = ["SOMClustering"]
