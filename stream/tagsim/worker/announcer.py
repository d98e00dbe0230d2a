"""When the leader tells of its clusters and stories, and what it tells."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from tagsim.clock import Clock
from tagsim.outputs import Update
from tagsim.state.recovery import State
from tagsim.state.schema import Blob, Head
from tagsim.state.store import Commit
from tagsim_core.model import Model
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.trends import MIN_RESUMED, Trends
from tagsim_core.stories.tracker import KEPT_MERGES


@dataclass(frozen=True)
class Announcing:
    """Clusters are always announced with a new model or snapshot."""

    every: float = inf
    """And after so many seconds, if they have changed."""
    trends: bool = True
    """Without it, trends are found only for an announcement that is asked for."""
    eager_stories: bool = False
    """Whether stories are announced after every batch, and not only with the clusters."""
    only_if_asked: bool = False
    """For a run whose updates nothing stores or reads."""


class Announcer:
    """Drafts the next head, and adds it to a commit with the updates that lead to it. No I/O."""

    def __init__(
        self, state: State, head: Head, clock: Clock, when: Announcing, *, stored: bool
    ) -> None:
        self._state, self._learner, self._clock = state, state.learner, clock
        self._when, self._stored = when, stored
        self.draft, self.last_arrival = head, head.last_arrival
        self.unannounced: Model | None = None
        self._has_new_model = False
        self._resumed, self._last_document = 0, head.last_document
        self._updates: list[Update] = []
        self._announced_at, self._announced_seen = clock.monotonic(), 0

    def note_arrival(self, documents: int) -> None:
        """After a stop, a few documents do not bring back the trends from before it."""
        now, self._resumed = self._clock.time(), self._resumed + documents
        if documents:
            self._last_document = now
        if documents and (
            self._resumed >= MIN_RESUMED or now - self.last_arrival < 2 * self._state.usual_pause
        ):
            self.last_arrival, self._resumed = now, 0

    def trends(self) -> Trends:
        return self._state.trends(self._clock.time() - self.last_arrival)

    def stories(self) -> StoryList:
        return self._state.stories(self._clock.time() - self.last_arrival)

    def adopted(self, model: Model, blob: Blob | None) -> None:
        """Every model is announced, even one that is replaced before the next commit."""
        if self.unannounced and not self._when.only_if_asked:
            self._announce(self.unannounced, self._when.trends)
        self.unannounced, self.draft = model, replace(self.draft, model=blob)
        self._has_new_model = True

    @property
    def is_due(self) -> bool:
        """Whether the next commit announces a new model, or what new documents have changed."""
        waited = self._clock.monotonic() - self._announced_at > self._when.every
        news = self._has_new_model and self._when.every < inf
        return news or (waited and self._learner.seen != self._announced_seen)

    def mark_stale(self) -> None:
        self._announced_seen = -1

    def add_to(self, commit: Commit, *, asked: bool) -> None:
        if self._when.only_if_asked and not asked:
            return
        # An export reads the journal under the head's options.
        asked |= bool(commit.entry) and self.draft.options.stories != self._learner.options.stories
        # Stories take long, and a young cluster changes none. They keep to their own times.
        in_full = asked or self._has_new_model or self._is_stale()
        if in_full or self.unannounced:
            self._announce(self._learner.model, self._when.trends or asked)
            commit.head, commit.updates, self._updates = self.draft, self._updates, []
        if in_full:
            self._announced_at, self._announced_seen = self._clock.monotonic(), self._learner.seen
            self._has_new_model = False
        if self._are_stories_due(commit, in_full):
            draft = replace(self.draft, last_arrival=self.last_arrival)
            self.draft, commit.story_updates = self._state.announce_stories(
                draft, self._clock.time()
            )
            commit.head = self.draft

    def _announce(self, model: Model, with_trends: bool) -> None:
        draft = replace(
            self.draft, last_arrival=self.last_arrival, last_document=self._last_document
        )
        trends = self.trends() if with_trends else Trends()
        self.draft, updates = self._state.announce(draft, model, self._clock.time(), trends)
        self._updates += updates
        self.unannounced = None

    def _is_stale(self) -> bool:
        if self._clock.monotonic() - self._announced_at <= self._when.every:
            return False
        # Without new documents only trends can change, by dying down.
        return (
            self._learner.seen != self._announced_seen
            or self.trends().found != self.draft.trends
            or not np.array_equal(self.stories().trends, (self.draft.stories or StoryList()).trends)
        )

    def _are_stories_due(self, commit: Commit, in_full: bool) -> bool:
        if self._when.eager_stories:
            return bool(commit.head or commit.entry)
        # The learner remembers only so many merges, and each has to be announced.
        stories, told = self._learner.stories, self.draft.stories or StoryList()
        merges = stories.merges - told.merges if stories else 0
        return self._stored and (in_full or merges > KEPT_MERGES // 4)
