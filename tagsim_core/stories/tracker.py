"""Stories over documents as they come: the table, with a vocabulary of tags and words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, padded
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.corpus.history import is_time
from tagsim_core.corpus.vocabulary import Vocabulary, blanked
from tagsim_core.documents import Documents
from tagsim_core.kernels.incidence import incidence, runs
from tagsim_core.options import Options
from tagsim_core.stories.changes import NO_STORY, StoryChanges
from tagsim_core.stories.layout import Records
from tagsim_core.stories.table import Lane, StoryTable
from tagsim_core.texts import Texts

# At least this many of the latest merges can be looked up by id.
KEPT_MERGES = 8192


@dataclass(frozen=True)
class TrackerState:
    spellings: list[str]
    arrays: dict[str, dict[str, np.ndarray]]
    """The table's arrays, each by field."""


@dataclass(frozen=True)
class Rows:
    """Where a batch is in the learner's table of documents, and the rows that it replaced."""

    table: DocumentTable
    added: slice
    removed: Ints
    numbered: tuple[Vocabulary, Ints] | None = None
    """Another vocabulary, and its numbers for the spellings of the batch's tags."""


class StoryTracker:
    """Gives documents their stories. For one thread. Nothing blocks.

    The learner's tracker is given `Rows`. It takes edited and deleted documents back, and decides
    every merge and ending. Other workers' trackers only assign, and repeat its decisions.
    """

    def __init__(self, options: Options, next_id: int = 1) -> None:
        self._max_terms = options.max_tags
        self.table = StoryTable(options.tuning.stories, next_id)
        self.vocabulary = Vocabulary()
        self._translation: Ints = np.zeros(0, np.int32)
        """By a tag's number in the first of the `_translated` vocabularies: its term, or -1."""
        self._translated: tuple[Vocabulary, Vocabulary] | None = None

    @classmethod
    def restored(cls, options: Options, state: TrackerState) -> Self:
        tracker = cls(options)
        tracker.vocabulary = Vocabulary(state.spellings)
        for name in StoryTable.ARRAYS:
            fields, dtype = state.arrays[name], getattr(tracker.table, name).dtype
            array = np.zeros(len(fields[dtype.names[0]]), dtype)
            for field in dtype.names:
                array[field] = fields[field]
            setattr(tracker.table, name, array)
        return tracker

    def freeze(self) -> Callable[[], TrackerState]:
        """Copy the state now, to be finished in any thread. Terms of no document become blank."""
        spellings = self.vocabulary.spellings.copy()
        arrays = {name: getattr(self.table, name).copy() for name in StoryTable.ARRAYS}
        arrays["terms"] = arrays["terms"][: len(spellings)]
        fields = {name: {f: array[f] for f in array.dtype.names} for name, array in arrays.items()}
        return lambda: TrackerState(blanked(spellings, fields["terms"]["holders"] > 0), fields)

    def choose(self, documents: Documents) -> Ints:
        """The story that each document would join, or `NO_STORY`. Changes nothing."""
        known, unknown = len(self.vocabulary), Vocabulary()

        def number(spellings: Texts) -> Ints:
            """Unknown terms count towards a document's length, so they need numbers too."""
            terms = self.vocabulary.find(spellings)
            added = unknown.add(spellings.take(np.flatnonzero(terms < 0)))
            terms[terms < 0] = np.where(added < 0, -1, known + added)
            return terms

        terms, bounds = _terms(documents, number(documents.tags.spellings), number)
        used, columns = np.unique(terms, return_inverse=True)
        matrix = incidence(np.where(terms < 0, -1, columns), bounds, len(used))
        return self.table.choose(matrix, np.where(used < known, used, -1))

    def assign(self, documents: Documents, rows: Rows) -> tuple[Ints, StoryChanges]:
        """For a lone worker: each document's story, and what else the journal needs."""
        first_new, ids = self.table.next_id, self.give(documents, Lane(), rows)
        # This test misjudges documents that come out of order, so several workers do without it.
        self.table.redirect(self.table.tested_twins())
        return ids, self.settle(first_new)

    def give(self, documents: Documents, lane: Lane, rows: Rows | None = None) -> Ints:
        """Give each document a story, and learn from it."""
        matrix, times = self._enter(documents, rows)
        ids = self.table.assign(matrix, times, lane)
        self._record(rows, matrix, ids)
        return ids

    def replay(
        self,
        documents: Documents,
        ids: Ints | None,
        changes: StoryChanges | None,
        rows: Rows | None = None,
    ) -> None:
        """Add documents that were given these stories earlier, or by another worker, or none."""
        matrix, times = self._enter(documents, rows)
        ids = np.full(len(documents), NO_STORY) if ids is None else ids
        self.table.reserve(ids)
        # A batch with very many new terms may leave a document none in this vocabulary.
        ids = np.where(np.diff(matrix.indptr) > 0, ids, NO_STORY)
        self.table.add(matrix, times, ids, changes.first_new if changes else self.table.next_id)
        self._record(rows, matrix, ids)
        if changes and len(changes.closed):
            self.table.close(changes.closed, changes.into)
            self.table.closed = self.table.closed[~np.isin(self.table.closed["id"], changes.closed)]

    @property
    def version(self) -> tuple[int, int]:
        """It changes when stories are closed, even without a document."""
        return self.table.next_id, int(self.table.clock["open"][0])

    @property
    def merges(self) -> int:
        return int(self.table.clock["merges"][0])

    def settle(self, first_new: int | None = None) -> StoryChanges:
        """Hand over every merge and ending that the journal lacks."""
        self.table.end_empty()
        closed: Records = self.table.closed
        self.table.closed = closed[:0]
        return StoryChanges(first_new or self.table.next_id, closed["id"], closed["into"])

    def _enter(self, documents: Documents, rows: Rows | None) -> tuple[csr_array, Floats]:
        """Make room, and number the batch's terms."""
        table = self.table
        if self.vocabulary.exceeds(self._max_terms):
            terms = table.terms[: len(self.vocabulary)]
            kept, new_ids = self.vocabulary.best(
                terms["count"], terms["holders"] > 0, self._max_terms
            )
            self.vocabulary, table.terms = self.vocabulary.keeping(new_ids), table.terms[kept]
            if rows:
                rows.table.terms.renumber(new_ids)
        if len(table.merged) > 2 * KEPT_MERGES:
            if rows:
                stories = rows.table.stories[: len(rows.table)]
                stories[:] = table.follow(stories)
            table.merged = table.merged[-KEPT_MERGES:]
        tags, numbered = documents.tags.spellings, rows and rows.numbered
        known = self._translate(tags, *numbered) if numbered else self.vocabulary.add(tags)
        matrix = incidence(*_terms(documents, known, self.vocabulary.add), len(self.vocabulary))
        if len(table.terms) < len(self.vocabulary):
            table.terms = padded(table.terms, len(self.vocabulary) * 5 // 4)
        times = rows.table.times[rows.added] if rows else documents.times
        return matrix, np.where(is_time(times), times, np.nan)

    def _translate(self, spellings: Texts, other: Vocabulary, numbers: Ints) -> Ints:
        """As `vocabulary.add`, but only a tag's first sighting is looked up by its spelling."""
        if self._translated != (other, self.vocabulary):
            self._translated, self._translation = (other, self.vocabulary), self._translation[:0]
        if len(self._translation) <= len(other):
            self._translation = padded(self._translation, 2 * len(other) + 1, -1)
        terms = self._translation[numbers]
        if len(new := np.flatnonzero(terms < 0)):
            terms[new] = self._translation[numbers[new]] = self.vocabulary.add(spellings.take(new))
            self._translation[-1] = -1  # Tags that have no number there are looked up each time.
        return terms

    def _record(self, rows: Rows | None, matrix: csr_array, ids: Ints) -> None:
        """Old versions go after the new ones have come, so that an edit can keep its story."""
        if not rows:
            self.table.closed = self.table.closed[:0]  # Only the learner's endings are told.
            return
        rows.table.stories[rows.added] = ids
        rows.table.terms.put(rows.added.start, matrix.indices, matrix.indptr)
        if len(rows.removed):
            terms, bounds = rows.table.terms.take(rows.removed)
            self.table.remove(terms, bounds, rows.table.stories[rows.removed])


def _terms(documents: Documents, known: Ints, number: Callable[[Texts], Ints]) -> tuple[Ints, Ints]:
    """The numbers of each document's tags and then its words, and the documents' bounds.

    `known` has those of the tags' spellings.
    """
    tags, words = documents.tags, documents.words
    terms, bounds = known.take(tags.entries), tags.bounds
    if words:
        both = np.append(terms, number(words.spellings).take(words.entries))
        in_turn = np.arange(2 * len(tags)).reshape(2, -1).T.ravel()
        terms, bounds = runs(both, np.append(bounds, len(terms) + words.bounds[1:]), in_turn)
        bounds = bounds[::2]
    return terms, bounds
