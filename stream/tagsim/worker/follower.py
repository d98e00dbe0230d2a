"""The role of a worker that assigns with the published model, and learns no clusters."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from tagsim.clock import Clock
from tagsim.state.format import decode
from tagsim.state.recovery import check_options
from tagsim.state.schema import Cursor, Entry, Head, Offsets, Publication
from tagsim.state.store import Commit, SharedStore, Trimmed
from tagsim.worker.learner_replica import LearnerReplica
from tagsim.worker.story_replica import StoryReplica
from tagsim_core.arrays import Ints
from tagsim_core.curation.edits import Edit
from tagsim_core.documents import Documents
from tagsim_core.engine.by_clock import outgrown
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.options import Options
from tagsim_core.queries.related import Neighbours, TagCounts
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.summary import Cluster
from tagsim_core.queries.trends import Trend
from tagsim_core.stories.table import Lane
from tagsim_core.tagsets import TagSets

MODEL_WAIT_SECONDS = 2.0
FIRST_MODEL_WAIT_SECONDS = 15.0
# As the model of documents that have no assignment yet.
NEVER_REVISED = 2**31 - 1


class Follower:
    """A `Role` that assigns with the leader's newest model, and leaves counting to the leader.

    At a cold start `assign` may wait seconds for a model. Coroutines raise what the store raises.
    """

    name = "following"
    pair_share = None
    uncommitted = 0

    def __init__(
        self,
        store: SharedStore,
        options: Options,
        owned: range,
        clock: Clock,
        stories: StoryReplica | None,
    ) -> None:
        self._stories, self.next_story = stories, stories.next_story if stories else 1
        self._store, self._options, self._clock = store, options, clock
        self.head, self.model = Head(options), Model()
        self._tags, self._replica = TagCounts(), LearnerReplica(store, options, clock)
        self._owned, self._journalled_model = owned, 0
        self._newcomers = 0

    @classmethod
    async def start(
        cls, store: SharedStore, head: Head, options: Options, owned: range, clock: Clock
    ) -> Self:
        lane = Lane.of(owned.start)
        stories = await StoryReplica.start(store, head, options, lane) if options.stories else None
        role = cls(store, options, owned, clock, stories)
        await role._follow(head)
        return role

    @property
    def documents(self) -> int:
        return self.head.documents

    @property
    def known_offsets(self) -> Offsets:
        return self.head.offsets

    async def refresh(self, *, fully: bool) -> int:
        if head := await self._store.newer_head():
            await self._follow(head)
        if self._stories:
            self._stories.rules = self.model.rules
            await self._stories.catch_up(wait=fully)
            self.next_story = self._stories.next_story
        return 0

    async def caught_up(self) -> None:
        """Its copy of the learner catches up at each question."""

    async def assign(self, documents: Documents) -> Assignments:
        self._newcomers += len(documents)
        if outgrown(self.model, self._newcomers, len(documents), self._options):
            await self._wait_for_model_of(documents)
        found = self.model.predict(documents.content)
        return self._stories.assign(documents, found) if self._stories else found

    async def commit(self, commit: Commit) -> None:
        # The leader revises nothing with a model until it knows that this worker has it too.
        if self._owned and self._journalled_model != (number := self.model.number):
            entry, self._journalled_model = commit.entry or Entry.empty(), number
            commit.entry = replace(entry, model=number, partitions=list(self._owned))
        await self._commit(commit)

    async def _commit(self, commit: Commit) -> None:
        if commit and self._stories:
            self._stories.cursor = await self._store.commit(commit, self._stories.cursor)
            self.next_story = self._stories.next_story
        elif commit:
            await self._store.commit(commit, Cursor())

    async def submit(self, edit: Edit) -> None:
        await self.commit(Commit(replace(Entry.empty(), edit=edit)))

    async def maintain(self) -> None:
        if self._stories:
            self._stories.maintain()

    async def finish(self) -> None:
        pass

    def close(self) -> None:
        self._replica.close()

    def predict(self, tags: TagSets) -> Assignments:
        return self.model.predict(tags)

    def choose_stories(self, documents: Documents) -> Ints | None:
        return self._stories.choose(documents) if self._stories else None

    def stories(self) -> StoryList:
        return self.head.stories or StoryList()

    def clusters(self) -> list[Cluster]:
        return self.head.clusters

    def trends(self) -> Sequence[Trend]:
        return self.head.trends

    async def learner(self) -> Learner:
        learner = await self._replica.learner()
        if learner.model.number < self.model.number:
            learner.adopt(self.model)
        return learner

    def neighbours(self) -> Neighbours:
        tags = self._tags
        return Neighbours(tags.vocabulary, tags.counts, tags.partners, self.model)

    async def _follow(self, head: Head) -> None:
        check_options(head.options, self._options)
        if head.model and head.model != self.head.model:
            try:
                published = await asyncio.to_thread(
                    _indexed, await self._store.get(head.model), self._options
                )
            except Trimmed:
                return  # A later head is on its way.
            self.model, self._newcomers = published.model, 0
            self._tags = published.tags or TagCounts()
        self.head, self.model = head, self.model.with_young(head.young)

    async def _wait_for_model_of(self, documents: Documents) -> None:
        """Journal them unassigned for the leader to learn. Their real entry counts as an edit."""
        unassigned = np.full(len(documents), -1, np.int32)
        await self._commit(Commit(Entry(documents, unassigned, {}, model=NEVER_REVISED)))
        wanted, started = self.model.seen + len(documents), self._clock.monotonic()
        while self.model.seen < wanted:
            patience = MODEL_WAIT_SECONDS if self.model.number else FIRST_MODEL_WAIT_SECONDS
            if self._clock.monotonic() - started > patience:
                break
            await asyncio.sleep(0.02)
            await self.refresh(fully=False)
        self._newcomers = 0


def _indexed(data: bytes, options: Options) -> Publication:
    """Decode, and build the lookups here so that the stream does not have to."""
    published = decode(data, Publication)
    published = replace(published, model=published.model.under(options))
    for holder in filter(None, [published.model.space, published.tags]):
        _ = holder.vocabulary
    return published
