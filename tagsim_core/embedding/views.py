"""One space from several views of the tags: their counts, and the words that come with them."""

from dataclasses import replace

import numpy as np

from tagsim_core.arrays import Floats, Ints, found_at
from tagsim_core.corpus.counts import FADED, FrozenCounts
from tagsim_core.corpus.sample import Sample
from tagsim_core.embedding.smoothing import Earlier, blend, rotation, smooth, smoothed_vectors
from tagsim_core.embedding.space import MAX_NUMBERS, TagSpace, room_for_tags
from tagsim_core.embedding.tag_stats import TagStats
from tagsim_core.embedding.text import text_view
from tagsim_core.kernels.geometry import lengths, unit
from tagsim_core.kernels.sums import weighted_rows
from tagsim_core.options import Options


def embed(
    counts: FrozenCounts, sample: Sample, stats: TagStats, earlier: Earlier, options: Options
) -> tuple[TagSpace, Ints]:
    """Like `smooth`, which is all that it does if the counts are the only view."""
    if not sample.words:
        return smooth(counts, stats, earlier, options)
    own = smoothed_vectors(counts, stats, Earlier.nothing(earlier.top_tags), options)
    width = max(own.vectors.shape[1], options.tuning.smoothing.rank)
    tags = np.argsort(-stats.prominence, kind="stable")[: room_for_tags(MAX_NUMBERS, width)]
    tags = tags[counts.tags[tags] >= FADED]
    weights = own.weights[tags].astype(np.float32)
    held = _rows(tags, len(counts.tags))[sample.documents.indices], sample.documents.indptr

    vectors = own.of(tags)
    text = text_view(counts, sample, weighted_rows(vectors, weights, *held), tags, options)
    if not text:
        return smooth(counts, stats, earlier, options)
    before = np.zeros((len(text.words.hashes), vectors.shape[1]), np.float32)
    words = replace(text.words, vectors=np.hstack([before, text.words.vectors]))
    vectors = np.hstack([vectors, text.tags]) / np.sqrt(2, dtype=np.float32)

    points = words.added_to(weighted_rows(vectors, weights, *held), sample.words)
    axes = _main_axes(points, width)
    vectors, turned = vectors @ axes, words.vectors @ axes
    words = replace(words, vectors=unit(turned), weights=words.weights * lengths(turned))
    placed = lengths(vectors) > 1e-3
    tags, vectors, weights = tags[placed], vectors[placed], weights[placed]
    spellings = list(map(counts.spellings.__getitem__, tags.tolist()))
    space = TagSpace(
        spellings, unit(vectors), weights * lengths(vectors), own.rank, own.dropped_pivots, words
    )
    _remember(space, earlier, earlier.rows[tags], options.tuning.smoothing.core_tags)
    return space, np.where(own.weights > 0, _rows(tags, len(counts.tags)), -1)


def _rows(tags: Ints, count: int) -> Ints:
    """By tag id: its place among these tags, or -1."""
    rows = np.full(count, -1, np.int32)
    rows[tags] = np.arange(len(tags))
    return rows


def _main_axes(points: Floats, most: int) -> Floats:
    """The directions in which the documents lie, so that more views make no longer vectors."""
    if points.shape[1] <= most:
        return np.eye(points.shape[1], dtype=np.float32)
    points = unit(points)
    return np.linalg.eigh(points.T @ points)[1][:, : -most - 1 : -1].astype(np.float32)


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
