"""Tags as vectors, and so documents as points."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.corpus.vocabulary import Vocabulary
from tagsim_core.embedding.projection import Projection
from tagsim_core.kernels.geometry import lengths
from tagsim_core.kernels.sums import add_to_groups, weighted_rows
from tagsim_core.kernels.text_hashes import HashIndex
from tagsim_core.words import Words

# A refit keeps this many numbers of tag vectors at most, which is 28 MB.
MAX_NUMBERS = 7_000_000
# An embedding takes kilobytes, and a batch can hold millions of unknown tags.
UNKNOWN_AT_ONCE = 10_000

Spelled: TypeAlias = Callable[[Ints], Collection[str]]


def room_for_tags(numbers: int, width: int) -> int:
    """Short vectors count as longer, so that the number of tags is bounded too."""
    return numbers // max(width, 64)


def main_axes(points: Floats, most: int) -> Floats:
    """The directions along which the points reach furthest, as columns."""
    return np.linalg.eigh(points.T @ points)[1][:, : -most - 1 : -1].astype(np.float32)


@dataclass(frozen=True, eq=False)
class WordSpace:
    """Vectors for the words of texts, in the space of the tags."""

    hashes: Ints
    """Ascending."""
    vectors: Floats
    """One unit row a word."""
    weights: Floats
    share: float
    """The most that a document's words add to its point, against the length of its tags' sum."""
    doubt: float
    """Words whose sum is much shorter than this add little."""

    @cached_property
    def index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def added_to(self, points: Floats, words: Words) -> Floats:
        """The points of documents' tags, moved by their words. A long text moves them no more."""
        rows = self.index.find(words.hashes)
        sums = weighted_rows(self.vectors, self.weights, rows, words.bounds)
        spans = lengths(points)
        factors = (
            self.share * np.where(spans > 1e-9, spans, 1) / np.hypot(lengths(sums), self.doubt)
        )
        sums *= factors.astype(np.float32)[:, None]
        sums += points
        return sums

    def limited_to(self, hashes: Ints) -> "WordSpace":
        kept = np.isin(self.hashes, hashes, kind="sort")
        hashes, vectors, weights = self.hashes[kept], self.vectors[kept], self.weights[kept]
        return replace(self, hashes=hashes, vectors=vectors, weights=weights)


@dataclass(frozen=True, eq=False)
class TagSpace:
    """Nothing ever writes to its arrays."""

    tags: list[str] = field(default_factory=list)
    vectors: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """One unit row a tag."""
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """How much of its vector each tag adds to a document."""
    rank: int = 0
    dropped_pivots: int = 0
    words: WordSpace | None = None
    projection: Projection | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Finds each tag's row."""
        return Vocabulary(self.tags)

    @cached_property
    def max_weight(self) -> float:
        """That of the rarest tags, which new ones get too."""
        return float(self.weights.max(initial=0))

    def points(self, rows: Ints, bounds: Ints) -> Floats:
        """Document `i` has the tags `rows[bounds[i]:bounds[i + 1]]`. Unknown rows add nothing."""
        return weighted_rows(self.vectors, self.weights, rows, bounds)

    def with_unknown(self, points: Floats, tags: Ints, holders: Ints, spelled: Spelled) -> Floats:
        """The points, with these tags that have no vector. It takes an encoder to place them."""
        if not (self.projection and len(tags)):
            return points
        for start in range(0, len(tags), UNKNOWN_AT_ONCE):
            part = slice(start, start + UNKNOWN_AT_ONCE)
            distinct, columns = np.unique(tags[part], return_inverse=True)
            vectors = self.projection.vectors(spelled(distinct))[columns]
            weights = np.full(len(vectors), self.max_weight)
            points = add_to_groups(
                points if start else points.copy(), vectors, holders[part], weights
            )
        return points

    def with_words(self, points: Floats, words: Words | None) -> Floats:
        """The points of documents' tags, moved by those documents' words."""
        return self.words.added_to(points, words) if self.words and words else points

    def keeping_words(self, held: Words | None) -> "TagSpace":
        words = self.words.limited_to(held.hashes) if self.words and held else None
        return replace(self, words=words)

    def keeping(self, kept: Flags) -> "TagSpace":
        tags = list(compress(self.tags, kept.tolist()))
        return replace(self, tags=tags, vectors=self.vectors[kept], weights=self.weights[kept])
