"""When the leader revises documents, and how that enters a commit."""

from collections.abc import Collection
from dataclasses import replace
from math import inf

import numpy as np

from tagsim.clock import Clock
from tagsim.outputs import Assigned
from tagsim.state.recovery import State
from tagsim.state.schema import Entry
from tagsim.state.store import Commit
from tagsim_core.revisions import Reviser, Revisions

# The service looks at so many documents at most, in so many seconds.
STEP_DOCUMENTS, STEP_SECONDS = 2000, 0.02
# Commits of so many documents are a backlog, which comes first.
BACKLOG_DOCUMENTS, BACKLOG_STEP_SECONDS = 5000, 0.5


class Revising:
    """Adds revisions to the service's commits, a few at a time.

    A revision must not overtake an edit or a deletion, though another worker may be committing
    one. Consumers keep the record with the highest model, and at a tie the assignment. So a model
    revises nothing until every other worker has journalled that it has left the earlier ones.
    """

    def __init__(self, state: State, clock: Clock, others: Collection[int]) -> None:
        """`others` are the input partitions of the other workers."""
        self._state, self._clock, self._others = state, clock, others
        self._reviser, self._stepped_at = Reviser(state.learner), -inf

    def add_to(self, commit: Commit) -> None:
        now, number = self._clock.monotonic(), self._state.learner.model.number
        backlog = commit.entry and len(commit.entry.documents) >= BACKLOG_DOCUMENTS
        if now - self._stepped_at < (BACKLOG_STEP_SECONDS if backlog else STEP_SECONDS):
            return
        if any(self._state.models.get(partition, 0) < number for partition in self._others):
            return
        self._stepped_at = now
        if self._reviser.remaining and (revisions := self._reviser.step(STEP_DOCUMENTS)):
            add_revisions(commit, revisions)


def add_revisions(commit: Commit, revisions: Revisions) -> None:
    commit.entry = replace(commit.entry or Entry.empty(), moves=revisions.moves)
    none_deleted = np.zeros(len(revisions.ids), bool)
    commit.revised = Assigned(revisions.ids, none_deleted, revisions.found)
