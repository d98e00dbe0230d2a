"""A batch of tag sets in columns, so that no later step loops over documents."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TYPE_CHECKING, Self

import numpy as np

from tagsim_core.arrays import Ints, boundaries
from tagsim_core.texts import Texts
from tagsim_core.words import Words

# Most readers only build these, and should not wait for SciPy and Numba to load.
if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class TagSets:
    """Set `i` holds `spellings[j]` for each `j` in `entries[bounds[i]:bounds[i + 1]]`.

    It depends on no vocabulary, so it can be built in one process and learned in another.
    """

    spellings: Texts
    entries: Ints
    bounds: Ints
    words: Words | None = None
    """Those of each set's text, for a model to place it by. They are not stored or joined."""

    @classmethod
    def of(cls, tag_sets: Sequence[Collection[str]]) -> Self:
        bounds = boundaries(np.fromiter(map(len, tag_sets), np.int32, len(tag_sets)))
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        tags = chain.from_iterable(tag_sets)
        entries = np.fromiter(map(numbers.__getitem__, tags), np.int32, bounds[-1])
        return cls(Texts.of(numbers), entries, bounds)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The sets of all parts, in order."""
        from tagsim_core.kernels.string_table import StringTable

        table = StringTable()
        entries = [table.number(part.spellings).take(part.entries) for part in parts]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(table.texts(), np.concatenate(entries), boundaries(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> list[str]:
        entries = self.entries[self.bounds[index] : self.bounds[index + 1]]
        return list(self.spellings.take(entries))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    def take(self, rows: Ints, longest: int | Ints = 2**30) -> "TagSets":
        """The chosen sets alone, each cut to `longest`, and numbered as `of` would number them."""
        from tagsim_core.kernels.incidence import renumbered, runs

        entries, bounds = runs(self.entries, self.bounds, rows, longest)
        used, entries = renumbered(entries, len(self.spellings))
        return TagSets(
            self.spellings.take(used), entries, bounds, self.words and self.words.take(rows)
        )

    def filled_from(self, others: "TagSets") -> "TagSets":
        """With the same row of `others` in the place of each empty set."""
        empty = np.flatnonzero((self.lengths == 0) & (others.lengths > 0))
        if not len(empty):
            return self
        rows = np.arange(len(self))
        rows[empty] = len(self) + np.arange(len(empty))
        return TagSets.joined([self, others.take(empty)]).take(rows)

    def beside(self, words: "TagSets | None") -> Self:
        """With these as the words of the same rows."""
        if not words:
            return self
        return replace(self, words=Words.of(words.spellings, words.entries, words.bounds))

    def matrix(self, columns: Ints, width: int) -> "csr_array":
        """The sets as rows of ones. `columns` places each spelling, or drops it with -1."""
        from tagsim_core.kernels.incidence import incidence

        return incidence(columns.take(self.entries), self.bounds, width)


def with_keywords(tags: TagSets, keywords: TagSets) -> tuple[TagSets, TagSets | None]:
    """Documents' tags and words. The keywords of one without tags take the place of those."""
    words = keywords.take(np.arange(len(tags)), keywords.lengths * (tags.lengths > 0))
    return tags.filled_from(keywords), words if len(words.entries) else None
