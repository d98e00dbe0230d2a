"""Measuring the quality of clusters."""
