"""Commands over files: reading ahead, progress, and clustering by document counts."""
