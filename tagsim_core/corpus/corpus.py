"""Everything that is known exactly about the documents so far."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, blocks, padded
from tagsim_core.corpus.counts import FADED, Counts, FrozenCounts
from tagsim_core.corpus.decay import Decay
from tagsim_core.corpus.document_table import DocumentTable, Rows
from tagsim_core.corpus.history import NO_TIME, is_time
from tagsim_core.corpus.ruled import Ruled
from tagsim_core.corpus.vocabulary import Vocabulary, blanked
from tagsim_core.documents import Documents
from tagsim_core.kernels.incidence import incidence
from tagsim_core.options import Options
from tagsim_core.rules import TagRules
from tagsim_core.tagsets import TagSets


@dataclass(frozen=True)
class Counted:
    """A batch just counted. It holds until the next one is."""

    matrix: csr_array
    """Documents by the corpus's tag ids."""
    rows: slice
    """Their place in the corpus's table."""
    new: Flags
    """Which are neither edits, deletions, nor over a half-life late."""
    new_ids: Ints | None
    """If tags were evicted first: by old tag id, the new one or -1."""
    documents: Documents
    removed: Ints
    """The rows that it replaced or deleted."""
    ids: Ints
    """For each spelling of its tags: the tag id, or -1."""

    @property
    def renumbered(self) -> bool:
        return self.new_ids is not None


@dataclass(frozen=True)
class CorpusState:
    seen: int
    documents: int
    decay: Decay
    spellings: list[str]
    tag_counts: Floats
    pair_counts: csr_array
    table: Rows
    sizes: Ints
    weights: Floats


