"""How alike results are, given a pretrained embedding of each."""

import numpy as np

from tagsim_core.arrays import Floats

SHARE = 0.5
"""Of the embeddings in a similarity. The rest is that of the keywords."""
COMMON = 0.35
"""The results' mean is cut to this length. It is long for a language that the encoder lacks."""


def with_embeddings(similar: Floats, embeddings: Floats, query: Floats) -> Floats:
    """The similarities of keywords, mixed with those of unit or zero `embeddings`."""
    read = np.count_nonzero(embeddings, axis=1) > 0
    if not read.any():
        return similar
    # Every result is about the query, so that direction tells none apart.
    points = _unit(embeddings - np.outer(embeddings @ query, query))
    mean = points[read].mean(axis=0)
    # A few results have a long mean by chance.
    excess = 1 - np.hypot(COMMON, read.sum() ** -0.5) / max(float(np.linalg.norm(mean)), 1e-9)
    points = _unit(points - max(excess, 0) * mean) * read[:, None]
    # Any two texts are somewhat alike to an encoder. The square leaves little of that.
    meant = np.maximum(points @ points.T, 0) ** 2
    mixed: Floats = ((1 - SHARE) * similar + SHARE * meant).astype(np.float32)
    return mixed


def _unit(points: Floats) -> Floats:
    # The core's own would have each search process load Numba.
    scaled: Floats = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-4)
    return scaled
