"""Clustering and ranking the results of one query, as counts of keywords."""
