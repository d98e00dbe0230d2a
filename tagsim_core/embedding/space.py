"""Tags as vectors, and so documents as points."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.corpus.vocabulary import Vocabulary
from tagsim_core.kernels.sums import weighted_rows

# A refit keeps this many numbers of tag vectors at most, which is 28 MB.
MAX_NUMBERS = 7_000_000


def room_for_tags(numbers: int, width: int) -> int:
    """Short vectors count as longer, so that the number of tags is bounded too."""
    return numbers // max(width, 64)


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

    def keeping(self, kept: Flags) -> "TagSpace":
        tags = list(compress(self.tags, kept.tolist()))
        return replace(self, tags=tags, vectors=self.vectors[kept], weights=self.weights[kept])
