"""The newest documents: to show, to revise, and to take back on an edit or a deletion."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tagsim_core.arrays import Floats, Ints, Keys
from tagsim_core.corpus.counts import FADED, MAX_PAIRED_TAGS
from tagsim_core.corpus.history import NO_TIME, History
from tagsim_core.corpus.ragged import Ragged, TextColumn
from tagsim_core.documents import Documents
from tagsim_core.kernels.jit import kernel
from tagsim_core.kernels.sampling import stratified
from tagsim_core.texts import Texts
from tagsim_core.words import Words

# Long documents fill the table sooner: it holds this many tags, and as many words and terms of
# stories, for each document of its cap.
TAGS_PER_DOCUMENT = 32
# The same for the bytes of ids and kept fields together. In all they stay within 32-bit bounds.
BYTES_PER_DOCUMENT, MAX_BYTES = 256, 2**30
# The table grows this far past its cap before the oldest documents go, all at once.
SLACK, TAG_SLACK = 1.5, 1.2
# The size of the sample of forgotten documents, and the least that it has of each cluster.
FORGOTTEN_SAMPLE, FORGOTTEN_PER_CLUSTER = 20_000, 100
# A few keys would touch all pages of the whole index, so a small one serves until it is half full.
FIRST_SLOTS = 2**16


@dataclass(frozen=True)
class Rows:
    """A copy of a table's rows, oldest first."""

    keys: Keys
    times: Floats
    stamps: Floats
    pair_factors: Floats
    clusters: Ints
    bounds: Ints
    tags: Ints
    authors: Keys
    """Empty if no row has one."""
    stands_for: Floats
    forgotten: History
    stories: Ints
    term_bounds: Ints
    terms: Ints
    """These three are empty if stories are off."""
    models: Ints
    left: Ints
    ids: Texts | None
    fields: Texts | None
    words: Words | None = None

    def without_stories(self) -> "Rows":
        return replace(
            self, stories=self.stories[:0], term_bounds=self.tags[:0], terms=self.tags[:0]
        )


