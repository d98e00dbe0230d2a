"""The worker's place in the consumer group. Kafka decides it; this only listens."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor

from tagsim.kafka import clients
from tagsim.kafka.settings import KafkaSettings

# The least that brokers allow by default. A dead worker's partitions wait this long.
SESSION_TIMEOUT_MS = 6000
HANDOVER_SECONDS = 3.0

# Ranges go out in the order of member ids, so the oldest worker keeps partition 0 and learns.
_CLIENT_ID = f"tagsim-{time.time_ns()}"


@asynccontextmanager
async def join(kafka: KafkaSettings) -> AsyncIterator["Membership"]:
    async with clients.consumer(
        kafka,
        group_id=kafka.name,
        client_id=_CLIENT_ID,
        partition_assignment_strategy=[RangePartitionAssignor],
        auto_offset_reset="earliest",
        session_timeout_ms=SESSION_TIMEOUT_MS,
        heartbeat_interval_ms=500,
        rebalance_timeout_ms=10_000,
        metadata_max_age_ms=3000,
    ) as consumer:
        membership = Membership(consumer)
        consumer.subscribe([kafka.documents], listener=membership)
        yield membership


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its consumer fetches nothing, so a fault in the stream need not upset the group."""

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self._owned: range | None = None
        self._working = asyncio.Lock()
        self._handover: asyncio.Timeout | None = None
        self.revoked = False

    @asynccontextmanager
    async def tenure(self) -> AsyncIterator[range]:
        """Wait for partitions. The block is cancelled if it outstays `revoked` turning true."""
        async with asyncio.timeout(clients.DEADLINE):
            while self._owned is None:
                await self.check()
                await asyncio.sleep(0.02)
        self.revoked, handover = False, asyncio.timeout(None)
        try:
            async with self._working, handover:
                self._handover = handover
                yield self._owned
        except TimeoutError:
            if not handover.expired():
                raise
        finally:
            self._handover = None

    async def check(self) -> None:
        """Show the group that the worker lives, and raise what the coordinator has found."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._consumer.getmany(), 0.1)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._owned, self.revoked = None, True
        if self._handover and self._handover.when() is None:
            self._handover.reschedule(asyncio.get_running_loop().time() + HANDOVER_SECONDS)
        # A courtesy: whoever gets the partitions fences us, whether or not we have finished.
        with suppress(TimeoutError):
            async with asyncio.timeout(HANDOVER_SECONDS), self._working:
                pass

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        numbers = [where.partition for where in assigned]
        self._owned = range(min(numbers, default=0), max(numbers, default=-1) + 1)
