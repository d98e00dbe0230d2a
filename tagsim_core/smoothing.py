"""From counts to a vector and a weight for each tag."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tagsim_core import luck
from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.cholesky import modified_cholesky
from tagsim_core.counts import FADED, jaccard
from tagsim_core.evidence import Evidence
from tagsim_core.geometry import lengths, unit
from tagsim_core.model import MAX_NUMBERS, MIN_WIDTH
from tagsim_core.sample import NEWEST, Sample
from tagsim_core.spreading import factored, spread

# `paper` factors this many tags. Its vectors are as long as that, and cost its cube.
PAPER_TAGS = 2000
# `implicit` factors this many tags for each unit of rank. The rest follow their neighbours.
TAGS_PER_RANK = 16
MIN_RANK, MAX_RANK = 128, 384
RANK_PER_CLUSTER = 2.5
POWERS = np.geomspace(1, 32, 150)
# With `k` unknown there is no k directions to aim for, and noise must not look like topics.
AUTO_DIRECTIONS, AUTO_POWERS = 24, np.geomspace(3, 6, 30)
# Once this many tags have come twice, those that came once are not factored.
ENOUGH_REPEATED = 100
# A tag on this share of the documents tells none apart, once there are enough to say so.
UBIQUITOUS, ENOUGH_DOCUMENTS = 0.8, 8


@dataclass(frozen=True)
class Space:
    """The tags that got a vector."""

    tags: Ints
    vectors: Floats
    weights: Floats
    rank: int
    dropped_pivots: int


def smooth(evidence: Evidence) -> Space:
    """Factor the similarities of the prominent tags, and place the others among them."""
    counts, pairs, sample = evidence.tag_counts, evidence.pairs.matrix(), evidence.sample
    documents = counts.sum() * sample.weights.sum() / (sample.weights @ sample.documents).sum()
    prominence = _prominence(counts, sample, documents)
    ranked = np.argsort(-prominence, kind="stable")
    ranked = ranked[counts[ranked] >= FADED]
    if evidence.options.smoothing == "paper":
        core = np.sort(ranked[:PAPER_TAGS])
        vectors, rank = paper_vectors(jaccard(counts[core], pairs[core][:, core]).toarray())
        pivots, weights = len(core), np.ones(len(counts))
    else:
        k = evidence.options.k
        wanted = RANK_PER_CLUSTER * (k or len(evidence.previous.ids))
        pivots = int(np.clip(np.ceil(wanted / 64) * 64, MIN_RANK, MAX_RANK))
        ubiquitous = _ubiquitous(counts, sample, documents)
        core = _repeated(ranked[~ubiquitous[ranked]], counts)[: TAGS_PER_RANK * pivots]
        similarity = jaccard(counts[core], pairs[core][:, core])
        shares = (prominence[core, None] / prominence.max()).astype(np.float32)
        factor = factored(
            similarity, shares * luck.signs(core, pivots, evidence.options.seed % 2**64)
        )
        vectors = spread(factor, k or AUTO_DIRECTIONS, POWERS if k else AUTO_POWERS)
        pivots, rank = min(pivots, len(core)), factor.shape[1]
        weights = np.where(ubiquitous, 0, _rarity(counts, documents))
    tags, vectors = _extended(core, unit(vectors), ranked, pairs, weights > 0)
    return Space(tags, vectors, weights[tags].astype(np.float32), rank, pivots - rank)


def paper_vectors(similarity: Floats) -> tuple[Floats, int]:
    """The rows of the modified Cholesky factor, and how many of them are not zero.

    A tag with a zero row takes the vector of its most similar tag.
    """
    factor = modified_cholesky(similarity).astype(np.float32)
    kept = np.flatnonzero(factor.diagonal())
    source = kept[similarity[:, kept].argmax(axis=1)]
    source[kept] = kept
    return factor[np.ix_(source, kept)], len(kept)


def _prominence(counts: Floats, sample: Sample, documents: float) -> Floats:
    """A tag's count, or what it would be at its recent rate. Two sightings may be chance."""
    newest = sample.documents[-NEWEST:]
    sightings = newest.sum(axis=0)
    return np.maximum(counts, (sightings - 3 * np.sqrt(sightings)) * documents / newest.shape[0])


def _repeated(tags: Ints, counts: Floats) -> Ints:
    repeated = tags[counts[tags] > 1]
    return repeated if len(repeated) >= ENOUGH_REPEATED else tags


def _ubiquitous(counts: Floats, sample: Sample, documents: float) -> Flags:
    """None are, if that would leave most documents with no tag."""
    common = counts >= UBIQUITOUS * documents
    described = sample.documents @ ~common > 0
    return common & (described.sum() >= max(ENOUGH_DOCUMENTS, len(described) / 2))


def _rarity(counts: Floats, documents: float) -> Floats:
    """The square root of inverse document frequency."""
    rarity: Floats = np.sqrt(np.log(np.maximum(documents / np.maximum(counts, 1), 1.1)))
    return rarity


def _extended(
    core: Ints, vectors: Floats, ranked: Ints, pairs: csr_array, telling: Flags
) -> tuple[Ints, Floats]:
    """Add the tags within two links of the core, each at the mean of its companions."""
    found = lengths(vectors) > 0.5
    tags, placed = core[found], np.count_nonzero(found)
    room = max(placed, min(len(ranked), MAX_NUMBERS // max(vectors.shape[1], MIN_WIDTH)))
    result = np.empty((room, vectors.shape[1]), np.float32)
    result[:placed] = vectors[found]
    for _ in range(2):
        waiting = ranked[np.isin(ranked, tags, invert=True, kind="table")][: room - placed]
        links = pairs[waiting][:, tags]
        links.data = links.data.astype(np.float32) * telling[tags][links.indices]
        sums = links @ result[:placed]
        spans = lengths(sums)
        linked = np.flatnonzero(spans > FADED)
        np.divide(sums[linked], spans[linked, None], out=result[placed : placed + len(linked)])
        tags, placed = np.concatenate([tags, waiting[linked]]), placed + len(linked)
    return tags, result[:placed]
