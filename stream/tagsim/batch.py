"""What every input hands to the pipeline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.documents import Documents, keys_of
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts


@dataclass(frozen=True)
class Rejection:
    """A record that is no document."""

    index: int
    """Its position among the records that were decoded together."""
    place: str
    """Where a person finds it, such as `posts.csv:17`."""
    reason: str
    documents_before: int = 0
    """How many documents those records gave before it."""


@dataclass(frozen=True)
class Batch:
    """The documents of some records, in order, and what became of the other records."""

    documents: Documents
    rejections: list[Rejection] = field(default_factory=list)
    skipped: int = 0
    """Valid records that hold no document, such as a like in a stream of posts."""
    authors: list[str] | None = None
    """The names behind `documents.authors`. An empty one is no author."""
    origins: tuple[Ints, Ints] | None = field(default=None, compare=False)
    """Straight from decoding: the index of each document's record, and of each skipped one."""
    notes: Sequence[str] = field(default=(), compare=False)
    """Straight from files: lines for the run's summary, such as which fields were taken."""

    @classmethod
    def of(
        cls,
        ids: Collection[str],
        tags: TagSets,
        times: Floats,
        deleted: Flags,
        rejections: Sequence[Rejection] = (),
        skipped: int = 0,
        authors: list[str] | None = None,
        words: TagSets | None = None,
        fields: Texts | None = None,
    ) -> Self:
        hashes = keys_of(authors) * np.fromiter(map(bool, authors), bool) if authors else None
        documents = Documents(
            keys_of(ids), tags, times, deleted, hashes, words, ids=Texts.of(ids), fields=fields
        )
        return cls(documents, list(rejections), skipped, authors)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        authors = None
        if any(part.authors for part in parts):
            authors = list(chain.from_iterable(part.authors or [""] * len(part) for part in parts))
        return cls(
            Documents.joined([part.documents for part in parts]),
            list(chain.from_iterable(part.rejections for part in parts)),
            sum(part.skipped for part in parts),
            authors,
        )

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def ids(self) -> list[str]:
        return list(self.documents.ids or ())

    def take(self, rows: Ints) -> "Batch":
        """These documents alone, without the rejections and skips."""
        authors = self.authors and _picked(self.authors, rows)
        return Batch(self.documents.take(rows), authors=authors)

    def part(self, start: int, stop: int) -> "Batch":
        """These documents alone, without the rejections and skips."""
        authors = self.authors and self.authors[start:stop]
        return Batch(self.documents.part(start, stop), authors=authors)


def _picked(names: list[str], rows: Ints) -> list[str]:
    picked: list[str] = np.fromiter(names, object, len(names)).take(rows).tolist()
    return picked
