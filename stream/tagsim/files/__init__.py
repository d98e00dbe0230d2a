"""Runs over files: the same learner as the service, driven by document counts."""
