"""The words of documents' texts, as the clusters read them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from xxhash import xxh32_intdigest

from tagsim_core.arrays import Ints
from tagsim_core.spelling import tag_key

# A text's subject is plain from its first keywords, and pairs cost the square of their number.
MAX_WORDS = 64


def word_hashes(spellings: Collection[str]) -> Ints:
    """Equal for two spellings of one word or tag, and never negative."""
    keys = (tag_key(spelling).encode("utf-8", "surrogatepass") for spelling in spellings)
    hashes = np.fromiter(map(xxh32_intdigest, keys), np.int64, len(spellings))
    return (hashes >> 1).astype(np.int32)


@dataclass(frozen=True)
class Words:
    """Document `i` has the words `hashes[bounds[i]:bounds[i + 1]]`.

    Words are never shown, so hashes will do. They need no vocabulary, and cannot pass for tags.
    """

    hashes: Ints
    bounds: Ints

    @classmethod
    def of(cls, spellings: Collection[str], entries: Ints, bounds: Ints) -> Self:
        """From the columns of `TagSets`."""
        return cls(word_hashes(spellings).take(entries), bounds).take(slice(None))

    def take(self, rows: Ints | slice) -> Self:
        """These rows, each cut to `MAX_WORDS`."""
        from tagsim_core.kernels.incidence import runs

        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self.bounds) - 1))
        return type(self)(*runs(self.hashes, self.bounds, rows, MAX_WORDS))
