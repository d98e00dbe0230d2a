"""A follower's copy of the stories, which it keeps up to date from the journal."""

import asyncio
import time
from dataclasses import replace
from typing import Self

import numpy as np

from tagsim.state.schema import Cursor, Head
from tagsim.state.store import SharedStore
from tagsim_core.arrays import Ints
from tagsim_core.documents import Documents
from tagsim_core.model import Assignments
from tagsim_core.options import Options
from tagsim_core.queries.stories import StoryList
from tagsim_core.rules import TagRules
from tagsim_core.stories.changes import StoryChanges
from tagsim_core.stories.replica import Replica
from tagsim_core.stories.table import Lane
from tagsim_core.stories.tracker import StoryTracker

HOLD_SECONDS = 30.0


class StoryReplica:
    """Its coroutines may raise what the store raises, and it must then be dropped."""

    def __init__(self, store: SharedStore, replica: Replica, cursor: Cursor) -> None:
        self._store, self._replica, self.cursor = store, replica, cursor
        self._held_since = time.monotonic()
        self.rules = TagRules()

    @classmethod
    async def start(cls, store: SharedStore, head: Head, options: Options, lane: Lane) -> Self:
        """Each story in the head starts as one document of its top terms."""
        stories = head.stories or StoryList()
        tracker = StoryTracker(options, stories.next_id)
        rows = np.argsort(stories.times[:, 1], kind="stable")
        seeds = Documents.numbered(list(map(stories.terms, rows)), 0)
        tracker.replay(seeds, stories.ids[rows], StoryChanges.founding(0))
        replica = cls(store, Replica(tracker, lane), head.cursor or await store.journal_start())
        # To the very end, which has the last ids that an earlier worker gave in this lane.
        await replica.catch_up(wait=True)
        return replica

    @property
    def next_story(self) -> int:
        return self._replica.tracker.table.next_id

    async def catch_up(self, *, wait: bool) -> None:
        async for entry, cursor in self._store.entries(self.cursor, wait=wait):
            if entry and entry.stories is not None and entry.story_changes:
                documents = self.rules.apply_to(entry.documents)
                self._replica.hear(documents, entry.stories, entry.story_changes)
            self.cursor = cursor
            await asyncio.sleep(0)

    def maintain(self) -> None:
        """Others' documents wait only so long for this worker's to come to their times."""
        if time.monotonic() - self._held_since > HOLD_SECONDS:
            self._replica.release()
        if not self._replica.held:
            self._held_since = time.monotonic()

    def assign(self, documents: Documents, found: Assignments) -> Assignments:
        changes = StoryChanges.founding(self.next_story)
        stories = self._replica.assign(self.rules.apply_to(documents))
        return replace(found, stories=stories, story_changes=changes)

    def choose(self, documents: Documents) -> Ints:
        self._replica.release()
        return self._replica.tracker.choose(documents)
