"""How well each result answers the query."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from tagsim_core.arrays import Floats, Ints


def document_frequencies(counts: csr_array) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix)


def query_scores(counts: csr_array, query: Floats) -> Floats:
    """The tf-idf cosine between each row of keyword counts and the query's counts."""
    # The 1 keeps a weight on the query's words, which nearly every result has.
    idf = np.log10(1 + counts.shape[0] / np.maximum(document_frequencies(counts), 1))
    wanted = query * idf
    scores: Floats = unit_rows(counts @ diags_array(idf)) @ (wanted / (np.linalg.norm(wanted) or 1))
    return scores
