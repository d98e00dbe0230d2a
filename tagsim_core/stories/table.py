"""A bounded table of stories, over terms that are numbers."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, unsigned
from tagsim_core.kernels.id_table import find_ids
from tagsim_core.stories import postings, scoring
from tagsim_core.stories.changes import NO_STORY, followed
from tagsim_core.stories.layout import (
    CLOCK,
    MATCH,
    MERGE,
    NONE,
    POSTINGS,
    STORY,
    TERM,
    Records,
    Rules,
)
from tagsim_core.tuning import Stories

# Tidying reads every term, so it gets rarer as the stream gets longer. In documents.
MIN_INTERVAL, MAX_INTERVAL = 256, 8192
# That leaves two million million ids below 2**53, which JSON keeps exact in any language.
LANES = 4096


class Lane(NamedTuple):
    """The ids that one worker may give: those that leave this remainder."""

    remainder: int = 0
    divisor: int = 1

    @classmethod
    def of(cls, worker: int) -> "Lane":
        """For one of several workers, each with its own number below `LANES`."""
        return cls(worker, LANES)


class StoryTable:
    """Finds stories in a stream, one document after another. For one thread. Nothing blocks.

    A matrix has a row of distinct terms for each document. A row without terms has `NO_STORY`.
    Stories end by themselves as documents pass, but merge only when the owner says so.
    """

    ARRAYS = ("terms", "matches", "stories", "clock", "merged")
    """The attributes that make up the state."""

    def __init__(self, tuning: Stories, next_id: int = 1) -> None:
        self._tuning = tuning
        self._rules = Rules(*(getattr(tuning, name) for name in Rules._fields))
        self.terms: Records = np.zeros(0, TERM)
        """The owner makes it as long as a matrix is wide."""
        self.matches: Records = np.zeros(tuning.capacity + 1, MATCH)
        self.stories: Records = np.zeros(tuning.capacity + 1, STORY)
        self.clock: Records = np.zeros(1, CLOCK)
        self.merged: Records = np.zeros(0, MERGE)
        """The latest merges, oldest first. `into` is brought up to date by later ones."""
        self.closed: Records = np.zeros(0, MERGE)
        """Merges and endings, until the owner empties it."""
        self.stories["id"], self.clock["next_id"] = NO_STORY, next_id
        self.clock["unit"], self.clock["count_unit"], self.clock["mixture"] = 1, 1, 1 / 3

    @property
    def next_id(self) -> int:
        return int(self.clock["next_id"][0])

    def reserve(self, ids: Ints) -> None:
        """No story will be founded under these ids, or lower ones."""
        self.clock["next_id"] = max(self.next_id, ids.max(initial=0) + 1)

    def choose(self, matrix: csr_array, terms: Ints) -> Ints:
        """The story that each row would join. Column `j` is `terms[j]`, where -1 is unknown."""
        slots, known = np.zeros(matrix.shape[0], np.int64), np.zeros(len(terms), TERM)
        known[terms >= 0] = self.terms[terms[terms >= 0]]
        self._process(matrix, np.zeros(0), known, scoring.CHOOSE, slots[:0], slots)
        return self.stories["id"][slots]

    def assign(self, matrix: csr_array, times: Floats, lane: Lane) -> Ints:
        """Give each row a story, and learn from it."""
        ids, start = np.empty(matrix.shape[0], np.int64), 0
        while start < len(ids):
            free, slots = self._free(), np.zeros(min(len(ids) - start, MAX_INTERVAL), np.int64)
            first = self.next_id + (lane.remainder - self.next_id) % lane.divisor
            names = first + lane.divisor * np.arange(len(free))
            done = self._learn(matrix, times, start, scoring.ASSIGN, free, names, slots)
            ids[start : (start := start + done)] = self.stories["id"][slots[:done]]
            self._tidy_if_due()
        return ids

    def add(self, matrix: csr_array, times: Floats, ids: Ints, first_new: int) -> None:
        """Add each row to the given story, which leaves the same state as `assign` did.

        Only ids from `first_new` up found stories, so one that has ended never comes back.
        """
        new = np.flatnonzero((ids >= first_new) & (self.slots(ids) == NONE))
        founders, start = np.sort(new[np.unique(ids[new], return_index=True)[1]]), 0
        while start < len(ids):
            free, known = self._free(), self.stories["id"].copy()
            names = ids[founders[founders >= start][: len(free)]]
            known[free[: len(names)]] = names
            slots = find_ids(known, self.follow(ids[start : start + MAX_INTERVAL]), NONE)
            start += self._learn(matrix, times, start, scoring.ADD, free, names, slots)
            self._tidy_if_due()

    def remove(self, terms: Ints, bounds: Ints, ids: Ints) -> None:
        """Take documents out of the stories that they were given."""
        postings.subtract(bounds, terms, self.slots(ids), self.terms, self.matches, self.stories)

    def tested_twins(self) -> Ints:
        """For each slot, the one to merge it into by the test that learning runs, or itself."""
        stories, into = self.stories, np.arange(len(self.stories))
        for slot in np.flatnonzero(stories["evidence"] >= self._tuning.twin_documents):
            twin = stories["twin"][slot]
            # A much smaller story may be a new event, so only its own documents can merge it.
            if stories["size"][twin] * 2 >= stories["size"][slot] > 0:
                small, large = self.by_size(into[slot], into[twin])
                into[into == small] = large
        return into

    def by_size(self, *slots: int) -> list[int]:
        """Smallest first, and among equals the newest."""
        return sorted(slots, key=lambda i: (self.stories["size"][i], -self.stories["id"][i]))

    def end_empty(self) -> None:
        into = np.arange(len(self.stories))
        into[(self.stories["size"] == 0) & (self.stories["id"] >= 0)] = NONE
        self.redirect(into)

    def close(self, ids: Ints, into: Ints) -> None:
        """Make another table's merges and then its endings, as far as these stories are open."""
        targets, merges = np.arange(len(self.stories)), into != NO_STORY
        for small, large in zip(self.slots(ids[merges]), self.slots(into[merges]), strict=True):
            if small != NONE:
                targets[targets == targets[small]] = targets[large]
        self.redirect(targets)
        targets = np.arange(len(self.stories))
        targets[self.slots(ids[~merges])] = NONE
        self.redirect(targets)

    def redirect(self, into: Ints) -> None:
        """Merge each story into the one at `into[slot]`, or end it where that is `NONE`."""
        stories, matches = self.stories, self.matches
        gone = np.flatnonzero(into != np.arange(len(into)))
        if not len(gone):
            return
        postings.redirect(self.terms, into, stories)
        closed = np.empty(len(gone), MERGE)
        closed["id"], closed["into"] = stories["id"][gone], stories["id"][into[gone]]
        self.closed = np.concatenate([self.closed, closed])
        if len(sources := gone[into[gone] != NONE]):
            self._merge(sources, into[sources])
        stories["evidence"][into[stories["twin"]] != stories["twin"]] = 0
        stories[gone], matches[gone] = 0, 0
        stories["id"][gone] = NO_STORY
        self.clock["open"] -= len(gone)
        self.clock["busiest"] = into[self.clock["busiest"]]

    def follow(self, ids: Ints) -> Ints:
        return followed(ids, self.merged["id"], self.merged["into"])

    def slots(self, ids: Ints) -> Ints:
        """Where these stories are, with merges followed. `NONE` for one that is not open."""
        return find_ids(self.stories["id"], self.follow(ids), NONE)

    def top_terms(self, count: int) -> tuple[Ints, Floats]:
        """By slot: the heaviest terms or -1, and each one's share of the profile."""
        top = np.full((len(self.stories), count), -1, np.int32)
        weights = np.zeros(top.shape, np.float32)
        postings.heaviest(self.terms, top, weights)
        return top, np.minimum(weights**2 / np.maximum(self.stories["square"], 1e-9)[:, None], 1)

    def _free(self) -> Ints:
        return np.flatnonzero(self.stories["id"][1:] < 0) + 1

    def _learn(
        self,
        matrix: csr_array,
        times: Floats,
        start: int,
        mode: int,
        free: Ints,
        names: Ints,
        slots: Ints,
    ) -> int:
        """Learn rows until tidying is due, and return how many. New stories get `names`."""
        done, founded = self._process(matrix, times, self.terms, mode, free, slots, start)
        self.stories["id"][free[:founded]] = names[:founded]
        self.reserve(names[:founded])
        return done

    def _process(
        self,
        matrix: csr_array,
        times: Floats,
        terms: Records,
        mode: int,
        free: Ints,
        slots: Ints,
        start: int = 0,
    ) -> tuple[int, int]:
        bounds = matrix.indptr[start : start + len(slots) + 1].astype(np.int64)
        longest = np.diff(bounds).max(initial=0)
        scratch = np.empty(longest, np.float32), np.empty(longest * POSTINGS + 1, np.uint32)
        batch = bounds, unsigned(matrix.indices), times[start:]
        table = terms, self.matches, self.stories, self.clock
        return scoring.process(batch, table, scratch, self._rules, mode, free, slots, self._due())

    def _due(self) -> int:
        tidied = int(self.clock["tidied"][0])
        return tidied + min(max(tidied // 16, MIN_INTERVAL), MAX_INTERVAL)

    def _tidy_if_due(self) -> None:
        """End quiet stories, and the least active until a quarter of the table is free."""
        clock, capacity = self.clock[0], len(self.stories) - 1
        if clock["seen"] < self._due() and clock["open"] < capacity:
            return
        held = np.flatnonzero(self.stories["id"] >= 0)
        activity = self.matches["activity"][held, 2] / clock["unit"][2]
        into = np.arange(len(self.stories))
        into[held[activity < self._tuning.quiet_activity]] = NONE
        if (excess := len(held) - capacity * 3 // 4) > 0:
            into[held[np.argsort(activity, kind="stable")[:excess]]] = NONE
        self.redirect(into)
        clock["tidied"] = clock["seen"]
        if clock["count_unit"] > 2**32:
            self._age(0.5 ** ((clock["seen"] - clock["aged"]) / self._tuning.memory))
            clock["aged"] = clock["seen"]

    def _merge(self, sources: Ints, targets: Ints) -> None:
        stories, matches = self.stories, self.matches
        for column in stories["size"], stories["square"], matches["activity"], matches["chance"]:
            np.add.at(column, targets, column[sources])
        np.minimum.at(stories["first_time"], targets, stories["first_time"][sources])
        np.maximum.at(stories["last_time"], targets, stories["last_time"][sources])
        matches["inverse_norm"][targets] = stories["square"][targets] ** -0.5
        merges = np.empty(len(sources), MERGE)
        merges["id"], merges["into"] = stories["id"][sources], stories["id"][targets]
        self.merged = np.concatenate([self.merged, merges])
        self.merged["into"] = self.follow(self.merged["into"])
        self.clock["merges"] += len(merges)

    def _age(self, factor: float) -> None:
        """Bring the count unit back to 1, and shrink profiles so that new documents weigh more."""
        counts = self.terms["count"] / self.clock["count_unit"]
        self.terms["count"] = np.where(counts > 1e-3, counts, 0)
        self.clock["documents"] /= self.clock["count_unit"]
        self.clock["count_unit"] = 1
        self.terms["weights"] *= factor
        self.stories["square"] *= factor**2
        self.matches["chance"] *= factor
        self.matches["inverse_norm"] /= factor
