"""A worker: its loop, its two roles and its metrics."""
