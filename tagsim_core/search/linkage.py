import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array

from tagsim_core.arrays import Ints
from tagsim_core.search.ranking import document_frequencies, unit_rows


def topics(counts: csr_array) -> list[Ints]:
    """Groups of two or more rows, by average link on cosines."""
    if counts.shape[0] < 2:
        return []
    vectors = unit_rows(counts[:, document_frequencies(counts) >= 2].log1p())
    similar = (vectors @ vectors.T).toarray()[np.triu_indices(counts.shape[0], 1)]
    cut = np.clip(1.2 * similar.mean(), 0.01, 0.5)
    labels = fcluster(linkage(np.maximum(1 - similar, 0), "average"), 1 - cut, "distance")
    return [np.flatnonzero(labels == n) for n in np.flatnonzero(np.bincount(labels) >= 2)]
