"""The input topic, read in batches from the committed offsets."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain

from aiokafka import AIOKafkaConsumer, TopicPartition

from tagsim.errors import TagsimError
from tagsim.inputs.decoder import Decoder
from tagsim.kafka import clients
from tagsim.kafka.store import Connection
from tagsim.state.schema import Offsets
from tagsim.state.store import Rejected
from tagsim.worker import metrics
from tagsim.worker.delivery import Delivery

log = logging.getLogger(__name__)

MAX_RECORDS = 20_000
SAMPLES = 100
PROBE_DEADLINE = 5.0


class Gap(TagsimError):
    """Records between the last one handled and the first one on the topic are gone."""


@asynccontextmanager
async def open_source(
    connection: Connection, owned: range, decoder: Decoder, known: Offsets, skip_gaps: bool
) -> AsyncIterator["Source"]:
    """Call this only after fencing: fetching offsets does not wait for open transactions."""
    kafka = connection.kafka
    partitions = [TopicPartition(kafka.documents, number) for number in owned]
    async with clients.consumer(kafka, fetch_max_wait_ms=100) as consumer:
        async with asyncio.timeout(clients.DEADLINE):
            committed = await connection.admin.list_consumer_group_offsets(
                kafka.name, partitions=partitions
            )
            starts = await connection.probe.beginning_offsets(partitions)
            ends = await connection.probe.end_offsets(partitions)
        positions = {}
        for where in partitions:
            offset = committed[where].offset if where in committed else -1
            gap = _gap(offset, known.get(where.partition), starts[where], ends[where])
            if gap and not skip_gaps:
                raise Gap(
                    f"There is a gap in partition {where.partition} of {where.topic}: {gap}. "
                    "Start once with --skip-gaps to go on from the earliest record there, or set "
                    f"the offsets of the group {kafka.name} with kafka-consumer-groups."
                )
            if gap:
                log.warning("Skipping a gap in partition %d: %s", where.partition, gap)
            positions[where] = starts[where] if gap or offset < 0 else offset
        consumer.assign(partitions)
        for where, position in positions.items():
            consumer.seek(where, position)
        unsaved = {
            where.partition: position
            for where, position in positions.items()
            if where not in committed or committed[where].offset != position
        }
        yield Source(consumer, decoder, positions, unsaved)


def _gap(committed: int, known: int | None, start: int, end: int) -> str | None:
    """`known` is an offset from the state, which outlives those of the group."""
    if committed < 0:
        lost = f"the group's offset, last known at {known}, is gone"
        return f"{lost}, so it expired or the topic was recreated" if known else None
    if committed < start:
        return f"offsets {committed} to {start - 1} expired before they were read"
    if committed > end:
        return f"it ends at {end}, before offset {committed}, so it was recreated or truncated"
    return None


class Source:
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        decoder: Decoder,
        positions: dict[TopicPartition, int],
        unsaved: Offsets,
    ) -> None:
        self._consumer, self._decoder = consumer, decoder
        self._positions, self._unsaved = positions, unsaved
        self._newest = dict.fromkeys(positions, time.time())

    async def poll(self, wait: float) -> Delivery | None:
        fetched = await self._consumer.getmany(timeout_ms=wait * 1000, max_records=MAX_RECORDS)
        # Starting points are committed too, or records that expire unread would go unnoticed.
        offsets, self._unsaved = self._unsaved, {}
        for where, position in self._positions.items():
            # The position also passes over other producers' transaction markers.
            if (reached := await self._consumer.position(where)) != position:
                self._positions[where] = offsets[where.partition] = reached
        if not offsets:
            return None
        self._newest |= {where: part[-1].timestamp / 1000 for where, part in fetched.items()}

        records = list(chain.from_iterable(fetched.values()))
        values = [record.value for record in records]
        with metrics.STAGE_SECONDS.labels("decode").time():
            batch = self._decoder.decode(
                values,
                [record.key for record in records],
                lambda i: f"{records[i].topic}:{records[i].partition}:{records[i].offset}",
            )
        rejected = [
            Rejected(bad.key, bad.value, rejection.reason, bad.topic, bad.partition, bad.offset)
            for rejection in batch.rejections
            for bad in [records[rejection.index]]
        ]
        arrived = min((part[0].timestamp / 1000 for part in fetched.values()), default=time.time())
        return Delivery(batch, arrived, values[:SAMPLES], offsets, rejected)

    async def lag(self) -> tuple[int, float]:
        """The records not yet read, and how many seconds the slowest partition is behind."""
        async with asyncio.timeout(PROBE_DEADLINE):
            ends = await self._consumer.end_offsets(list(self._positions))
        waiting = {where: ends[where] - position for where, position in self._positions.items()}
        now = time.time()
        # A partition that was read to its end is up to date, however old its last record.
        self._newest |= {where: now for where, count in waiting.items() if count <= 0}
        records = sum(max(count, 0) for count in waiting.values())
        return records, max(now - min(self._newest.values()), 0)
