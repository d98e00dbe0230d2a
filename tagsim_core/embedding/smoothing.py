"""From counts to a vector and a weight for each tag."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, found_at, looked_up
from tagsim_core.corpus.counts import FADED, FrozenCounts, Pairs, jaccard
from tagsim_core.embedding.cholesky import modified_cholesky
from tagsim_core.embedding.diffusion import factored, normalised, spread
from tagsim_core.embedding.space import MAX_NUMBERS, TagSpace, room_for_tags
from tagsim_core.embedding.tag_stats import TagStats
from tagsim_core.kernels import hashing
from tagsim_core.kernels.geometry import lengths
from tagsim_core.kernels.incidence import without_empty_rows
from tagsim_core.kernels.pair_matrix import among
from tagsim_core.kernels.sums import add_to_groups, blank_vectors, make_unit, product
from tagsim_core.options import Options
from tagsim_core.tuning import Smoothing

# So many vectors stay in the processor's cache.
BLENDED_AT_ONCE = 1024


@dataclass(frozen=True)
class Earlier:
    """What a smoothing takes from the model before it."""

    space: TagSpace
    rows: Ints
    """By tag id: its row in that space, or -1 if its old vector is not to be kept."""
    memory: tuple[float, float]
    """The share of its old vector that a tag keeps: in the core, and outside it."""
    top_tags: Flags

    @classmethod
    def nothing(cls, top_tags: Flags) -> Self:
        """For a smoothing that keeps no old vector."""
        return cls(TagSpace(), np.full(len(top_tags), -1), (0, 0), top_tags)


@dataclass(frozen=True)
class Smoothed:
    tags: Ints
    """The ids of the tags that got a vector, in the order of those."""
    vectors: Floats
    weights: Floats
    """By tag id."""
    rank: int
    dropped_pivots: int

    def of(self, tags: Ints) -> Floats:
        """The vectors of these tags. It is zero for a tag that got none."""
        return looked_up(self.vectors, found_at(self.tags, tags), 0)


def smooth(
    counts: FrozenCounts, stats: TagStats, earlier: Earlier, options: Options
) -> tuple[TagSpace, Ints]:
    """The space, and each tag id's row in it, or -1 if the tag adds nothing to a document."""
    found = smoothed_vectors(counts, stats, earlier, options)
    tags, weights = found.tags, found.weights[found.tags].astype(np.float32)
    rows = np.full(len(found.weights), -1, np.int32)
    rows[tags] = np.where(weights > 0, np.arange(len(tags)), -1)
    spellings = counts.spellings.take(tags)
    return TagSpace(spellings, found.vectors, weights, found.rank, found.dropped_pivots), rows


def smoothed_vectors(
    counts: FrozenCounts, stats: TagStats, earlier: Earlier, options: Options
) -> Smoothed:
    """Factor the similarities of a core of prominent tags, and place the others among them."""
    tuning, pairs = options.tuning.smoothing, counts.pairs
    ranked = np.argsort(-stats.prominence, kind="stable")
    ranked = ranked[counts.tags[ranked] >= FADED]
    if options.smoothing == "paper":
        weights, core = np.ones_like(stats.weights), np.sort(ranked[: tuning.core_tags])
        similarity = jaccard(counts.tags[core], pairs.between(core, core)).toarray()
        (vectors, rank), pivots = paper_vectors(similarity), len(core)
    else:
        weights = stats.weights
        core = _core(ranked[weights[ranked] > 0], counts.tags, earlier.top_tags, tuning)
        vectors, rank = _implicit_vectors(counts, stats, core, options)
        pivots = min(tuning.rank, len(core))
    vectors, previous = make_unit(np.ascontiguousarray(vectors)), earlier.space.vectors
    turn = rotation(vectors, previous, earlier.rows[core])
    inner, outer = (0, 0) if turn is None else earlier.memory
    if turn is not None and vectors.shape[1] == previous.shape[1]:
        # With the core in the old basis, the many other tags' old vectors need no turning.
        vectors, turn = vectors @ turn.T, None
    blend(vectors, previous, earlier.rows[core], turn, inner)
    tags, vectors = _extended(core, vectors, ranked, pairs, weights > 0)
    blend(vectors[len(core) :], previous, earlier.rows[tags[len(core) :]], turn, outer)
    return Smoothed(tags, vectors, weights, rank, max(pivots - rank, 0))


