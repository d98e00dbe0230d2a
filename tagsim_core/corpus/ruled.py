"""A corpus as it reads under aliases and ignored tags."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import proxy

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, entry_rows, looked_up, padded, rows_of
from tagsim_core.corpus.counts import FADED, Pairs
from tagsim_core.corpus.vocabulary import Vocabulary
from tagsim_core.kernels.incidence import incidence
from tagsim_core.kernels.nearest import places_of
from tagsim_core.rules import TagRules

if TYPE_CHECKING:
    from tagsim_core.corpus.corpus import Corpus

# Adding up all pairs is too slow for each query once there are so many, and with rules sooner.
MANY_PAIRS, MANY_RULED_PAIRS = 250_000, 100_000
# Queries then use the last reading, until this share of the documents is newer than that.
STALE_SHARE = 0.02


class _Reading(NamedTuple):
    pairs: Pairs
    vocabulary: Vocabulary
    seen: int
    now: float


class Ruled:
    """A view, for the corpus's thread. Tags are counted as they came, so a rule can be undone.

    Tags keep their ids. One that has a rule counts 0, and the target of an alias counts for both.
    """

    def __init__(self, corpus: "Corpus", rules: TagRules) -> None:
        # Weak, or a dropped corpus would keep its memory until the next garbage collection.
        self._corpus: Corpus = proxy(corpus)
        self.rules = rules
        self._sources = list(rules.names)
        self._moved: Ints = np.zeros(0, np.int32)
        self._into: Ints = self._moved
        self._updated_at: object = None
        self._repeats, self._searched = np.zeros((2, 0), int), 0
        """Row and tag, wherever one of the table's first rows has a second tag that reads alike."""
        self._reading: _Reading | None = None
        self._searched_in: object = None

    def update(self) -> bool:
        """Give the targets of aliases their ids. Returns whether any rule applies to a tag."""
        corpus, vocabulary = self._corpus, self._corpus.vocabulary
        if self.rules and self._updated_at != (vocabulary, len(vocabulary)):
            sources = vocabulary.find(self._sources)
            present = np.flatnonzero(sources >= 0)
            names = [self.rules.names[self._sources[place]] or "" for place in present.tolist()]
            targets = vocabulary.add(names)
            corpus.counts.widen(len(vocabulary))
            self._into = np.arange(len(vocabulary), dtype=np.int32)
            self._into[sources[present]] = targets
            self._moved = np.flatnonzero(self._into != np.arange(len(vocabulary)))
            self._updated_at = vocabulary, len(vocabulary)
        return bool(len(self._moved))

    def documents(self, documents: csr_array) -> csr_array:
        """Documents by tag ids."""
        if not self.update():
            return documents
        return incidence(self._into.take(documents.indices), documents.indptr, len(self._into))

    def tags(self, tags: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """The same for the tags and bounds of some rows of the table."""
        if not self.update():
            return tags, bounds
        documents = incidence(looked_up(self._into, tags), bounds, len(self._into))
        return documents.indices, documents.indptr

    def holding(self, tags: Sequence[str]) -> tuple[Ints, Ints]:
        """Row and tag id, for each live row of the table that holds one of these or an alias."""
        table, wanted = self._corpus.table, self._corpus.vocabulary.find(tags)
        column, wanted = table.tag_column, wanted[wanted >= 0]
        if ruled := self.update():
            wanted = np.flatnonzero(np.isin(self._into, wanted))
        places = places_of(column.items[: column.count_from(0)], wanted)
        rows = rows_of(places, column.bounds[: column.length + 1])
        rows, held = rows[table.live[rows]], column.items[places[table.live[rows]]]
        if not ruled:
            return rows, held
        # Each row's part of the places is read through the rules, which drops a second spelling.
        rows, starts = np.unique(rows, return_index=True)
        held, bounds = self.tags(held, np.append(starts, len(held)))
        return rows[entry_rows(bounds)], held

    def holding_ignored(self, rows: Ints) -> Flags:
        """Which of these rows of the table have an ignored tag."""
        holding = np.zeros(len(rows), bool)
        if self.update():
            tags, bounds = self._corpus.table.tags(rows)
            holding[rows_of(np.flatnonzero(looked_up(self._into < 0, tags, False)), bounds)] = True
        return holding

    def as_targets(self, by_tag: Ints) -> Ints:
        """With each ruled tag's value replaced by its target's. The last one is for no tag."""
        return by_tag[np.append(self._into, -1)] if self.update() else by_tag

    def rough_tags(self) -> Floats:
        """The counts by tag, quickly: a document with a tag and its alias counts twice."""
        return self._summed(self._corpus.counts.tags) if self.update() else self._corpus.counts.tags

    def counts(self) -> tuple[Floats, Pairs]:
        """By tag and by pair, frozen. Repeats in forgotten documents are estimated."""
        corpus, table = self._corpus, self._corpus.table
        if not self.update():
            return corpus.counts.tags, self._read(corpus.counts.pairs())
        counts, rows = corpus.counts.branch(), np.unique(self._found_repeats()[0])
        if len(rows):
            # Each of those documents is taken back, and counted with one spelling of each tag.
            tags, bounds = table.tags(rows)
            once = np.where(self._are_repeats(tags, bounds), -1, tags)
            weights = self._weights(rows) * table.pair_factors[rows]
            counts.queue_pairs(once, bounds, weights)
            counts.queue_pairs(tags, bounds, -weights)
        return self._exact_tags(), self._read(counts.pairs().then(partial(_folded, self._into)))

    def for_queries(self) -> tuple[Floats, Callable[[Ints], csr_array]]:
        """The counts by tag, and a function for some tags' pair counts, which may lag a little."""
        corpus, last = self._corpus, self._reading
        ruled = self.update()
        if not (last and self._is_recent(last, MANY_RULED_PAIRS if ruled else MANY_PAIRS)):
            tags, pairs = self.counts()
            return tags, pairs.between
        fading, tags = 2 ** (last.now - corpus.decay.now), corpus.counts.tags
        widened = last.pairs.then(partial(_widened, len(tags)))
        return self._exact_tags() if ruled else tags, lambda ids: widened.between(ids) * fading

    def _read(self, pairs: Pairs) -> Pairs:
        corpus = self._corpus
        self._reading = _Reading(pairs, corpus.vocabulary, corpus.seen, corpus.decay.now)
        return pairs

    def _is_recent(self, reading: _Reading, many: int) -> bool:
        corpus = self._corpus
        allowed = STALE_SHARE * corpus.documents if corpus.counts.pair_total > many else 0
        return reading.vocabulary is corpus.vocabulary and corpus.seen - reading.seen <= allowed

    def _exact_tags(self) -> Floats:
        rows, tags = self._found_repeats()
        twice = np.bincount(self._into[tags], self._weights(rows), len(self._into))
        counts: Floats = np.maximum(self.rough_tags() - twice, 0)
        return counts

    def _weights(self, rows: Ints) -> Floats:
        """A forgotten document that is still in the table stands for others."""
        table, decay = self._corpus.table, self._corpus.decay
        forgotten = np.where(rows < len(table.stands_for), rows, -1)
        documents = table.live[rows] + looked_up(table.stands_for, forgotten, 0)
        weights: Floats = decay.weights(table.stamps[rows]) * documents
        return weights

    def _summed(self, counts: Floats) -> Floats:
        summed, targets = counts.copy(), self._into[self._moved]
        summed[self._moved] = 0
        np.add.at(summed, targets[targets >= 0], counts[self._moved[targets >= 0]])
        return summed

    def _found_repeats(self) -> Ints:
        corpus, table = self._corpus, self._corpus.table
        if self._searched_in != (now := (corpus.vocabulary, corpus.compactions)):
            self._searched_in, self._repeats, self._searched = now, self._repeats[:, :0], 0
        if self._searched < len(table) and (self._into[self._moved] >= 0).any():
            tags, bounds = table.tags(np.arange(self._searched, len(table)))
            places = np.flatnonzero(self._are_repeats(tags, bounds))
            found = [self._searched + rows_of(places, bounds), tags[places]]
            self._repeats = np.hstack([self._repeats, found])
        self._searched = len(table)
        return self._repeats

    def _are_repeats(self, tags: Ints, bounds: Ints) -> Flags:
        """For each tag of some documents: whether an earlier one in it is read as the same."""
        aliased = np.zeros(len(self._into) + 1, bool)
        sources = self._moved[self._into[self._moved] >= 0]
        aliased[sources] = aliased[self._into[sources]] = True
        repeats = aliased[tags]
        places = np.flatnonzero(repeats)
        keys = np.searchsorted(bounds, places, "right") * len(aliased) + self._into[tags[places]]
        repeats[places[np.unique(keys, return_index=True)[1]]] = False
        return repeats


def _widened(width: int, triangle: csr_array) -> csr_array:
    bounds = padded(triangle.indptr, width + 1, triangle.nnz)
    return csr_array((triangle.data, triangle.indices, bounds), (width, width))


def _folded(into: Ints, triangle: csr_array) -> csr_array:
    """The pair counts with tag `t` read as `into[t]`, where -1 leaves it out."""
    shape, rows, columns = (len(into), len(into)), entry_rows(triangle.indptr), triangle.indices
    ruled = into != np.arange(len(into))
    moves = ruled[rows] | ruled[columns]
    left, right, counts = into[rows[moves]], into[columns[moves]], triangle.data[moves]
    kept = (np.minimum(left, right) >= 0) & (left != right) & (counts >= FADED)
    places = np.maximum(left, right)[kept], np.minimum(left, right)[kept]
    others = _widened(len(into), triangle)
    others.data = np.where(moves, 0, triangle.data)
    return others + csr_array((counts[kept], places), shape)
