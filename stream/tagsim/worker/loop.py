"""The loop: take what has arrived, assign it, commit it, and answer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from math import inf
from typing import TypeAlias, cast

from tagsim.batch import Batch
from tagsim.clock import Clock
from tagsim.errors import TagsimError
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import MIN_RECORDS, MappingCheck
from tagsim.inputs.validation.renaming import renaming
from tagsim.outputs import Assignment
from tagsim.processes import return_freed_memory
from tagsim.state.recovery import State
from tagsim.state.schema import Head
from tagsim.state.store import Commit, SharedStore, Store
from tagsim.worker.announcer import Announcing
from tagsim.worker.curating import Edits
from tagsim.worker.delivery import Delivery, Unavailable
from tagsim.worker.encoding import POST_SECONDS, Encoding
from tagsim.worker.follower import Follower
from tagsim.worker.leader import Leader
from tagsim.worker.metrics import Metrics
from tagsim.worker.revising import BACKLOG_DOCUMENTS, Revising
from tagsim.worker.role import Role, assign
from tagsim_core.curation.edits import Edit
from tagsim_core.engine.by_clock import ByClock
from tagsim_core.engine.engine import dated
from tagsim_core.evidence import Evidence
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.queries.corrections import Rule
from tagsim_core.queries.summary import Cluster
from tagsim_core.refit import refit
from tagsim_core.stories.table import LANES

log = logging.getLogger(__name__)

Poll: TypeAlias = Callable[[float], Awaitable[Delivery | None]]

POLL_SECONDS = 0.025
# A commit has a fixed cost, so small ones back to back would leave no time for readers.
# After one, the worker rests for as long as it took, up to this.
REST_SECONDS = 0.02
# The input's first documents wait this long for more, so that the first model has enough.
HOLD_SECONDS = 2.0
ANNOUNCING = Announcing(every=2.0)
# A request waits this long for a worker that is starting or changing partitions.
READY_WAIT_SECONDS = 5.0
STALL_SECONDS = 120.0


class Worker:
    """Takes documents from a source and from HTTP, one commit at a time, in a given role.

    It outlives its roles and their stores. All methods are for the event loop's thread.
    """

    def __init__(
        self,
        options: Options,
        inputs: InputOptions,
        smooth_every: float,
        clock: Clock,
        metrics: Metrics,
    ) -> None:
        self.options, self.smooth_every = replace(options, live=True), smooth_every
        self.clock, self.metrics = clock, metrics
        self.decoder = Decoder(inputs)
        self.encoding = Encoding(options.encoder)
        self.role: Role | None = None
        """The present role, or between two sessions the last one, which still answers reads."""
        self.ready = asyncio.Event()
        self.stopping = False
        self._mapping_check = MappingCheck(inputs)
        self._writes = False
        self._posted: list[Delivery] = []
        self._has_posts = asyncio.Event()
        self._edits, self._given_rules = Edits(), renaming(inputs.aliases, inputs.ignored_tags)
        self._kept: State | None = None
        """The last leader's state, if it is certain to hold committed documents only."""
        self._stalled_since = inf
        self.beat()

    def beat(self) -> None:
        self._last_beat = self.clock.monotonic()

    def note_stall(self, stalled: bool) -> None:
        """Say whether the worker has work that it is failing to commit."""
        self._stalled_since = min(self._stalled_since, self.clock.monotonic()) if stalled else inf

    @property
    def healthy(self) -> bool:
        return self.clock.monotonic() - min(self._last_beat, self._stalled_since) < STALL_SECONDS

    async def leader(
        self, store: Store, *, alone: bool, others: Collection[int] = (), revises: bool = True
    ) -> Leader:
        """Recover the store's state. Raises `UnusableState`, and what the store raises.

        `others` are the input partitions of the other workers.
        """
        kept, self._kept, clock = self._kept, None, self.clock
        head = await store.head() or Head(self.options)
        state = await State.recover(store, head, self.options, kept)
        state.apply_options(self._given_rules)
        # The other workers need the counts that come with a shared model.
        at_once = not alone and state.learner.model.number > 0
        on_drift = self.metrics.drifts.inc
        policy = ByClock(
            state.learner, clock.monotonic, self.smooth_every, on_drift, at_once=at_once
        )
        revising = Revising(state, clock, others) if revises else None
        leader = Leader(
            store,
            state,
            head,
            policy,
            clock,
            ANNOUNCING,
            alone=alone,
            fit=self._fit,
            revising=revising,
        )
        if state.learner.curation.options != head.curation.options:  # Before it is ready.
            await leader.refit_if_outdated()
            await leader.commit(Commit(), announce=True)
        return leader

    async def follower(self, store: SharedStore, owned: range) -> Follower:
        """Raises as `leader` does. No other worker may be committing for the `owned` partitions."""
        self._kept = None
        if owned.start >= LANES and self.options.stories:
            raise TagsimError(f"Stories allow {LANES:,} input partitions. Pass --no-stories.")
        head = await store.head() or Head(self.options)
        return await Follower.start(store, head, self.options, owned, self.clock)

    async def wait_until_ready(self) -> None:
        """Raises `Unavailable` after a few seconds."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ready.wait(), READY_WAIT_SECONDS)
        if not self.ready.is_set():
            raise Unavailable("the worker is not ready, and took nothing")

    async def submit(self, batch: Batch) -> list[Assignment]:
        """Returns once the documents are durable. Raises `Unavailable`."""
        if self.role:
            await self.encoding.prepare(self.role.model, batch.documents.tags, POST_SECONDS)
        await self.wait_until_ready()
        if not self._writes:
            raise Unavailable("there are more workers than partitions, and this one has none")
        reply: asyncio.Future[list[Assignment]] = asyncio.get_running_loop().create_future()
        now = self.clock.time()
        batch = replace(batch, documents=dated(batch.documents, now, now))
        self._posted.append(Delivery(batch, now, reply=reply))
        self._has_posts.set()
        return await reply

    async def curate(self, edit: Edit) -> Cluster | Rule:
        """Returns once the edit is durable, and shows here. Raises as `Edits.make` does."""
        await self.wait_until_ready()
        return await self._edits.make(edit, lambda: cast(Role, self.role))

    async def serve(
        self,
        role: Role,
        poll: Poll | None = None,
        until: Callable[[], bool] = bool,
        writes: bool = True,
    ) -> None:
        """Work in a role until the worker stops or `until` says so, always between two commits.

        Raises what the store or `poll` raises, and the role must then be dropped.
        """
        last, self.role, self._writes = bool(self.role), role, writes
        if last:  # It may hold a whole state, in cycles that are otherwise seldom collected.
            return_freed_memory()
        self.ready.set()
        deliveries: list[Delivery] = []
        try:
            while not (self.stopping or until()):
                self.beat()
                deliveries = await self._poll(role, poll)
                deliveries, self._posted = deliveries + self._posted, []
                await self._edits.hand_to(role)
                began = self.clock.monotonic()
                await self._step(role, deliveries)
                await role.maintain()
                if poll and 0 < sum(len(one.batch) for one in deliveries) < BACKLOG_DOCUMENTS:
                    await self._wait_for_posts(min(self.clock.monotonic() - began, REST_SECONDS))
            self.ready.clear()
            if self.stopping:
                await role.finish()
        finally:
            self.ready.clear()
            role.close()
            self._kept = role.state if isinstance(role, Leader) and role.settled else None
            deliveries, self._posted = deliveries + self._posted, []
            for delivery in deliveries:
                if delivery.reply and not delivery.reply.done():
                    doubt = "the documents may not have been stored"
                    delivery.reply.set_exception(Unavailable(doubt))

    async def _wait_for_posts(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_posts.wait(), seconds)
        self._has_posts.clear()

    async def _poll(self, role: Role, poll: Poll | None) -> list[Delivery]:
        if poll is None:
            await self._wait_for_posts(POLL_SECONDS)
            return []
        if not (first := await poll(0 if self._posted else POLL_SECONDS)):
            return []
        held, deadline = [first], self.clock.monotonic() + HOLD_SECONDS
        if not role.model.number and first.samples:
            enough = self.options.tuning.scheduling.first_model
            while sum(len(d.batch) for d in held) < enough and self.clock.monotonic() < deadline:
                held += filter(None, [await poll(POLL_SECONDS)])
        if role.model.seen < MIN_RECORDS and not role.model.tags:
            samples = list(chain.from_iterable(delivery.samples for delivery in held))
            self._mapping_check.check(Batch.joined([d.batch for d in held]), samples)
        return held

    async def _step(self, role: Role, deliveries: list[Delivery]) -> None:
        metrics, commit = self.metrics, Commit()
        # A posted document may edit one that another worker has just answered for.
        metrics.learned.inc(await role.refresh(fully=any(d.reply for d in deliveries)))
        if not deliveries:
            await role.commit(commit)
            metrics.count_updates(commit)
            return
        batch = Batch.joined([delivery.batch for delivery in deliveries])
        commit.rejected = [record for delivery in deliveries for record in delivery.rejected]
        for delivery in deliveries:
            commit.offsets |= delivery.offsets
        if len(batch):
            await self.encoding.prepare_briefly(role.model, batch.documents.tags)
            with metrics.assign_seconds.time():
                await assign(role, batch, commit, self.clock.time())
        with metrics.committing():
            await role.commit(commit)
        assignments = commit.assigned.found if commit.assigned else None
        latency = self.clock.time() - min(delivery.arrived for delivery in deliveries)
        metrics.learned.inc(len(batch) * isinstance(role, Leader))
        metrics.count_updates(commit)
        metrics.count_outcomes(batch, assignments, latency)
        start = 0
        for delivery in deliveries:
            rows = slice(start, start := start + len(delivery.batch))
            if delivery.reply and not delivery.reply.done():
                delivery.reply.set_result(commit.assigned.records(rows) if commit.assigned else [])

    def _fit(self, evidence: Evidence) -> Model | None:
        try:
            with self.metrics.smoothing_seconds.time():
                model = refit(evidence)
        except Exception:
            log.exception("A smoothing failed, so the last model goes on serving")
            self.metrics.smoothings.labels("failed").inc()
            return None
        self.metrics.smoothings.labels("succeeded").inc()
        return model
