"""Moving remembered documents to where a later model clearly puts them."""

from dataclasses import dataclass, replace

import numpy as np

from tagsim_core.arrays import Ints, Keys, looked_up
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments
from tagsim_core.texts import Texts

# One step reads no more tags than this for each document that it may read.
TAGS_PER_DOCUMENT = 16
SHIFT_SAMPLE = 100_000


@dataclass(frozen=True)
class Moves:
    """Revisions as the journal keeps them."""

    keys: Keys
    clusters: Ints
    model: int

    def apply(self, corpus: Corpus) -> None:
        """A document that was deleted, or that this model or a later one assigned, stays."""
        table = corpus.table
        rows = table.find(self.keys)
        due = (rows >= 0) & (table.models[rows] < self.model)
        table.left[rows[due]] = table.clusters[rows[due]] + 1
        corpus.record(rows[due], self.clusters[due], self.model)


@dataclass(frozen=True)
class Revisions:
    ids: Texts
    found: Assignments
    moves: Moves


class Reviser:
    """Goes through a learner's documents, newest first, once for each model.

    A new model does not start it over, or the oldest documents might never be reached.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner, self._tuning = learner, learner.options.tuning.revising
        self._stop = self._remaining = self._length = 0
        self._under: tuple[int, int] | None = None
        self._corrected, self._margin = False, 0.0

    @property
    def remaining(self) -> int:
        """The documents that the present model has yet to look at."""
        corpus = self._learner.corpus
        if self._under != (under := (self._learner.model.number, corpus.compactions)):
            self._under = under
            self._start_pass()
        return self._remaining

    def step(self, documents: int) -> Revisions | None:
        """Look at up to so many documents, and move those that belong elsewhere."""
        learner, table = self._learner, self._learner.corpus.table
        rows = self._next_rows(documents)
        if self._corrected and not self._remaining and not learner.outdated:
            learner.curate(replace(learner.curation, unrevised=False))
        # A document without an id stays, because nobody could be told of its move.
        known = table.live[rows] & (table.ids.lengths(rows) > 0)
        rows = rows[known & (table.models[rows] < learner.model.number)]
        if not len(rows) or not len(learner.model.ids) or not len(rows := self._misplaced(rows)):
            return None
        found = learner.predict(learner.corpus.tags_of(rows))
        # One that fits nowhere stays, unless an ignored tag may be what had put it there.
        may_move = (found.clusters >= 0) | learner.corpus.ruled.holding_ignored(rows)
        moved = may_move & (found.clusters != self._live(table.clusters[rows]))
        if not moved.any():
            return None
        rows, clusters = rows[moved], found.clusters[moved]
        moves = Moves(table.keys[rows], clusters, found.model)
        moves.apply(learner.corpus)
        found = Assignments(
            clusters, found.similarities[moved], found.confidences[moved], found.model
        )
        return Revisions(table.ids.texts(rows), found, moves)

    def _start_pass(self) -> None:
        learner, tuning = self._learner, self._tuning
        self._corrected = learner.curation.unrevised and not learner.outdated
        shift = 1 if self._corrected else self._shift()
        self._margin = float(np.interp(shift, tuning.shifts, tuning.margins))
        self._remaining = self._length = len(self._learner.corpus.table)

    def _shift(self) -> float:
        table, count = self._learner.corpus.table, len(self._learner.model.successors) + 1
        rows = np.arange(0, len(table), len(table) // SHIFT_SAMPLE + 1)
        if not len(homes := self._live(table.clusters[rows[table.live[rows]]]) + 1):
            return 0
        newest = homes[int((1 - self._tuning.newest_share) * len(homes)) :]
        whole, lately = (np.bincount(part, minlength=count) / len(part) for part in (homes, newest))
        return float(np.abs(whole - lately).sum() / 2)

    def _next_rows(self, documents: int) -> Ints:
        table, count = self._learner.corpus.table, min(documents, self.remaining)
        stop = min(self._stop, len(table)) or len(table)
        rows = np.arange(max(stop - count, 0), stop)[::-1]
        fitting = np.cumsum(table.lengths(rows)) <= TAGS_PER_DOCUMENT * documents
        rows = rows[: max(int(np.count_nonzero(fitting)), 1)]
        # Documents that came after the model are not among those that remain.
        older = int(np.count_nonzero(rows < self._length))
        self._stop, self._remaining = stop - len(rows), self._remaining - older
        return rows

    def _misplaced(self, rows: Ints) -> Ints:
        """Those that have no cluster, may have to leave theirs, or clearly fit another better."""
        table, placement = self._learner.corpus.table, self._learner.placement()
        model, points = placement.fitted, placement.points(table, rows)
        homes = self._live(table.clusters[rows])
        best, cosines, _ = model.clusters.locate(points)
        best = looked_up(model.ids, best)
        others = np.flatnonzero((best != homes) & (best >= 0) & (homes >= 0))
        gains = cosines[others] - placement.cosines(points[others], homes[others])
        returning = best[others] == self._live(table.left[rows[others]] - 1)
        margins = np.where(returning, self._tuning.return_margin, self._margin)
        # A young cluster has no centre to compare with, and keeps its documents.
        clear = others[(gains >= margins) & placement.centres(homes[others]).any(axis=1)]
        stranded = (best < 0) & self._learner.corpus.ruled.holding_ignored(rows)
        return np.append(rows[(homes < 0) | stranded], rows[clear])

    def _live(self, clusters: Ints) -> Ints:
        return looked_up(self._learner.model.successors, clusters)
