"""The `implicit` smoothing: spread similarity along the graph of tags, then factor it.

With D the row sums of the similarities C, let N = D^-1/2 C D^-1/2. In N^p, tags with common
neighbours are similar. N^p is close to low rank, so only a sketch of it is ever formed.
"""

from bisect import bisect

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats
from tagsim_core.corpus.counts import FADED, jaccard_of
from tagsim_core.embedding.cholesky import inverse_factor
from tagsim_core.kernels.geometry import TINY
from tagsim_core.kernels.pair_matrix import between
from tagsim_core.kernels.sums import product
from tagsim_core.tuning import Smoothing

MIN_LINKS = 100_000
# The power that is sketched. It is even, so that N to this power is positive semidefinite.
SKETCHED_POWER = 4
# Against the largest pivot. Below it lies the rounding error of single precision, squared.
MIN_PIVOT = 1e-10
# A direction with less weight than this, against the leading one, is not worth its cost.
NEGLIGIBLE = 1e-4


def normalised(counts: Floats, pairs: csr_array, tuning: Smoothing) -> csr_array:
    """N, thinned. The square root keeps near-synonyms from drowning a tag's other links.

    `pairs` has each pair once, which halves the work.
    """
    count, links = len(counts), pairs.copy()
    links.data = np.sqrt(jaccard_of(pairs.data, *_at_ends(pairs, counts)))
    # A rare tag's links to common ones are faint, and must not be outweighed by its own.
    alone = 1 - _by_tag(pairs) / counts
    own = tuning.self_similarity * np.clip(np.maximum(_by_tag(links), alone), FADED, 1)
    strengths, own_strengths = _by_degree(links, own)
    if (total := 2 * links.nnz + count) > (most := max(MIN_LINKS, tuning.links_per_tag * count)):
        # Every so many links tell the threshold well enough.
        threshold = np.quantile(strengths[:: total // most * 4], 1 - most / total)
        kept = np.flatnonzero(strengths >= threshold)
        bounds = np.searchsorted(kept, links.indptr).astype(np.int32)
        links = csr_array((links.data[kept], links.indices[kept], bounds), links.shape)
        strengths, own_strengths = _by_degree(links, own * (own_strengths >= threshold))
    # Each tag's own link goes first in its row. It is halved, since mirroring doubles it.
    each, starts = np.arange(count + 1, dtype=np.int32), links.indptr[:-1]
    values = np.insert(strengths, starts, own_strengths / 2)
    half = values, np.insert(links.indices, starts, each[:-1]), links.indptr + each
    return between(csr_array(half, links.shape), each[:-1], each[:-1])


def factored(walk: csr_array, sketch: Floats) -> Floats:
    """F with F F' near N^4, by Nyström's method: F = N^4 S L'^-1, where L L' = S' N^4 S.

    The sketch S has a row for each tag. F has a column for each pivot that does not vanish.
    """
    halfway = product(walk, product(walk, sketch))
    precise = halfway.astype(np.float64)
    solver = inverse_factor(precise.T @ precise, MIN_PIVOT).astype(np.float32)
    return product(walk, product(walk, halfway @ solver))


def spread(factor: Floats, directions: float, powers: Floats, min_leading: float) -> Floats:
    """Turn the factor of N^4 into that of N^p, for the p that leaves about so many directions.

    A few clusters want heavy spreading, and many clusters or densely linked tags want little.
    """
    squares, axes = np.linalg.eigh(factor.T @ factor)
    squares, axes = np.maximum(squares[::-1], 1e-12), axes[:, ::-1]
    values = squares ** (1 / SKETCHED_POWER)
    values = np.minimum(values / max(values[1:].max(initial=0), min_leading * values[0]), 1)
    # A higher power leaves fewer directions. Take the highest that leaves enough.
    enough = bisect(powers, False, key=lambda power: bool((values**power).sum() < directions))
    weights = values ** powers[max(enough - 1, 0)]
    kept = weights >= NEGLIGIBLE
    vectors: Floats = factor @ (axes * np.sqrt(weights / squares))[:, kept].astype(np.float32)
    return vectors


def _by_degree(links: csr_array, own: Floats) -> tuple[Floats, Floats]:
    """The values of these links, and of each tag's with itself, divided as in N."""
    scale = np.maximum(_by_tag(links) + own, TINY) ** -0.5
    first, second = _at_ends(links, scale)
    return links.data * first * second, own * scale**2


def _by_tag(pairs: csr_array) -> Floats:
    """The sum of each tag's pairs, whichever end of them it is."""
    ones = np.ones(pairs.shape[0])
    sums: Floats = pairs @ ones + ones @ pairs
    return sums


def _at_ends(pairs: csr_array, values: Floats) -> tuple[Floats, Floats]:
    """For each pair, the values of its two tags."""
    return np.repeat(values, np.diff(pairs.indptr)), values.take(pairs.indices)
