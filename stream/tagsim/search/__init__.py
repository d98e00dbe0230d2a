"""Clustering and ranking the results of a query."""

from tagsim.search.clustering import cluster_results
from tagsim.search.records import Answer, Result

__all__ = ["Answer", "Result", "cluster_results"]
