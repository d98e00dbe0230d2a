"""A worker on Kafka. Each session lasts from an assignment to a revocation or a fault."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiokafka import errors

from tagsim.kafka import clients
from tagsim.kafka.connection import Connection, connect
from tagsim.kafka.groups import member_count
from tagsim.kafka.membership import Membership, join
from tagsim.kafka.oauth import NoToken
from tagsim.kafka.pace import Pace
from tagsim.kafka.settings import KafkaSettings
from tagsim.kafka.source import Source, open_source
from tagsim.kafka.store import KafkaStore, open_store
from tagsim.state.store import Trimmed
from tagsim.worker.follower import Follower
from tagsim.worker.leader import Leader
from tagsim.worker.loop import Worker

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
# aiokafka's sequence numbers turn negative after 2^31 records a partition, which Kafka refuses.
RECORDS_PER_PRODUCER = 2**30
# A trim can delete records just as they are read. If that keeps happening, they are really lost.
MAX_MISSES = 3


class Sessions:
    """Keeps a worker in its group, and gives it a role, a store and a source for each session.

    `run` reconnects after any fault that a new connection may cure, and raises all others.
    """

    def __init__(self, worker: Worker, kafka: KafkaSettings, skip_gaps: bool) -> None:
        self._worker, self._kafka, self._skip_gaps = worker, kafka, skip_gaps
        self._misses, self._pace, self._started = 0, Pace(), worker.clock.time()

    async def run(self) -> None:
        """Work until the worker stops. Waits out an absent broker, and raises `TagsimError`."""
        worker, kafka, complaint = self._worker, self._kafka, None
        while not worker.stopping:
            try:
                async with (
                    connect(
                        kafka, stories=bool(worker.options.stories), revisions=True
                    ) as connection,
                    join(kafka, kafka.name, kafka.documents, self._started) as membership,
                ):
                    while not worker.stopping:
                        await self._run_session(connection, membership)
                        complaint = None
            except clients.FORBIDDEN as error:
                raise clients.forbidden(error, kafka) from error
            except clients.TRANSIENT as error:
                worker.metrics.reconnects.inc()
                if complaint != (complaint := clients.explain(error)):
                    log.warning("Waiting to reconnect: %s", complaint)
                # An absent broker is no reason to shrink batches, or to report ill health.
                if away := isinstance(error, clients.NoBroker | NoToken):
                    self._pace = Pace()
                worker.note_stall(not away)
                worker.beat()
                await asyncio.sleep(RETRY_SECONDS)

    async def _run_session(self, connection: Connection, membership: Membership) -> None:
        try:
            async with membership.session() as owned:
                await self._serve(connection, membership, owned)
        except errors.ProducerFenced:
            self._worker.metrics.reconnects.inc()
            log.warning("Fenced: another worker took over, or a transaction timed out")
            # Wait for a heartbeat to report any rebalance, or we would fence the new owner.
            await asyncio.sleep(2 * RETRY_SECONDS)
        except Trimmed:
            self._misses += 1
            if self._misses >= MAX_MISSES:
                raise

    async def _serve(self, connection: Connection, membership: Membership, owned: range) -> None:
        worker = self._worker
        alone = await member_count(connection.client, self._kafka.name) == 1

        async with AsyncExitStack() as stack:
            # 1. Fence the partitions' earlier owners, which settles their transactions.
            store = await stack.enter_async_context(
                open_store(connection, owned, self._pace, worker.clock, alone=alone)
            )
            # 2. Only now are the head, the journal and the offsets final.
            role: Leader | Follower
            if 0 in owned:
                others = range(owned.stop, 0 if alone else await connection.input_partitions())
                revises = self._kafka.topic("revisions") in connection.partitions
                role = await worker.leader(store, alone=alone, others=others, revises=revises)
            else:
                role = await worker.follower(store, owned)
            source = None
            if owned:
                opened = open_source(
                    connection, store, owned, worker, role.known_offsets, self._skip_gaps
                )
                source = await stack.enter_async_context(opened)
            self._misses = 0
            # 3. Work until the group changes or the producer is due for renewal.
            log.info("%s, with partitions %s", role.name.capitalize(), list(owned))
            watch = asyncio.create_task(_watch(worker, membership, source, store))
            stack.callback(watch.cancel)
            async with _ended_after(watch):
                await worker.serve(
                    role,
                    source.poll if source else None,
                    until=lambda: membership.revoked or watch.done(),
                    writes=bool(owned),
                )
            if watch.done():
                watch.result()


@asynccontextmanager
async def _ended_after(watch: asyncio.Task[None]) -> AsyncIterator[None]:
    """Cancel the block if the watch has failed for a while, as it does when the broker is away."""

    def end_soon(_: object) -> None:
        if running and not watch.cancelled() and watch.exception():
            timeout.reschedule(asyncio.get_running_loop().time() + clients.DEADLINE)

    async with clients.deadline("finishing a commit", math.inf) as timeout:
        running = True
        watch.add_done_callback(end_soon)
        try:
            yield
        finally:
            running = False


async def _watch(
    worker: Worker, membership: Membership, source: Source | None, store: KafkaStore
) -> None:
    """Measure the lag each second, which is also how an idle worker notices an absent broker."""
    commits = 0
    while store.records_sent < RECORDS_PER_PRODUCER:
        await membership.check()
        if source is None:
            await store.ping()
        records, seconds = await source.lag() if source else (0, 0)
        worker.metrics.lag_records.set(records)
        worker.metrics.lag_seconds.set(seconds)
        has_work = records > 0 or store.has_uncommitted_input
        worker.note_stall(commits == (commits := store.commits) and has_work)
        await asyncio.sleep(1)
