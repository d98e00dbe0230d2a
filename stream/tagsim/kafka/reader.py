"""Reading one partition from a chosen offset."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from tagsim.kafka import clients
from tagsim.kafka.settings import KafkaSettings
from tagsim.state.format import damaged
from tagsim.state.store import Trimmed

FETCH_BYTES = 8 * 2**20
# Another worker's open transaction hides all that follows it, until it is fenced or times out.
PATIENCE = 60.0


@asynccontextmanager
async def reading(
    kafka: KafkaSettings, where: TopicPartition, start: int, *, committed: bool = True
) -> AsyncIterator["Reader"]:
    isolation = "read_committed" if committed else "read_uncommitted"
    async with clients.consumer(
        kafka,
        isolation_level=isolation,
        max_partition_fetch_bytes=FETCH_BYTES,
        fetch_max_wait_ms=50,
    ) as consumer:
        consumer.assign([where])
        consumer.seek(where, start)
        yield Reader(consumer, where, start)


class Reader:
    def __init__(self, consumer: AIOKafkaConsumer, where: TopicPartition, start: int) -> None:
        self._consumer, self._where = consumer, where
        self.position = start

    @property
    def behind(self) -> bool:
        """Whether the last fetch left records that could have been read."""
        return bool((self._consumer.last_stable_offset(self._where) or 0) > self.position)

    async def at_hand(self, wait_ms: int = 0) -> list[ConsumerRecord]:
        try:
            fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        except errors.OffsetOutOfRangeError as error:
            raise Trimmed(damaged(f"records are missing from {self._where.topic}")) from error
        self.position = await self._consumer.position(self._where)
        return list(fetched.get(self._where, ()))

    async def until(self, end: int) -> AsyncIterator[list[ConsumerRecord]]:
        """Fetch after fetch, until the position is at or past `end`."""
        while (before := self.position) < end:
            async with asyncio.timeout(PATIENCE):
                while self.position == before:
                    records = await self.at_hand(20)
            yield records
