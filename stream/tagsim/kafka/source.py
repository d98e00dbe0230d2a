"""The input topic, read in batches and in the order of its times."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial

import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition
from xxhash import xxh32_hexdigest

from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.kafka import clients
from tagsim.kafka.connection import Connection
from tagsim.kafka.merging import COLUMNS, Decoded
from tagsim.kafka.pace import MAX_BYTES
from tagsim.kafka.positions import Positions
from tagsim.kafka.resuming import find_start
from tagsim.kafka.store import KafkaStore
from tagsim.kafka.wire.fetching import Fetcher
from tagsim.kafka.wire.parsing import Slice
from tagsim.kafka.wire.protocol import Position
from tagsim.state.schema import Offsets
from tagsim.state.store import Rejected
from tagsim.worker.delivery import Delivery
from tagsim.worker.loop import Worker
from tagsim_core.engine.engine import dated

# The most that one poll reads. It delivers these and any that were held.
MAX_RECORDS = 20_000
# Records that wait for other partitions. Past this, they go on without waiting.
MAX_HELD_BYTES = 4 * MAX_BYTES
# Memory that a held record takes beside its own bytes.
RECORD_OVERHEAD_BYTES = 200
SAMPLES = 100
PROBE_DEADLINE = 5.0


@asynccontextmanager
async def open_source(
    connection: Connection,
    store: KafkaStore,
    owned: range,
    worker: Worker,
    known: Offsets,
    skip_gaps: bool,
) -> AsyncIterator["Source"]:
    """Reads on from the last commit to the `store`. Raises `Gap`."""
    kafka, stored = connection.kafka, await store.positions()
    async with clients.bare(kafka, kafka.documents) as client, clients.consumer(kafka) as probe:
        start = await find_start(connection, client, owned, stored, known, skip_gaps)
        with closing(Fetcher(client, kafka.documents, start.positions)) as fetcher:
            yield Source(kafka.documents, fetcher, probe, worker, store, start.saved)


class Source:
    """Decodes the input for the worker's loop. A `KafkaError` from it ends the session.

    It reads each partition a little ahead, and holds records back while another partition has
    unread ones that may be earlier. Only what it has delivered counts as read.
    """

    def __init__(
        self,
        topic: str,
        fetcher: Fetcher,
        probe: AIOKafkaConsumer,
        worker: Worker,
        store: KafkaStore,
        saved: Positions,
    ) -> None:
        self._topic, self._fetcher, self._probe = topic, fetcher, probe
        self._decoder, self._half_life = worker.decoder, worker.options.half_life
        self._clock, self._metrics = worker.clock, worker.metrics
        self._store, self._saved = store, saved
        self._delivered = dict(fetcher.positions)
        self._newest = dict.fromkeys(fetcher.positions, self._clock.time())
        self._held: Decoded | None = None
        self._samples: Sequence[bytes | None] = []

    async def poll(self, wait: float) -> Delivery | None:
        """All polls between two commits together stay within the limit of the store's pace."""
        pace, fetcher = self._store.pace, self._fetcher
        if (room := pace.limit - pace.taken) <= 0:
            await asyncio.sleep(wait)
            return None
        parts, is_full = await self._read(wait)
        if not (parts or self._held or fetcher.positions != self._saved):
            return None
        with self._metrics.decode_seconds.time():
            if parts or not self._held:
                decoded = await self._decode(parts)
                self._held = self._held + decoded if self._held else decoded
            behind = [] if is_full else list(filter(fetcher.is_behind, fetcher.positions))
            ready, self._held = self._held.split(behind, room, self._half_life)
        if not ready:
            return None
        pace.taken += int(ready.records["size"].sum())
        oldest = ready.records["timestamp"].min(initial=self._clock.time())
        samples = self._samples if len(ready.records) else ()
        return Delivery(ready.batch, float(oldest), samples, self._advance(ready), ready.rejected)

    async def _read(self, wait: float) -> tuple[list[tuple[int, Slice]], bool]:
        """Slices of the partitions that run low, and whether there is no memory for more."""
        fetcher, now = self._fetcher, asyncio.get_running_loop().time
        deadline = now() + wait
        held = self._held.records if self._held else np.zeros(0, COLUMNS)
        length, share = max(fetcher.positions) + 1, 2 * len(fetcher.positions)
        counts = np.bincount(held["partition"], minlength=length)
        sizes = np.bincount(held["partition"], held["size"], length)
        low = {
            number: sizes[number]
            for number in fetcher.positions
            if counts[number] < MAX_RECORDS / share and sizes[number] < MAX_BYTES / share
        }
        free = MAX_HELD_BYTES - sizes.sum() - RECORD_OVERHEAD_BYTES * len(held)
        parts, count, size = [], 0, 0
        await fetcher.wait(0 if self._held else wait, low)
        while low and count < MAX_RECORDS and size < min(MAX_BYTES, free):
            number = min(low, key=low.__getitem__)
            if part := fetcher.next_slice(number):
                parts += [(number, part)] if part.values else []
                count, size = count + len(part.offsets), size + part.size
                low[number] += part.size
            elif fetcher.is_behind(number) and not fetcher.is_full and now() < deadline:
                await fetcher.wait(deadline - now(), [number])
            else:
                del low[number]
        fetcher.ask()
        return parts, size >= free or fetcher.is_full

    async def _decode(self, parts: list[tuple[int, Slice]]) -> Decoded:
        keys = ByteStrings.joined([part.keys for _, part in parts])
        values = ByteStrings.joined([part.values for _, part in parts])
        records, now = np.zeros(len(values), COLUMNS), self._clock.time()
        start, clipped = 0, dict[int, int]()
        for number, part in parts:
            clipped[start] = part.clipped
            rows = records[start : (start := start + len(part.values))]
            rows["partition"], rows["epoch"], rows["offset"] = number, part.epoch, part.offsets
            rows["size"], rows["timestamp"] = part.sizes, part.times
        stamps = records["timestamp"] / 1000
        records["timestamp"] = stamps = np.where((stamps > 0) & (stamps < now), stamps, now)
        partitions, offsets, epochs = records["partition"], records["offset"], records["epoch"]

        def place(index: int) -> str:
            """It names a record that has no id, and so must differ wherever an offset is reused."""
            number = partitions.item(index)
            log = f"{self._delivered[number].topic_id}/{epochs.item(index)}"
            return f"{self._topic}:{number}:{offsets.item(index)}@{xxh32_hexdigest(log.encode())}"

        decode = partial(self._decoder.decode, values, keys, place)
        if self._decoder.uses_registry:
            batch = await asyncio.to_thread(
                lambda: decode([headers for _, part in parts for headers in part.headers()])
            )
        else:
            batch = decode()
        assert batch.origins
        origins, skipped = batch.origins
        documents = dated(batch.documents, now, stamps[origins])
        records["documents"] = np.bincount(origins, minlength=len(records))
        records["skipped"] = np.bincount(skipped, minlength=len(records))
        records["time"] = np.nan
        records["time"][origins] = documents.times
        rejected = [
            Rejected(
                keys[n],
                values[n],
                r.reason,
                self._topic,
                partitions.item(n),
                offsets.item(n),
                clipped.get(n, 0),
            )
            for r in batch.rejections
            for n in [r.index]
        ]
        self._samples = ByteStrings.joined([values[:SAMPLES]]) or self._samples
        return Decoded(records, replace(batch, documents=documents), rejected)

    def _advance(self, ready: Decoded) -> Offsets:
        """Move past these records, and return the offsets that their commit is to hold."""
        partitions, lasts = ready.records["partition"], np.full(max(self._delivered) + 1, -1)
        np.maximum.at(lasts, partitions, np.arange(len(partitions)))
        for last in ready.records[lasts[lasts >= 0]]:
            number = int(last["partition"])
            offset, epoch = int(last["offset"]) + 1, int(last["epoch"])
            self._delivered[number] = Position(offset, epoch, self._delivered[number].topic_id)
            self._newest[number] = float(last["timestamp"])
        # With nothing held, the position is also past any markers and aborted records.
        waiting = np.unique(self._held.records["partition"]).tolist() if self._held else []
        self._delivered |= {n: at for n, at in self._fetcher.positions.items() if n not in waiting}
        # Starting points are committed too, or records that expire unread would go unnoticed.
        moved = dict(self._delivered.items() - self._saved.items())
        self._saved |= moved
        return self._store.offsets_for(moved)

    async def lag(self) -> tuple[int, float]:
        """The records not yet read, and how many seconds the slowest partition is behind."""
        positions = self._delivered
        async with clients.deadline(f"measuring the lag on {self._topic}", PROBE_DEADLINE):
            ends = await self._probe.end_offsets(
                [TopicPartition(self._topic, p) for p in positions]
            )
        waiting = {at.partition: end - positions[at.partition].offset for at, end in ends.items()}
        now = self._clock.time()
        # A partition that was read to its end is up to date, however old its last record.
        self._newest |= {partition: now for partition, count in waiting.items() if count <= 0}
        records = sum(max(count, 0) for count in waiting.values())
        return records, max(now - min(self._newest.values()), 0)
