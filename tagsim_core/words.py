"""The words of documents' texts, as the clusters read them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagsim_core.arrays import Ints, boundaries
from tagsim_core.texts import Texts

# A text's subject is plain from its first keywords, and pairs cost the square of their number.
MAX_WORDS = 64


def word_hashes(spellings: Collection[str]) -> Ints:
    """Equal for two spellings of one word or tag, and never negative."""
    from tagsim_core.kernels.tag_keys import tag_keys
    from tagsim_core.kernels.text_hashes import text_hashes

    texts = Texts.of(spellings)
    hashes, are_keys = text_hashes(texts)
    if len(others := np.flatnonzero(~are_keys)):
        hashes[others] = text_hashes(tag_keys(texts.take(others)))[0]
    return hashes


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

    def without(self, spellings: Collection[str]) -> Self:
        kept = np.isin(self.hashes, word_hashes(spellings), invert=True)
        return type(self)(self.hashes[kept], boundaries(kept.astype(np.int32))[self.bounds])
