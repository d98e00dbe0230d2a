"""The role of the one worker that counts every document, makes the models and creates ids."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import TypeVar, cast

from tagsim.clock import Clock
from tagsim.processes import return_freed_memory
from tagsim.state.format import encode
from tagsim.state.recovery import State, without_tags
from tagsim.state.schema import Blob, Entry, Head, Offsets, Publication
from tagsim.state.store import Commit, Store
from tagsim.worker.announcer import Announcer, Announcing
from tagsim.worker.revising import Revising
from tagsim.worker.snapshots import Snapshots
from tagsim.worker.story_replica import HOLD_SECONDS
from tagsim_core.arrays import Ints
from tagsim_core.curation.edits import Edit, handled
from tagsim_core.documents import Documents
from tagsim_core.engine.engine import Engine, Policy, Steps, Wait
from tagsim_core.evidence import Evidence
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.queries.related import Neighbours, TagCounts
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.summary import Cluster, summarise
from tagsim_core.queries.trends import Trend
from tagsim_core.refit import refit
from tagsim_core.tagsets import TagSets

# For each such time that the leader stays behind, it counts the pairs of half as many documents.
OVERLOAD_SECONDS = 10.0
MIN_PAIR_SHARE = 1 / 64
# The longest that it reads other workers' entries before it turns to its own input.
JOURNAL_TURN_SECONDS = 0.5
CATCH_UP_SECONDS = 2.0
PUBLISHED_NEIGHBOURS = 30
LARGE_BATCH_BYTES, LARGE_BATCH_WAIT_SECONDS = 2**22, 10.0
# How often it merges the stories that two workers have started for the same thing.
TWIN_SECONDS = 1.0

T = TypeVar("T")


class Leader:
    """Drives the engine under asyncio, and commits what it does. File runs use it too.

    Refits and snapshots run in threads, and `assign` waits for a refit when the policy says so.
    Any coroutine may raise what the store or a background task raises, and the leader must then
    be dropped. Without a store, a commit only announces.
    """

    name = "learning"

    def __init__(
        self,
        store: Store | None,
        state: State,
        head: Head,
        policy: Policy,
        clock: Clock,
        announcing: Announcing,
        *,
        alone: bool = True,
        fit: Callable[[Evidence], Model | None] = refit,
        revising: Revising | None = None,
    ) -> None:
        self._store, self.state, self._learner, self._clock = store, state, state.learner, clock
        self._alone, self._fit, self._revising = alone, fit, revising
        self.uncommitted = 0
        self.head, self.model, self.documents = head, state.learner.model, state.learner.documents
        self.settled = True
        """Whether all in memory is known to be committed."""
        self.pair_share, self.started = 1.0, clock.time()
        self._engine = Engine(self._learner, policy, _in_thread, self._start_refit)
        self.pieces = self._engine.pieces
        self._snapshots = store and Snapshots(store, state, head, clock)
        self._announcer = Announcer(state, head, clock, announcing, stored=bool(store))
        self._refit: asyncio.Task[Model | None] | None = None
        self._stored_model: Blob | None = None
        self._refreshed: asyncio.Event | None = None
        self._caught_up = self._shared_at = clock.monotonic()
        self._twins_seen, self._twins_at = 0, -inf
        self.next_story = self._learner.next_story
        self._learner.share_stories(not alone)

    @property
    def known_offsets(self) -> Offsets:
        return self.head.offsets | self.state.offsets

    async def refresh(self, *, fully: bool) -> int:
        if self._alone or not self._store:
            return 0
        now, before, settled = self._clock.monotonic, self._learner.seen, self.settled
        self.settled, deadline = False, now() + JOURNAL_TURN_SECONDS
        awaited, self._refreshed = self._refreshed, None
        while True:
            await self.state.catch_up(
                self._store, wait=fully or bool(awaited), pair_share=self.pair_share, found=True
            )
            if not self._store.behind or now() > deadline:
                break
            await asyncio.sleep(0.002)
        if self._learner.seen != self._twins_seen and now() - self._twins_at > TWIN_SECONDS:
            self._learner.merge_story_twins()
            self._twins_seen, self._twins_at = self._learner.seen, now()
        self._note_births()
        self.settled = settled and not self._announcer.unannounced
        self._announcer.note_arrival(self._learner.seen - before)
        if not self._store.behind:
            self._caught_up = now()
        self.pair_share = max(
            0.5 ** ((now() - self._caught_up) // OVERLOAD_SECONDS), MIN_PAIR_SHARE
        )
        if awaited:
            awaited.set()
        return self._learner.seen - before

    async def caught_up(self) -> None:
        if not self._alone:
            self._refreshed = self._refreshed or asyncio.Event()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._refreshed.wait(), CATCH_UP_SECONDS)

    async def assign(self, documents: Documents) -> Assignments:
        await self._make_room_for(documents)
        await self.state.make_room(len(documents))
        self.settled, self.uncommitted = False, len(documents)
        self._announcer.note_arrival(len(documents))
        assignments = await self._run(self._engine.assign(documents, self.pair_share))
        self._note_births()
        return cast(Assignments, assignments)

    async def commit(self, commit: Commit, *, announce: bool = False) -> None:
        self.settled, state, announcer, before = False, self.state, self._announcer, self.head
        # 1. Add the edits, revisions, a finished snapshot, a new model and the updates.
        announce |= bool(state.edits)
        while state.edits:
            learner = self._learner
            learner.curate(handled(learner.curation, state.edits.pop(0), learner.model))
        commit.entry = commit.entry or self._closed_stories()
        if self._revising:
            self._revising.add_to(commit)
        if commit.revised:
            announcer.mark_stale()
        state.note(commit.entry, commit.offsets)
        if announcer.is_due:
            # Each takes a while, and keeps its result. Requests are answered in between.
            for prepare in announcer.trends, announcer.stories:
                prepare()
                await asyncio.sleep(0.001)
        if snapshot := self._snapshots and self._snapshots.take():
            draft = replace(announcer.draft, snapshot=snapshot.blob)
            announcer.draft = without_tags(draft, snapshot.dropped_tags)
        announcer.add_to(commit, asked=announce or bool(snapshot))
        # 2. Make it all durable. Only then may readers see it.
        if commit and self._store:
            state.cursor = await self._store.commit(commit, state.cursor)
        self.settled, self.uncommitted, self.head = True, 0, announcer.draft
        self.model, self.documents = self._learner.model, self._learner.documents
        self.next_story = self._learner.next_story
        # 3. Free what that has replaced.
        if self._snapshots:
            await self._snapshots.committed(before, self.head)
        if commit.entry:  # Or the next large body would be decoded beside the snapshot.
            await self._make_room_for(commit.entry.documents)

    async def submit(self, edit: Edit) -> None:
        self.state.edits.append(edit)

    async def maintain(self) -> None:
        await self._run(self._engine.maintain())
        # Other workers' documents are held for the leader's own to reach their times, but not long.
        if (sharing := self._learner.sharing) and not sharing.replica:
            self._shared_at = self._clock.monotonic()
        elif sharing and self._clock.monotonic() - self._shared_at > HOLD_SECONDS:
            sharing.replica = None

    async def refit_thoroughly(self) -> None:
        await self._run(self._engine.finish())

    async def refit_if_outdated(self) -> bool:
        """Bring the curation's rules and merges into the model. Returns whether that was needed."""
        if outdated := self._learner.outdated:
            await self._run(self._engine.finish(thorough=False))
        return outdated

    async def finish(self) -> None:
        """Announce the last sizes, and snapshot, which also keeps the centres as they moved."""
        if self._announcer.unannounced:
            await self.commit(Commit())
        self.close()
        if self._store and (self.state.unsaved or self.state.has_removed_tags):
            head = replace(self.head, last_arrival=self._announcer.last_arrival)
            await self.state.save(self._store, head, self._clock.time())

    def close(self) -> None:
        if self._refit:
            self._refit.cancel()
        if self._snapshots:
            self._snapshots.close()

    def predict(self, tags: TagSets) -> Assignments:
        committed = self._learner.model is self.model
        return self._learner.predict(tags) if committed else self.model.predict(tags)

    def choose_stories(self, documents: Documents) -> Ints | None:
        return self._learner.stories.choose(documents) if self._learner.stories else None

    def stories(self) -> StoryList:
        """As last announced while a commit is under way, and otherwise as they are."""
        announced = self.head.stories or StoryList()
        if not self.settled:
            return announced
        return self._announcer.stories().since(announced)

    def clusters(self) -> list[Cluster]:
        return summarise(self.model, self._learner, self._announcer.trends().by_cluster)

    def trends(self) -> Sequence[Trend]:
        return self._announcer.trends().found

    async def learner(self) -> Learner:
        return self._learner

    def neighbours(self) -> Neighbours:
        return Neighbours.of(self._learner, self.model)

    async def _make_room_for(self, documents: Documents) -> None:
        """A large batch is not worked on beside a snapshot or a refit, which each need as much."""
        if documents.size > LARGE_BATCH_BYTES:
            tasks = self._refit, self._snapshots.task if self._snapshots else None
            if running := [task for task in tasks if task and not task.done()]:
                await asyncio.wait(running, timeout=LARGE_BATCH_WAIT_SECONDS)
            return_freed_memory()

    async def _run(self, steps: Steps) -> Assignments | None:
        for step in steps:
            if isinstance(step, Wait):
                task = cast("asyncio.Future[object]", step.task)
                await asyncio.wait([task], timeout=None if step.seconds == inf else step.seconds)
            elif isinstance(step, Model):
                self.settled = False
                self._announcer.adopted(step, self._stored_model)
            else:
                return step
        return None

    def _closed_stories(self) -> Entry | None:
        """An entry for the merges and endings that other workers' documents have led to."""
        tracker = self._learner.sharing or self._learner.stories
        changes = tracker.settle() if tracker else None
        if not changes or not len(changes.closed):
            return None
        self._announcer.mark_stale()
        return replace(Entry.empty(), stories=changes.closed[:0], story_changes=changes)

    def _note_births(self) -> None:
        """The next commit must announce a founded cluster, as it must a new model."""
        if len(self._learner.model.successors) > len(self.model.successors):
            self._announcer.unannounced = self._learner.model

    def _start_refit(self, evidence: Evidence) -> "asyncio.Task[Model | None]":
        """The model is stored before it is adopted, so that a commit can name it."""
        fitting = _in_thread(lambda: self._fit(evidence))

        def publication(model: Model) -> memoryview:
            if self._alone:
                return encode(Publication(model))
            tags = TagCounts.thinned(evidence.counts, PUBLISHED_NEIGHBOURS)
            return encode(Publication(model, tags))

        async def fit_and_store() -> Model | None:
            if (model := await fitting) and self._store:
                data = await asyncio.to_thread(publication, model)
                self._stored_model = await self._store.put("model", data, self._clock.time())
            return model

        self._refit = asyncio.create_task(fit_and_store(), name="refit")
        return self._refit


def _in_thread(job: Callable[[], T]) -> "asyncio.Future[T]":
    """Unlike `asyncio.to_thread`, it starts at once, although the loop may be busy for long."""
    return asyncio.get_running_loop().run_in_executor(None, job)