class Corpus:
    """Counts documents, takes back edited and deleted ones, and keeps all under the caps."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.seen = 0
        """Every document ever added, edits and deletions too."""
        self.documents = 0
        """The documents that count now."""
        self.removed_at = 0
        """`seen` when a document was last edited or deleted."""
        self.compactions = 0
        """How often the table's rows were renumbered."""
        self._next_ahead = -np.inf
        """The earliest time that is ahead of the clock, or any time before that."""
        self.decay = Decay()
        self.vocabulary = Vocabulary()
        self.counts = Counts(np.zeros(0), csr_array((0, 0)), 0.0, options.max_pairs)
        self.table = DocumentTable(options.max_documents)
        self.sizes: Ints = np.zeros(0, np.int64)
        """By cluster id: the documents whose last assignment or revision named it."""
        self.weights: Floats = np.zeros(0)
        """The same, faded by age."""
        self.ruled = Ruled(self, TagRules())
        """How all this reads under the rules of the model in use."""

    def add(self, documents: Documents, pair_share: float = 1.0) -> Counted:
        """Count a batch. Below a `pair_share` of 1, a sample stands in for all in the pairs."""
        new_ids = self._evict_tags() if self.vocabulary.exceeds(self.options.max_tags) else None
        if not self.table.has_room(len(documents)):
            self.compact(self.table.dump(self.decay.latest_time), len(documents))
        ids = self.vocabulary.add(documents.tags.spellings)
        matrix = documents.tags.matrix(ids, len(self.vocabulary))
        rows, earlier, removed = self.table.append(documents, matrix.indices, matrix.indptr)
        new = (earlier < 0) & ~documents.deleted

        before, clock = self.decay.now, self.decay.settled_time
        # A deletion's time says when it was sent, and nothing about the documents.
        times = np.where(documents.deleted, np.nan, documents.times)
        times, stamps = self.decay.advance(times, new, self.options.half_life)
        self.counts.fade_to(self.decay.now)
        self.weights = self.weights * 2 ** (before - self.decay.now)

        sampled = (documents.keys >> 40) < pair_share * 2**24
        factors, live = (sampled / pair_share).astype(np.float32), ~documents.deleted
        self.table.stamps[rows], self.table.pair_factors[rows] = stamps, factors
        self._note_times(rows, times, documents.lacks_own_time, earlier)
        weights = self.decay.weights(stamps) * live
        self.counts.add_tags(matrix, weights)
        self.counts.add_pairs(matrix.indices, matrix.indptr, weights * factors)
        self.seen += len(documents)
        self.documents += int(np.count_nonzero(live)) - len(removed)
        if len(removed):
            self._count_again(removed, -1)
            self.removed_at = self.seen
        self._restamp(rows, clock)
        return Counted(matrix, rows, new & (stamps > before - 1), new_ids, documents, removed, ids)

    def compact(self, dumped: Rows, spare: int) -> None:
        """Keep only what the table has just dumped, with room for `spare` documents."""
        self.table.load(dumped, spare)
        self.compactions += 1

    def record(self, rows: slice | Ints, clusters: Ints, model: int = 0) -> None:
        """Note the cluster id, or -1, that this model gave each of these remembered documents."""
        live = self.table.live[rows]
        weights = self.decay.weights(self.table.stamps[rows])[live]
        self._tally(self.table.clusters[rows][live], weights, -1)
        self._tally(clusters[live], weights, +1)
        self.table.clusters[rows], self.table.models[rows] = clusters, model

    def freeze(self) -> Callable[[], CorpusState]:
        """Copy the state now. The function finishes the slow part, and may run in any thread.

        A tag that no document holds any more is blank in the copy.
        """
        ruled = self.ruled.rough_tags()
        pairs, counts = self.counts.pairs(), self.counts.tags
        table, now = self.table.frozen(), self.decay.latest_time
        spellings = self.vocabulary.spellings.copy()
        state = partial(
            CorpusState,
            seen=self.seen,
            documents=self.documents,
            decay=deepcopy(self.decay),
            tag_counts=counts,
            sizes=self.sizes,
            weights=self.weights,
        )

        def finish() -> CorpusState:
            rows, held = table.dump(now), np.append(np.maximum(counts, ruled) >= FADED, False)
            for tags in blocks(rows.tags):
                held[tags] = True
            named = blanked(spellings, held[:-1])
            return state(table=rows, spellings=named, pair_counts=pairs.triangle())

        return finish

    def tags_of(self, rows: Ints, longest: int = 2**30) -> TagSets:
        """Of these rows of the table, with their words."""
        spellings = self.vocabulary.spellings
        matrix = incidence(*self.table.tags(rows, longest), len(spellings))
        used = np.bincount(matrix.indices, minlength=len(spellings)) > 0
        texts = spellings.texts(np.flatnonzero(used))
        entries = (np.cumsum(used, dtype=np.int32) - 1)[matrix.indices]
        return TagSets(texts, entries, matrix.indptr, self.table.words(rows))

    def frozen_counts(self, ruled: Ruled | None = None) -> FrozenCounts:
        tags, pairs = (ruled or self.ruled).counts()
        return FrozenCounts(self.vocabulary.spellings.copy(), tags, pairs)

    @classmethod
    def restored(cls, options: Options, state: CorpusState) -> Self:
        corpus = cls(options)
        corpus.seen = corpus.removed_at = state.seen
        corpus.documents = state.documents
        corpus.decay = deepcopy(state.decay)
        corpus.vocabulary = Vocabulary(state.spellings)
        now = state.decay.now
        corpus.counts = Counts(state.tag_counts, state.pair_counts, now, options.max_pairs)
        corpus.table.load(state.table)
        corpus.sizes, corpus.weights = state.sizes, state.weights
        return corpus

    def _note_times(self, batch: slice, times: Floats, undated: Flags, earlier: Ints) -> None:
        """An edit without a time keeps that of its original, so sending it again is no news."""
        known, places = self.table.times, np.arange(len(times))
        # Documents that arrived together are set a microsecond apart, so that each has its place.
        spread = times - 1e-6 * places[::-1] * (undated & (times != np.floor(times)))
        known[batch] = np.where(np.isnan(times), NO_TIME + self.seen + places, spread)
        originals = np.where(undated, earlier, -1)
        edits = np.flatnonzero(originals >= 0)
        first = originals[edits]
        # An original in the same batch may itself be an edit.
        while True:
            before = np.where(first < batch.start, -1, originals[(first - batch.start).clip(0)])
            if before.max(initial=-1) < 0:
                break
            originals[edits] = first = np.where(before < 0, first, before)
        known[batch.start + edits] = known[first]

    def _restamp(self, batch: slice, clock: float | None) -> None:
        """Weigh documents by their own times, once the clock has moved from `clock` to those."""
        half_life, table, latest = self.options.half_life, self.table, self.decay.latest_time
        if not half_life or half_life.unit != "seconds" or latest is None:
            return
        searched = batch
        if clock is None or latest >= self._next_ahead:
            searched, self._next_ahead = slice(batch.stop), np.inf
            times = table.times[: batch.start]
            reached = is_time(times) if clock is None else (times > clock) & (times <= latest)
            rows = np.flatnonzero(reached & table.live[: batch.start])
            self._count_again(rows, -1)
            table.stamps[rows] = self.decay.stamps(times[rows], half_life.length)
            self._count_again(rows, +1)
        times = table.times[searched]
        self._next_ahead = times.min(initial=self._next_ahead, where=times > latest)

    def _count_again(self, rows: Ints, sign: int) -> None:
        """Add these remembered documents to the counts, or take them back."""
        weights = self.decay.weights(self.table.stamps[rows])
        tags, bounds = self.table.tags(rows)
        self.counts.add_tags(incidence(tags, bounds, len(self.vocabulary)), sign * weights)
        self.counts.add_pairs(tags, bounds, sign * weights * self.table.pair_factors[rows])
        self._tally(self.table.clusters[rows], weights, sign)

    def _tally(self, clusters: Ints, weights: Floats, sign: int) -> None:
        length = len(self.sizes) + 1
        sizes = np.bincount(clusters + 1, minlength=length)[1:]
        faded = np.bincount(clusters + 1, weights, minlength=length)[1:]
        self.sizes = padded(self.sizes, len(sizes)) + sign * sizes
        self.weights = np.maximum(padded(self.weights, len(sizes)) + sign * faded, 0)

    def _evict_tags(self) -> Ints:
        counts = self.counts.tags
        kept, new_ids = self.vocabulary.best(counts, counts >= FADED, self.options.max_tags)
        self.vocabulary = self.vocabulary.keeping(new_ids)
        self.counts.keep(kept)
        self.table.renumber_tags(new_ids)
        return new_ids