class DocumentTable:
    """Columns with one row a document, in order of arrival, and a hash index over the keys.

    The first rows are a sample of the documents that were forgotten, because those still count
    in a refit. They are not `live`, and no key finds them.

    A row's number holds until the next `load`. Only rows below `len()` are meaningful.
    """

    stands_for: Floats
    """For each of the first rows: how many forgotten documents it stands for."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self.forgotten = History()
        """The times and clusters of all documents that were forgotten."""
        self._clear()

    def __len__(self) -> int:
        return self._length

    def has_room(self, documents: int) -> bool:
        return self._length + documents <= len(self.keys) and self._fullness(max) <= TAG_SLACK

    def append(self, documents: Documents, tags: Ints, bounds: Ints) -> tuple[slice, Ints, Ints]:
        """Add rows, whose times, stamps and pair factors the caller then sets.

        Returns them, each one's earlier version or -1, and all rows that they replace or delete.
        """
        new = self._extend(documents, tags, bounds, documents.content.words)
        self.clusters[new], self.live[new] = -1, ~documents.deleted
        earlier = self._enter(new)
        replaces = (earlier >= 0) & self.live[earlier]
        gone = earlier[replaces]
        self.live[gone] = False
        if documents.authors is not None and documents.authors[documents.deleted].any():
            deletions = new.start + np.flatnonzero(documents.deleted & (documents.authors > 0))
            gone = np.append(gone, self._delete_authors(deletions[::-1]))
        return new, np.where(replaces, earlier, -1), np.sort(gone)

    def find(self, keys: Keys) -> Ints:
        """Each key's row, or -1 if its document was deleted, forgotten or never there."""
        rows = self.last_rows(keys)
        return np.where((rows >= 0) & self.live[rows], rows, -1)

    def last_rows(self, keys: Keys) -> Ints:
        """Like `find`, but a deleted document has a row too."""
        rows = np.empty(len(keys), np.int32)
        _find_rows(self.keys, self._index, np.ascontiguousarray(keys), rows)
        return rows

    def view(self) -> Self:
        """For reading in another thread. Its rows keep their numbers, and none is added."""
        view = copy(self)
        view.tag_column, view.word_column = self.tag_column.view(), self.word_column.view()
        view.ids, view.fields = self.ids.view(), self.fields.view()
        return view

    def frozen(self) -> Self:
        """A view that no later edit, deletion or revision changes, for `dump`."""
        frozen = self.view()
        frozen.terms = self.terms.view()
        for name in "live", "stamps", "clusters", "models", "left", "stories":
            setattr(frozen, name, getattr(self, name)[: self._length].copy())
        return frozen

    def tags(self, rows: Ints, longest: int | Ints = 2**30) -> tuple[Ints, Ints]:
        """The tags of these rows, and their bounds. One that was evicted since is -1."""
        return self.tag_column.take(rows, longest)

    def words(self, rows: Ints) -> Words | None:
        """None if these rows have none."""
        if not self.word_column.length or not (lengths := self.word_column.lengths(rows)).any():
            return None
        return Words(*self.word_column.take(rows * (lengths > 0), lengths))

    def lengths(self, rows: Ints) -> Ints:
        return self.tag_column.lengths(rows)

    def renumber_tags(self, new_ids: Ints) -> None:
        """Tag `t` becomes `new_ids[t]`, where -1 forgets it."""
        self.tag_column.renumber(new_ids)

    def dump(self, now: float | None) -> Rows:
        """A copy of the newest live documents that fit under the cap, and a sample of the rest."""
        live = np.flatnonzero(self.live[: self._length])
        older = len(live) - self._fitting(live[::-1][: self._cap])
        sampled, stands_for = self._sample_forgotten(live[:older])
        rows = np.concatenate([sampled, live[older:]])
        longest = np.repeat([MAX_PAIRED_TAGS, 2**30], [len(sampled), len(live) - older])
        tags, bounds = self.tags(rows, longest)
        authors, forgotten, lost = self.authors[rows], self.forgotten, live[:older]
        if older:
            forgotten = forgotten.plus(self.times[lost], self.clusters[lost]).compacted(now)
        stories, terms, term_bounds = self.stories[:0], tags[:0], bounds[:0]
        # Nothing could delete the terms, id and fields of a forgotten document, so they go now.
        longest[: len(sampled)] = 0
        if self.terms.length:
            stories = self.stories[rows]
            terms, term_bounds = self.terms.take(rows, longest)
        return Rows(
            self.keys[rows],
            self.times[rows],
            self.stamps[rows],
            self.pair_factors[rows],
            self.clusters[rows],
            bounds,
            tags,
            authors if authors.any() else authors[:0],
            stands_for,
            forgotten,
            stories,
            term_bounds,
            terms,
            self.models[rows],
            self.left[rows],
            self.ids.texts(rows, longest) if self.ids.length else None,
            self.fields.texts(rows, longest) if self.fields.length else None,
            self.words(rows),
        )

    def load(self, rows: Rows, spare: int = 0) -> None:
        stands_for = rows.stands_for
        self._clear(max(len(rows.keys) + spare, len(stands_for) + int(SLACK * self._cap)))
        new = self._extend(rows, rows.tags, rows.bounds, rows.words)
        self.stamps[new], self.pair_factors[new] = rows.stamps, rows.pair_factors
        self.clusters[new], self.stands_for = rows.clusters, stands_for
        self.times[new] = rows.times if len(rows.times) else NO_TIME + np.arange(new.stop)
        self.forgotten = rows.forgotten
        if len(rows.models):
            self.models[new], self.left[new] = rows.models, rows.left
        if len(rows.stories):
            self.stories[new] = rows.stories
            self.terms.put(0, rows.terms, rows.term_bounds)
        remembered = slice(len(stands_for), new.stop)
        self.live[remembered] = True
        self._enter(remembered)

    @property
    def _tag_cap(self) -> int:
        return TAGS_PER_DOCUMENT * self._cap

    @property
    def _byte_cap(self) -> int:
        return min(BYTES_PER_DOCUMENT * self._cap, MAX_BYTES)

    def _fullness(self, combined: Callable[[Iterable[int]], int]) -> float:
        """Against the cap on bytes, or that on the `combined` tags, terms and words."""
        first, columns = len(self.stands_for), (self.tag_column, self.terms, self.word_column)
        tags = combined(column.count_from(first) for column in columns)
        size = self.ids.count_from(first) + self.fields.count_from(first)
        return max(tags / self._tag_cap, size / self._byte_cap)

    def _fitting(self, rows: Ints) -> int:
        """How many of these rows, from the first on, fit under the caps on tags and bytes."""
        if self._fullness(sum) <= 1:
            return len(rows)
        lengths = np.maximum(self.lengths(rows), self.terms.lengths(rows))
        lengths = np.maximum(lengths, self.word_column.lengths(rows))
        sizes = self.ids.lengths(rows) + self.fields.lengths(rows)
        fits = (np.cumsum(lengths) <= self._tag_cap) & (np.cumsum(sizes) <= self._byte_cap)
        return int(np.count_nonzero(fits))

    def _sample_forgotten(self, newly: Ints) -> tuple[Ints, Floats]:
        """The sample with these rows forgotten too, and how many documents each row stands for."""
        rows = np.concatenate([np.arange(len(self.stands_for)), newly])
        if not len(newly):
            return rows, self.stands_for
        stands_for = np.concatenate([self.stands_for, np.ones(len(newly))])
        weights = stands_for * np.exp2(self.stamps[rows] - self.stamps[rows].max())
        rows, stands_for, weights = (a[weights >= FADED] for a in (rows, stands_for, weights))
        strata = self.clusters[rows] + 1
        least = min(FORGOTTEN_PER_CLUSTER, FORGOTTEN_SAMPLE / np.count_nonzero(np.bincount(strata)))
        # Salted, or the rows that one draw kept would be kept by every later one.
        numbers = (self.keys[rows] ^ self.keys[newly[-1]]).view(np.int64)
        drawn, chances = stratified(numbers, weights, strata, FORGOTTEN_SAMPLE, least)
        return rows[drawn], stands_for[drawn] / chances

    def _delete_authors(self, deletions: Ints) -> Ints:
        """Delete the rows that come before a deletion of their author, which are newest first."""
        authors, last = np.unique(self.authors[deletions], return_index=True)
        rows = np.flatnonzero(np.isin(self.authors[: len(self)], authors) & self.live[: len(self)])
        rows = rows[rows < deletions[last][np.searchsorted(authors, self.authors[rows])]]
        self.live[rows] = False
        return rows

    def _clear(self, room: int = 0) -> None:
        # Untouched pages cost nothing, so all is sized once for the cap.
        room = max(room, int(SLACK * self._cap))
        self._length = 0
        self.keys = np.zeros(room, np.uint64)
        self.authors = np.zeros(room, np.uint64)
        self.times = np.zeros(room)
        self.stamps = np.zeros(room)
        self.pair_factors = np.zeros(room, np.float32)
        self.clusters = np.zeros(room, np.int32)
        self.models = np.zeros(room, np.int32)
        """The number of the model that last assigned or revised each row."""
        self.left = np.zeros(room, np.int32)
        """The cluster that its last revision took it from, plus one, or 0."""
        self.ids, self.fields = TextColumn(room), TextColumn(room)
        self.live = np.zeros(room, bool)
        self.stands_for = np.zeros(0)
        self.tag_column = Ragged(room, room * TAGS_PER_DOCUMENT)
        self.word_column = Ragged(room, 0)
        self.stories = np.zeros(room, np.int64)
        self.terms = Ragged(room, room * TAGS_PER_DOCUMENT)
        """Each row's story as it was given, and its tags and words as the stories number them."""
        self._index = np.zeros(FIRST_SLOTS, np.int32)
        """Open addressing: a slot holds its row plus one, or 0."""

    def _extend(
        self, source: Documents | Rows, tags: Ints, bounds: Ints, words: Words | None
    ) -> slice:
        new, authors = slice(self._length, self._length + len(source.keys)), source.authors
        self.tag_column.put(new.start, tags, bounds)
        if words:
            self.word_column.put(new.start, words.hashes, words.bounds)
        self.ids.put_texts(new.start, source.ids)
        self.fields.put_texts(new.start, source.fields)
        self.keys[new], self._length = source.keys, new.stop
        if authors is not None and authors.any():
            self.authors[new] = authors
        return new

    def _enter(self, new: slice) -> Ints:
        """Point each key at its last row. Returns the row that had each key before, or -1."""
        if 2 * new.stop > len(self._index):
            index = np.zeros(1 << (2 * len(self.keys)).bit_length(), np.int32)
            first = len(self.stands_for)
            _enter_rows(self.keys[: new.start], first, index, np.empty(new.start, np.int32))
            self._index = index
        earlier = np.empty(new.stop - new.start, np.int32)
        _enter_rows(self.keys[: new.stop], new.start, self._index, earlier)
        return earlier


@kernel
def _enter_rows(keys: Keys, first: int, index: Ints, earlier: Ints) -> None:
    mask = len(index) - 1
    for row in range(first, len(keys)):
        slot = np.int64(keys[row]) & mask
        while index[slot] and keys[index[slot] - 1] != keys[row]:
            slot = (slot + 1) & mask
        earlier[row - first], index[slot] = index[slot] - 1, row + 1


@kernel
def _find_rows(keys: Keys, index: Ints, wanted: Keys, rows: Ints) -> None:
    mask = len(index) - 1
    for place, key in enumerate(wanted):
        slot = np.int64(key) & mask
        while index[slot] and keys[index[slot] - 1] != key:
            slot = (slot + 1) & mask
        rows[place] = index[slot] - 1
