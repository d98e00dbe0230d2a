"""A second view of the tags, from the words that come with them, and vectors for those words."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, found_at, looked_up, padded
from tagsim_core.corpus.counts import FADED, MAX_PAIRED_TAGS, MAX_PRODUCT_PAIRS, FrozenCounts, Pairs
from tagsim_core.corpus.sample import Sample
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.embedding.smoothing import Earlier, smoothed_vectors
from tagsim_core.embedding.space import WordSpace
from tagsim_core.embedding.tag_stats import TagStats
from tagsim_core.kernels.geometry import lengths, unit
from tagsim_core.kernels.incidence import incidence, runs
from tagsim_core.kernels.pair_matrix import with_documents
from tagsim_core.kernels.sums import product
from tagsim_core.options import Options
from tagsim_core.tuning import Text
from tagsim_core.words import Words, word_hashes


@dataclass(frozen=True)
class TextView:
    tags: Floats
    """A vector for each tag that was asked for, or zero."""
    words: WordSpace


def text_view(
    counts: FrozenCounts, sample: Sample, points: Floats, tags: Ints, options: Options
) -> TextView | None:
    """Smooth these tags and the sample's words together. None if the words say nothing.

    `points` places the sampled documents by their tags alone.
    """
    if not sample.words:
        return None
    tuning = options.tuning.text
    hashes, holding = _holding(sample.words)
    agreement, trust, strength = _measured(holding, points, tuning)
    kept = np.sort(np.argsort(-trust * holding.sum(axis=0))[: tuning.max_words])
    kept = kept[agreement[kept] >= tuning.min_agreement]
    if not strength or not len(kept):
        return None
    # A word that is also a tag is one term, which links tagged documents to those without tags.
    spellings = counts.spellings.take(tags)
    terms = looked_up(tags, found_at(word_hashes(spellings), hashes[kept]))
    terms[terms < 0] = len(counts.tags) + np.arange(np.count_nonzero(terms < 0))
    counts, sample = _with_terms(counts, sample, holding[:, kept], terms)
    stats = TagStats.of(counts.tags, sample, options.tuning.weighting)
    earlier = Earlier.nothing(np.zeros(len(counts.tags), bool))
    # Words link distant topics, which the heavy spreading for a small k would blur.
    joint = smoothed_vectors(counts, stats, earlier, replace(options, k=None, smoothing="implicit"))
    weights = (trust[kept] * (stats.weights[terms] > 0)).astype(np.float32)
    words = WordSpace(hashes[kept], joint.of(terms), weights, strength * tuning.share, tuning.doubt)
    return TextView(joint.of(tags) * np.float32(strength), words)


def _holding(words: Words) -> tuple[Ints, csr_array]:
    """The distinct words, ascending, and which document holds which."""
    hashes, columns = np.unique(words.hashes, return_inverse=True)
    return hashes, incidence(columns, words.bounds, len(hashes))


def _measured(holding: csr_array, points: Floats, tuning: Text) -> tuple[Floats, Floats, float]:
    """Each word's agreement with the tags and the trust that it earns, and how much text counts.

    The agreement is the correlation between the points of two documents that hold the word.
    It is 0 for a word that comes at random, and 1 for a word that is always on the same tags.
    """
    placed = lengths(points) > 1e-9
    holders = holding[placed].T.tocsr()
    offsets = unit(points[placed])
    offsets -= offsets.sum(axis=0) / max(len(offsets), 1)
    squares, counts = lengths(offsets) ** 2, np.diff(holders.indptr)
    shared = np.zeros(len(counts))
    repeated = np.flatnonzero(counts > 1)
    for part in np.array_split(repeated, len(repeated) // 10_000 + 1):
        shared[part] = lengths(product(holders[part], offsets)) ** 2 - holders[part] @ squares
    variance = max(squares.sum() / max(len(squares), 1), FADED)
    agreement = shared / np.maximum(counts * (counts - 1), 1) / variance
    trust = np.sqrt(agreement.clip(0, 1)) * counts / (counts + tuning.prior_documents)
    overall = agreement @ counts / max(counts[repeated].sum(), 1)
    return agreement, trust, float(np.interp(overall, tuning.useful_agreement, [0, 1]))


def _with_terms(
    counts: FrozenCounts, sample: Sample, holding: csr_array, terms: Ints
) -> tuple[FrozenCounts, Sample]:
    """As if column `j` of `holding` were the tag `terms[j]`, which may be a new one.

    The counts of tags stay exact. Those of words are estimated from the sample.
    """
    width = max(len(counts.tags), terms.max() + 1)
    documents, every = sample.documents, np.arange(len(sample.weights))
    tags = incidence(*runs(documents.indices, documents.indptr, every, MAX_PAIRED_TAGS), width)
    both = (tags + incidence(terms[holding.indices], holding.indptr, width)).sign()
    step = np.square(np.diff(both.indptr), dtype=int).sum() // MAX_PRODUCT_PAIRS + 1
    weights = sample.weights * step * (every % step == 0)
    pairs = counts.pairs.triangle()
    # The pairs of two tags are counted already, so they are taken back.
    for held, sign in (both, 1), (tags, -1):
        pairs = with_documents(pairs, 1.0, held[::step], sign * weights[::step], FADED)
    totals = padded(counts.tags, width) + weights @ (both - tags)
    return FrozenCounts(Spellings(), totals, Pairs(pairs)), replace(sample, documents=both)
