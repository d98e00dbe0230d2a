"""The input topic, read in batches from the committed offsets."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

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
# aiokafka's records are large. Taken this many at a time, they are freed while still in cache.
SLICE = 500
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


@dataclass
class _Records:
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    origins: list[TopicPartition] = field(default_factory=list)
    oldest: float = field(default_factory=time.time)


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
        records = await self._fetch(wait)
        # Starting points are committed too, or records that expire unread would go unnoticed.
        offsets, self._unsaved = self._unsaved, {}
        for where, position in self._positions.items():
            # The position also passes over other producers' transaction markers.
            if (reached := await self._consumer.position(where)) != position:
                self._positions[where] = offsets[where.partition] = reached
        if not offsets:
            return None

        keys, values, places, origins = (
            records.keys,
            records.values,
            records.offsets,
            records.origins,
        )
        with metrics.STAGE_SECONDS.labels("decode").time():
            batch = self._decoder.decode(
                values, keys, lambda i: f"{origins[i].topic}:{origins[i].partition}:{places[i]}"
            )
        rejected = [
            Rejected(
                keys[i],
                values[i],
                rejection.reason,
                origins[i].topic,
                origins[i].partition,
                places[i],
            )
            for rejection in batch.rejections
            for i in [rejection.index]
        ]
        return Delivery(batch, records.oldest, values[:SAMPLES], offsets, rejected)

    async def _fetch(self, wait: float) -> _Records:
        found = _Records()
        while len(found.values) < MAX_RECORDS:
            timeout = 0 if found.values else wait * 1000
            if not (fetched := await self._consumer.getmany(timeout_ms=timeout, max_records=SLICE)):
                break
            for where, records in fetched.items():
                found.keys += [record.key for record in records]
                found.values += [record.value for record in records]
                found.offsets += [record.offset for record in records]
                found.origins += [where] * len(records)
                found.oldest = min(found.oldest, records[0].timestamp / 1000)
                self._newest[where] = records[-1].timestamp / 1000
        return found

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
