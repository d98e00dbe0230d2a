"""Which terms tell a cluster from the rest of the results."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, boundaries
from tagsim_core.search.similarity import document_frequencies

CANDIDATES = 20
RUNNER_UP = 0.4
"""The share of the best term's score that another needs."""


def telling_terms(counts: csr_array, clusters: Sequence[Ints], appeal: Floats) -> list[Ints]:
    """Each cluster's columns, best first, by precision times recall times `appeal`."""
    if not clusters:
        return []
    bounds = boundaries(np.array([len(rows) for rows in clusters]))
    members = np.ones(bounds[-1], np.float32), np.concatenate(clusters), bounds
    inside = csr_array(members, (len(clusters), counts.shape[0])) @ counts.sign()
    # One result's own words say nothing of the cluster, so the first holder hardly counts.
    scores = inside.data * (inside.data - 0.9) * appeal[inside.indices]
    scores /= document_frequencies(counts)[inside.indices]
    terms = []
    for start, stop in zip(inside.indptr, inside.indptr[1:], strict=False):
        best = start + np.lexsort((inside.indices[start:stop], -scores[start:stop]))[:CANDIDATES]
        terms.append(inside.indices[best[scores[best] >= RUNNER_UP * scores[best].max(initial=0)]])
    return terms
