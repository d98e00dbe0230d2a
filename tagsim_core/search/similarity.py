"""How alike results are, given a row of keyword counts for each."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from tagsim_core.arrays import Floats, Ints

UNSHARED = 0.75
"""The weight of a keyword that one row has. Many of them make it a weak member anywhere."""


def document_frequencies(counts: csr_array) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def query_scores(counts: csr_array, query: Ints) -> Floats:
    """The tf-idf cosine between each row and the query's counts."""
    # The 1 keeps a weight on the query's words, which nearly every result has.
    idf = np.log10(1 + counts.shape[0] / np.maximum(document_frequencies(counts), 1))
    wanted = query * idf
    wanted /= np.linalg.norm(wanted) or 1
    scores: Floats = _unit_rows(counts @ diags_array(idf)) @ wanted
    return scores


def cosines(counts: csr_array) -> Floats:
    """The cosine of every pair of rows. The diagonal holds only what a row shares with others."""
    frequencies = document_frequencies(counts)
    # In a result list the frequent words are the topics, so idf gets only half its say.
    weights = np.sqrt(np.log((counts.shape[0] + 1) / np.maximum(frequencies, 1)))
    weights[frequencies == 1] *= UNSHARED
    weighted = counts.astype(np.float64)
    weighted.data = (1 + np.log(counts.data)) * weights[counts.indices]
    vectors = _unit_rows(weighted)[:, frequencies >= 2].astype(np.float32)
    similar: Floats = (vectors @ vectors.T).toarray()
    return similar


def smtp(counts: csr_array) -> Floats:
    """The similarity measure for text processing (Lin, Jiang and Lee 2013), with λ = 1.

    A keyword in both rows scores from 1/2 to 1 as its counts come closer, and a keyword in
    only one scores -1. The mean score is then moved from [-1, 1] to [0, 1].
    """
    held = counts.sign()
    both = (held @ held.T).toarray()
    either = both.diagonal()[:, None] + both.diagonal() - both
    similar: Floats = (1.5 * both + 0.5 * _closeness(counts)) / np.maximum(2 * either, 1)
    return similar.astype(np.float32)


def _closeness(counts: csr_array) -> Floats:
    """For every pair of rows, the sum of exp(-((x - y) / σ)²) over the keywords in both."""
    frequencies = np.maximum(document_frequencies(counts), 1)
    deviations = counts.data - (counts.sum(axis=0) / frequencies)[counts.indices]
    sigma = np.sqrt(np.bincount(counts.indices, deviations**2, len(frequencies)) / frequencies)
    sigma[sigma < 1e-9] = 1

    # A keyword has few distinct counts, so those levels are compared, and not the rows.
    (keyword, value), level = np.unique([counts.indices, counts.data], axis=1, return_inverse=True)
    keyword, levels = keyword.astype(np.intp), np.arange(len(value))
    of_keyword = csr_array((np.ones(len(value)), (levels, keyword)), (len(value), len(sigma)))
    kernel = (of_keyword @ of_keyword.T).tocoo()
    gaps = (value[kernel.row] - value[kernel.col]) / sigma[keyword[kernel.row]]
    kernel.data = np.exp(-(gaps**2))
    at_level = csr_array(
        (np.ones(counts.nnz), level.ravel(), counts.indptr), (counts.shape[0], len(value))
    )
    closeness: Floats = (at_level @ kernel @ at_level.T).toarray()
    return closeness


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix)