def paper_vectors(similarity: Floats) -> tuple[Floats, int]:
    """The rows of the modified Cholesky factor, and how many of them are not zero.

    A tag with a zero row takes the vector of its most similar tag.
    """
    factor = modified_cholesky(similarity).astype(np.float32)
    kept = np.flatnonzero(factor.diagonal())
    source = kept[similarity[:, kept].argmax(axis=1)]
    source[kept] = kept
    return factor[np.ix_(source, kept)], len(kept)


def _implicit_vectors(
    counts: FrozenCounts, stats: TagStats, core: Ints, options: Options
) -> tuple[Floats, int]:
    """The core's vectors from a sketch, and the rank of that."""
    tuning = options.tuning.smoothing
    walk = normalised(counts.tags[core], among(counts.pairs.triangle(), core), tuning)
    shares = stats.prominence[core, None] / stats.prominence[core].max()
    sketch = hashing.signs(core, tuning.rank, options.seed) * shares.astype(np.float32)
    factor = factored(walk, sketch)
    if options.k:
        directions = options.k * tuning.directions_per_cluster
        powers = np.geomspace(*tuning.powers, 150)
    else:
        directions, powers = tuning.auto_directions, np.geomspace(*tuning.auto_powers, 30)
    return spread(factor, directions, powers, tuning.min_leading), factor.shape[1]


def _core(ranked: Ints, counts: Floats, top_tags: Flags, tuning: Smoothing) -> Ints:
    """The leading tags, and the clusters' top tags, so that a small cluster keeps its place."""
    repeated = ranked[counts[ranked] > 1]
    eligible = repeated if len(repeated) >= tuning.min_repeated else ranked
    chosen = top_tags[eligible]
    chosen[: tuning.core_tags] = True
    return eligible[chosen]


def rotation(vectors: Floats, previous: Floats, rows: Ints) -> Floats | None:
    """The rotation that best takes these rows of `previous` to the vectors, by Procrustes."""
    both = np.flatnonzero(rows >= 0)
    if not len(both):
        return None
    left, _, right = np.linalg.svd(previous[rows[both]].T @ vectors[both], full_matrices=False)
    turn: Floats = left @ right
    return turn


def blend(
    vectors: Floats, previous: Floats, rows: Ints, turn: Floats | None, memory: float
) -> None:
    """Blend each unit vector with its row of `previous`, if it has one, after any `turn`."""
    for start in range(0, len(rows) if memory else 0, BLENDED_AT_ONCE):
        old, part = rows[start:][:BLENDED_AT_ONCE], vectors[start:][:BLENDED_AT_ONCE]
        shares = np.where(old < 0, 0, memory / (1 - memory)).astype(np.float32)
        kept = previous[old] if turn is None else previous[old] @ turn
        add_to_groups(part, kept, np.arange(len(old)), shares)
        make_unit(part)


def _extended(
    core: Ints, vectors: Floats, ranked: Ints, pairs: Pairs, weighted: Flags
) -> tuple[Ints, Floats]:
    """Add the tags within two links of the core, each at the mean of its companions."""
    found = lengths(vectors) > 0.5
    tags, placed = core[found], int(found.sum())
    room = max(placed, min(len(ranked), room_for_tags(MAX_NUMBERS, vectors.shape[1])))
    result = blank_vectors(room, vectors.shape[1])
    result[:placed] = vectors[found]
    for _ in range(2):
        waiting = ranked[np.bincount(tags, minlength=len(weighted))[ranked] == 0][: room - placed]
        if not len(waiting):
            break
        links = pairs.between(waiting, np.where(weighted[tags], tags, -1))
        linked = waiting[np.diff(links.indptr) > 0]
        sums = result[placed : placed + len(linked)]
        make_unit(product(without_empty_rows(links), result[:placed], sums))
        tags, placed = np.concatenate([tags, linked]), placed + len(linked)
    return tags, result[:placed]
