"""Clustering a sequence of batches, with the updates that the service would emit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagsim.batch import Batch
from tagsim.clock import Clock
from tagsim.outputs import Assigned, Update
from tagsim.state.recovery import State
from tagsim.state.schema import Head
from tagsim.state.store import Commit, Store
from tagsim.story_outputs import StoryUpdate
from tagsim.worker.announcer import Announcing
from tagsim.worker.leader import Leader
from tagsim.worker.revising import add_revisions
from tagsim.worker.role import assign
from tagsim_core.engine.by_count import ByCount
from tagsim_core.revisions import Reviser
from tagsim_core.stories.given import GivenStories
from tagsim_core.texts import Texts

REVISED_AT_ONCE = 50_000


@dataclass(frozen=True)
class Run:
    """Feeds batches to a `Leader`. Its coroutines block on the batches and on refits.

    With a store, nothing is passed to any of the functions before it is stored.
    """

    store: Store | None
    state: State
    head: Head
    clock: Clock
    answer: Callable[[Assigned, Texts | None], object]
    """It is also given the kept fields."""
    announce: Callable[[Sequence[Update]], object] | None
    announce_stories: Callable[[Sequence[StoryUpdate]], object] | None = None
    revise: Callable[[Assigned], object] = bool
    summarised: bool = False
    """Whether the caller shows the last head's clusters."""

    async def stream(self, batches: Iterable[Batch]) -> Head:
        """Each assignment as it is made. A store gets one more model, and its revisions."""
        leader = self._leader(self.store)
        await self._learn(leader, batches)
        if self.store:
            await leader.refit_thoroughly()
            await self._revise(leader)
        await self._commit(leader, Commit(), announce=self._is_heard)
        await leader.finish()
        return leader.head

    async def whole(self, batches: Sequence[Batch]) -> Head:
        """Each assignment under the last model. The store is changed once, at the end."""
        leader, learner, updates = self._leader(None), self.state.learner, list[Update]()
        given, story_updates, revised = GivenStories(), list[StoryUpdate](), list[Assigned]()
        quiet = replace(
            self,
            answer=lambda one, _: given.add(one.found.stories, one.found.story_changes),
            announce=updates.extend if self.announce else None,
            announce_stories=story_updates.extend if self.announce_stories else None,
            revise=revised.append,
        )
        await quiet._learn(leader, batches)
        await leader.refit_thoroughly()
        await quiet._commit(leader, Commit())
        found = [learner.predict(batch.documents.content) for batch in batches]
        if batches and self._is_heard:  # So that the sizes are those of the output.
            keys = np.concatenate([batch.documents.keys for batch in batches])
            learner.move(keys, np.concatenate([answers.clusters for answers in found]))
        if self.store:
            await quiet._revise(leader)
        await quiet._commit(leader, Commit(), announce=self._is_heard)
        if self.store:
            await self.state.save(self.store, leader.head, self.clock.time())
        if self.announce:
            self.announce(updates)
        if self.announce_stories:
            self.announce_stories(story_updates)
        for part in revised:
            self.revise(part)
        stories, start = given.followed() if learner.stories else None, 0
        for batch, answers in zip(batches, found, strict=True):
            if stories is not None:
                answers = replace(answers, stories=stories[start : (start := start + len(batch))])
            self.answer(Assigned.of(batch.documents, answers), batch.documents.fields)
        return leader.head

    async def follow_curation(self) -> Leader:
        """Store the learner's curation. If that needs a new model, the documents follow it."""
        leader = self._leader(self.store)
        await self._commit(leader, Commit(), announce=True)
        if await leader.refit_if_outdated():
            await self._revise(leader)
            await self._commit(leader, Commit(), announce=True)
        await leader.finish()
        return leader

    @property
    def _is_heard(self) -> bool:
        """Whether anything reads the last sizes and trends, which take a while to find."""
        return bool(self.store or self.announce or self.announce_stories or self.summarised)

    def _leader(self, store: Store | None) -> Leader:
        when = Announcing(
            trends=bool(self.announce),
            eager_stories=bool(self.announce_stories),
            only_if_asked=not (self.store or self.announce or self.announce_stories),
        )
        return Leader(store, self.state, self.head, ByCount(self.state.learner), self.clock, when)

    async def _learn(self, leader: Leader, batches: Iterable[Batch]) -> None:
        await leader.refit_if_outdated()
        for batch in batches:
            for rows in leader.pieces(batch.documents):
                commit, piece = Commit(), batch.part(rows.start, rows.stop)
                await assign(leader, piece, commit, self.clock.time())
                await self._commit(leader, commit)
                await leader.maintain()
            await self._commit(leader, Commit())

    async def _revise(self, leader: Leader) -> None:
        reviser = Reviser(self.state.learner)
        while reviser.remaining:
            if revisions := reviser.step(REVISED_AT_ONCE):
                add_revisions(commit := Commit(), revisions)
                await self._commit(leader, commit)

    async def _commit(self, leader: Leader, commit: Commit, *, announce: bool = False) -> None:
        await leader.commit(commit, announce=announce)
        if self.announce:
            self.announce(commit.updates)
        if self.announce_stories:
            self.announce_stories(commit.story_updates)
        if commit.revised:
            self.revise(commit.revised)
        if commit.assigned and commit.entry:
            self.answer(commit.assigned, commit.entry.documents.fields)
