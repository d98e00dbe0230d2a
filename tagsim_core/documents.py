"""A batch of documents as the learner sees it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from tagsim_core.arrays import Flags, Floats, Ints, Keys
from tagsim_core.kernels import hashing
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts


@dataclass(frozen=True)
class Documents:
    """One row a document. A key that comes again replaces or deletes the earlier document."""

    keys: Keys
    """Evenly spread 64-bit hashes of the ids."""
    tags: TagSets
    times: Floats
    """Seconds since the epoch, or NaN."""
    deleted: Flags
    authors: Keys | None = None
    """Hashes of the authors, or 0. A deletion that has one deletes all that author's documents."""
    words: TagSets | None = None
    """The keywords of tagged documents' texts. They are never shown as tags."""
    undated: Flags | None = None
    """Which times are those of arrival, and not the documents' own."""
    ids: Texts | None = None
    """As users know them. A document with an empty one is never listed."""
    fields: Texts | None = None
    """What is kept and shown with each document: a JSON object, or an empty string."""

    @classmethod
    def numbered(cls, tag_sets: Sequence[Collection[str]], first: int) -> Self:
        """Documents without ids or times, which are known by their place in the stream."""
        count = len(tag_sets)
        keys = hashing.hashed(first + np.arange(count))
        return cls(keys, TagSets.of(tag_sets), np.full(count, np.nan), np.zeros(count, bool))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        authors = [np.zeros_like(p.keys) if p.authors is None else p.authors for p in parts]
        words = None
        if any(part.words for part in parts):
            words = TagSets.joined([part.words or TagSets.of([()] * len(part)) for part in parts])
        return cls(
            np.concatenate([part.keys for part in parts]),
            TagSets.joined([part.tags for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.deleted for part in parts]),
            np.concatenate(authors) if any(p.authors is not None for p in parts) else None,
            words,
            np.concatenate([p.lacks_own_time for p in parts]),
            _joined([part.ids for part in parts], parts),
            _joined([part.fields for part in parts], parts),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def content(self) -> TagSets:
        """What a model assigns by."""
        return self.tags.beside(self.words)

    @property
    def size(self) -> int:
        """About how many bytes these take."""
        columns = filter(None, [self.tags, self.words])
        terms = sum(c.entries.nbytes + len(c.spellings.data) for c in columns)
        return 32 * len(self) + terms + sum(len(t.data) for t in (self.ids, self.fields) if t)

    @property
    def lacks_own_time(self) -> Flags:
        return np.isnan(self.times) if self.undated is None else self.undated

    def take(self, rows: Ints) -> "Documents":
        authors = None if self.authors is None else self.authors[rows]
        tags, words = self.tags.take(rows), self.words.take(rows) if self.words else None
        undated = None if self.undated is None else self.undated[rows]
        ids, fields = (texts and texts.take(rows).packed() for texts in (self.ids, self.fields))
        keys, times, deleted = self.keys[rows], self.times[rows], self.deleted[rows]
        return Documents(keys, tags, times, deleted, authors, words, undated, ids, fields)

    def part(self, start: int, stop: int) -> "Documents":
        if start == 0 and stop >= len(self):
            return self
        return self.take(np.arange(start, min(stop, len(self))))


def _joined(columns: list[Texts | None], parts: Sequence[Documents]) -> Texts | None:
    if not any(columns):
        return None
    return Texts.joined([c or Texts.empty(len(p)) for c, p in zip(columns, parts, strict=True)])


def keys_of(names: Collection[str]) -> Keys:
    """The hashes of ids or authors."""
    encoded = names.encoded() if isinstance(names, Texts) else map(str.encode, names)
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(names))
