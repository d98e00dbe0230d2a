"""One space from several views of the tags: their counts, their embeddings, and texts."""

from dataclasses import replace

import numpy as np

from tagsim_core.arrays import Floats, Ints, found_at
from tagsim_core.corpus.counts import FADED, FrozenCounts
from tagsim_core.corpus.sample import Sample
from tagsim_core.embedding.pretrained import leaning
from tagsim_core.embedding.smoothing import Earlier, blend, rotation, smooth, smoothed_vectors
from tagsim_core.embedding.space import MAX_NUMBERS, TagSpace, main_axes, room_for_tags
from tagsim_core.embedding.tag_stats import TagStats
from tagsim_core.embedding.text import TextView, text_view
from tagsim_core.kernels.geometry import lengths, unit
from tagsim_core.kernels.sums import weighted_rows
from tagsim_core.options import Options

# Two unit vectors of this factor, side by side, make one.
HALF = 0.5**0.5
# So many documents are enough to find the directions in which they all lie.
AXES_SAMPLE = 4000


def embed(
    counts: FrozenCounts, sample: Sample, stats: TagStats, earlier: Earlier, options: Options
) -> tuple[TagSpace, Ints]:
    """Like `smooth`, which is all that it does if the counts are the only view."""
    if not (sample.words or options.encoder):
        return smooth(counts, stats, earlier, options)
    own = smoothed_vectors(counts, stats, Earlier.nothing(earlier.top_tags), options)
    width = max(own.vectors.shape[1], options.tuning.smoothing.rank)
    tags = np.argsort(-stats.prominence, kind="stable")[: room_for_tags(MAX_NUMBERS, width)]
    tags = tags[counts.tags[tags] >= FADED]
    spellings = counts.spellings.take(tags)
    vectors, weights = own.of(tags), own.weights[tags].astype(np.float32)
    held = _rows(tags, len(counts.tags))[sample.documents.indices], sample.documents.indptr

    def points(vectors: Floats) -> Floats:
        return weighted_rows(vectors, weights, *held)

    space = TagSpace(spellings, vectors, weights, own.rank, own.dropped_pivots)
    space = leaning(space, counts.tags[tags], points, earlier.space.projection, options)
    text = text_view(counts, sample, points(space.vectors), tags, options)
    if not (text or space.projection):
        return smooth(counts, stats, earlier, options)
    if text:
        space = _beside(space, text)
    # More views must not make longer vectors, which every assignment would pay for.
    if space.vectors.shape[1] > width:
        whole = space.with_words(points(space.vectors), sample.words)
        space = _mapped(space, main_axes(unit(whole[:: len(whole) // AXES_SAMPLE + 1]), width))
    if not (placed := lengths(space.vectors) > 1e-3).all():
        space, tags = space.keeping(placed), tags[placed]
    space = _normalised(space)
    _remember(space, earlier, earlier.rows[tags], options.tuning.smoothing.core_tags)
    return space, np.where(own.weights > 0, _rows(tags, len(counts.tags)), -1)


def _rows(tags: Ints, count: int) -> Ints:
    """By tag id: its place among these tags, or -1."""
    rows = np.full(count, -1, np.int32)
    rows[tags] = np.arange(len(tags))
    return rows


def _beside(space: TagSpace, text: TextView) -> TagSpace:
    """With the text's view after the space's own. A tag is in both, and a word in the second."""
    vectors, projection = np.hstack([space.vectors, text.tags]), space.projection
    vectors *= HALF
    before, after = ((0, 0), (space.vectors.shape[1], 0)), ((0, 0), (0, text.tags.shape[1]))
    return replace(
        space,
        vectors=vectors,
        words=replace(text.words, vectors=np.pad(text.words.vectors, before)),
        projection=projection
        and replace(projection, matrix=np.pad(projection.matrix * HALF, after)),
    )


def _mapped(space: TagSpace, matrix: Floats) -> TagSpace:
    words, projection = space.words, space.projection
    return replace(
        space,
        vectors=space.vectors @ matrix,
        words=words and replace(words, vectors=words.vectors @ matrix),
        projection=projection and replace(projection, matrix=projection.matrix @ matrix),
    )


def _normalised(space: TagSpace) -> TagSpace:
    """With unit vectors, whose lengths have gone into their weights."""
    if words := space.words:
        weights = words.weights * lengths(words.vectors)
        words = replace(words, vectors=unit(words.vectors), weights=weights)
    weights = space.weights * lengths(space.vectors)
    return replace(space, vectors=unit(space.vectors), weights=weights, words=words)


def _remember(space: TagSpace, earlier: Earlier, rows: Ints, core: int) -> None:
    """Blend the new vectors, in place, with those that the same tags and words had."""
    old, (inner, outer) = earlier.space, earlier.memory
    if (turn := rotation(space.vectors[:core], old.vectors, rows[:core])) is None:
        return
    blend(space.vectors[:core], old.vectors, rows[:core], turn, inner)
    blend(space.vectors[core:], old.vectors, rows[core:], turn, outer)
    if space.words and old.words:
        rows = found_at(old.words.hashes, space.words.hashes)
        blend(space.words.vectors, old.words.vectors, rows, turn, inner)
