"""State in Kafka, committed in one transaction with what the worker emits."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

from aiokafka import TopicPartition, errors
from aiokafka.admin import RecordsToDelete

from tagsim.clock import Clock
from tagsim.kafka import clients, topics
from tagsim.kafka.chunks import ChunkJoiner, chunks
from tagsim.kafka.connection import Connection
from tagsim.kafka.emitting import Emitter
from tagsim.kafka.fencing import Writer, sole_writer
from tagsim.kafka.pace import Pace
from tagsim.kafka.positions import Positions, Writers, read_writers, writer_records
from tagsim.kafka.reader import Reader, Record, reading
from tagsim.kafka.resuming import group_offset
from tagsim.kafka.topics import StatePartition
from tagsim.kafka.wire.protocol import Position
from tagsim.kafka.wire.records import Records
from tagsim.kafka.wire.sending import send
from tagsim.state.format import damaged, decode, encode
from tagsim.state.schema import Blob, BlobKind, Cursor, Entry, Head, Offsets
from tagsim.state.store import Commit, Trimmed

log = logging.getLogger(__name__)

BLOB_PARTITIONS = {"snapshot": StatePartition.SNAPSHOT, "model": StatePartition.MODEL}
# For each chunk of a blob. Uploads run in the background, so they can afford to wait.
UPLOAD_DEADLINE = 120.0
# The writers' partition is restated and trimmed when it spans this many offsets.
WRITERS_SPAN = 4000
RESTATE_SECONDS = 2.0


@asynccontextmanager
async def open_store(
    connection: Connection, owned: range, pace: Pace, clock: Clock, *, alone: bool
) -> AsyncIterator["KafkaStore"]:
    """A store that commits for the `owned` input partitions, or only reads if there are none."""
    kafka = connection.kafka
    async with AsyncExitStack() as stack:
        writer = None
        if owned:
            # A lone worker skips the journal, so even a writer for added partitions must fence it.
            span = range(2**31) if alone else owned
            writer = await stack.enter_async_context(sole_writer(connection, span, pace.patience))
        emitter = Emitter(
            kafka,
            connection.partitions,
            await topics.message_limit(connection.admin, kafka.topic("rejected")),
        )
        yield KafkaStore(connection, stack, writer, emitter, pace, clock, alone)


class KafkaStore:
    """A `SharedStore` on the partitions of the state topic.

    Every call waits on the broker, and may raise one of `clients.TRANSIENT`.
    """

    def __init__(
        self,
        connection: Connection,
        stack: AsyncExitStack,
        writer: Writer | None,
        emitter: Emitter,
        pace: Pace,
        clock: Clock,
        alone: bool,
    ) -> None:
        self._connection, self._kafka, self._stack = connection, connection.kafka, stack
        self._writer, self._emitter, self.pace, self._alone = writer, emitter, pace, alone
        self._clock = clock
        self._tails: dict[StatePartition, tuple[Reader, ChunkJoiner]] = {}
        self._head_start = 0
        self._head_reading = AsyncExitStack()
        stack.push_async_exit(self._head_reading)
        self._uncommitted: dict[tuple[int, int], Position] = {}
        self._writers_start = self._writers_end = 0
        self.records_sent = self.commits = 0
        pace.taken = 0

    @property
    def has_uncommitted_input(self) -> bool:
        return bool(self._uncommitted or self.pace.taken)

    @property
    def behind(self) -> bool:
        tail = self._tails.get(StatePartition.JOURNAL)
        return bool(tail and tail[0].behind)

    async def head(self) -> Head | None:
        # Asked first: if a cluster was announced, a head was committed with it or before it.
        announced = await self._has_announced()
        start, end = await self._connection.span(self._partition(StatePartition.HEAD))
        await self._head_reading.aclose()
        reader, joiner = await self._open_tail(StatePartition.HEAD, start, self._head_reading)
        head = None
        async for records in reader.until(end):
            head = self._last_head(records, joiner) or head
        if head is None and announced:
            raise damaged(
                f"{self._kafka.topic('state')} is empty, although {self._kafka.topic('clusters')} "
                "names clusters, whose ids a fresh start would reuse"
            )
        return head

    async def newer_head(self) -> Head | None:
        reader, joiner = self._tails[StatePartition.HEAD]
        try:
            return self._last_head(await reader.at_hand(), joiner)
        except Trimmed:
            return await self.head()

    async def positions(self) -> Positions:
        """How far each partition of the input was read, as committed before this call."""
        span = await self._connection.span(self._partition(StatePartition.WRITERS))
        self._writers_start, self._writers_end = span
        return (await read_writers(self._kafka, *span, committed=True)).positions

    def offsets_for(self, positions: Positions) -> Offsets:
        """A commit that holds these offsets will store the whole positions."""
        self._uncommitted |= {(number, at.offset): at for number, at in positions.items()}
        return {number: at.offset for number, at in positions.items()}

    async def ping(self) -> None:
        """Raise if the broker is away."""
        await self._connection.span(self._partition(StatePartition.HEAD))

    async def put(self, kind: BlobKind, data: memoryview, time: float) -> Blob:
        # Outside any transaction: a blob counts only once a fenced commit names it.
        name, where = uuid4().hex, self._partition(BLOB_PARTITIONS[kind])
        timeout_ms = int(1000 * UPLOAD_DEADLINE)
        async with clients.producer(self._kafka, request_timeout_ms=timeout_ms) as producer:
            offsets = (await send(producer, {where: chunks(name, data)}, UPLOAD_DEADLINE))[where]
        return Blob(kind, name, time, offsets.start, offsets.stop)

    async def get(self, blob: Blob) -> bytes:
        where, joiner = self._partition(BLOB_PARTITIONS[blob.kind]), ChunkJoiner()
        if blob.end <= (await self._connection.span(where))[1]:
            async with reading(self._kafka, where, blob.start, committed=False) as reader:
                async for records in reader.until(blob.end):
                    for name, data, _ in filter(None, map(joiner.add, records)):
                        if name == blob.name:
                            return data
        raise damaged(f"a {blob.kind} is missing from {where.topic}")

    async def entries(
        self, cursor: Cursor, *, wait: bool
    ) -> AsyncIterator[tuple[Entry | None, Cursor]]:
        reader, joiner = self._tails.get(StatePartition.JOURNAL) or await self._open_tail(
            StatePartition.JOURNAL, cursor.position, self._stack
        )

        async def fetches() -> AsyncIterator[list[Record]]:
            if wait:
                async for records in reader.until(
                    (await self._connection.span(self._partition(StatePartition.JOURNAL)))[1]
                ):
                    yield records
            else:
                yield await reader.at_hand()

        async for records in fetches():
            for record in records:
                if (whole := joiner.add(record)) and whole.name not in cursor.ahead:
                    cursor = Cursor(cursor.position, cursor.ahead | {whole.name: record.offset + 1})
                    yield decode(whole.data, Entry), cursor
            position = joiner.resume_at(reader.position)
            ahead = {name: end for name, end in cursor.ahead.items() if end > position}
            yield None, (cursor := Cursor(position, ahead))

    async def journal_start(self) -> Cursor:
        return Cursor((await self._connection.span(self._partition(StatePartition.JOURNAL)))[0])

    @asynccontextmanager
    async def second_reader(self) -> AsyncIterator["KafkaStore"]:
        async with AsyncExitStack() as stack:
            yield KafkaStore(
                self._connection, stack, None, self._emitter, Pace(), self._clock, False
            )

    async def commit(self, commit: Commit, cursor: Cursor) -> Cursor:
        writer, name = self._writer, uuid4().hex
        if not writer:
            await self._send_edit(name, commit)
            return cursor
        journal, head = (
            self._partition(StatePartition.JOURNAL),
            self._partition(StatePartition.HEAD),
        )
        writers = self._partition(StatePartition.WRITERS)
        positions = {number: self._uncommitted[number, at] for number, at in commit.offsets.items()}
        records, restated_to = self._emitter.records(commit), None
        if commit.entry:
            records[journal] = chunks(name, encode(commit.entry))
        if commit.head:
            records[head] = chunks(name, encode(commit.head))
        if positions:
            earlier, restated_to = await self._writers_to_restate()
            records[writers] = writer_records(writer.name, positions, earlier)

        size, self.pace.taken, began = self.pace.taken, 0, self._clock.monotonic()
        try:
            sent = await self._transact(writer, records, positions)
        except clients.TRANSIENT:
            self.pace.failed(size, self._clock.monotonic() - began)
            raise
        self.pace.committed(size, self._clock.monotonic() - began)

        self.commits += 1
        self.records_sent += sum(map(len, sent.values()))
        self._uncommitted = {
            (number, offset): at
            for (number, offset), at in self._uncommitted.items()
            if offset > commit.offsets.get(number, -1)
        }
        if positions:
            self._writers_end = sent[writers].stop
        if restated_to:
            await self._trim(StatePartition.WRITERS, restated_to)
        if commit.head:
            self._head_start = sent[head].start
        if not commit.entry:
            return cursor
        end = sent[journal].stop
        return Cursor(end) if self._alone else Cursor(cursor.position, cursor.ahead | {name: end})

    async def drop_blobs(self, before: Blob) -> None:
        await self._trim(BLOB_PARTITIONS[before.kind], before.start)

    async def drop_entries(self, before: Cursor) -> None:
        await self._trim(StatePartition.JOURNAL, before.position)
        await self._trim(StatePartition.HEAD, self._head_start)

    async def _transact(
        self, writer: Writer, records: dict[TopicPartition, Records], positions: Positions
    ) -> dict[TopicPartition, range]:
        producer, topic = writer.producer, self._kafka.documents
        offsets = {TopicPartition(topic, n): group_offset(at) for n, at in positions.items()}
        # 1. Begin. Until step 4 succeeds, no reader of committed records sees any of this.
        async with clients.deadline("beginning a transaction"):
            await producer.begin_transaction()
        # 2. Write what is emitted, the journal entry, the head and the positions.
        sent = await send(producer, records, writer.deadline, transactional=True)
        async with clients.deadline("committing a transaction", writer.deadline):
            # 3. Add the group's offsets.
            if offsets:
                await producer.send_offsets_to_transaction(offsets, self._kafka.name)
            # 4. Commit. If this fails, nobody knows the outcome until the id is fenced.
            await producer.commit_transaction()
        return sent

    async def _send_edit(self, name: str, commit: Commit) -> None:
        """It needs no transaction, since the leader handles an edit once however often it comes."""
        assert commit.entry and commit.entry.edit, "a worker without partitions has no documents"
        records = {self._partition(StatePartition.JOURNAL): chunks(name, encode(commit.entry))}
        async with clients.producer(self._kafka) as producer:
            await send(producer, records, clients.DEADLINE)

    async def _writers_to_restate(self) -> tuple[Writers, int | None]:
        """Once the writers' partition is long: what its older part holds, and where that ends."""
        if self._writers_end - self._writers_start < WRITERS_SPAN:
            return Writers(), None
        # The newest records stay, so that a worker that is reading them seldom has to start over.
        self._writers_start = end = self._writers_end - WRITERS_SPAN // 2
        start, _ = await self._connection.span(self._partition(StatePartition.WRITERS))
        # Another worker may have done it, be doing it, or have a transaction open in that part.
        with suppress(Trimmed, TimeoutError):
            if start < end:
                async with asyncio.timeout(RESTATE_SECONDS):
                    return await read_writers(self._kafka, start, end, committed=True), end
        return Writers(), None

    def _partition(self, partition: StatePartition) -> TopicPartition:
        return TopicPartition(self._kafka.topic("state"), int(partition))

    async def _open_tail(
        self, partition: StatePartition, start: int, stack: AsyncExitStack
    ) -> tuple[Reader, ChunkJoiner]:
        opened = reading(self._kafka, self._partition(partition), start)
        self._tails[partition] = await stack.enter_async_context(opened), ChunkJoiner()
        return self._tails[partition]

    def _last_head(self, records: list[Record], joiner: ChunkJoiner) -> Head | None:
        if not (heads := list(filter(None, map(joiner.add, records)))):
            return None
        self._head_start = heads[-1].start
        return decode(heads[-1].data, Head)

    async def _has_announced(self) -> bool:
        clusters = TopicPartition(self._kafka.topic("clusters"), 0)
        start, end = await self._connection.span(clusters)
        async with reading(self._kafka, clusters, start) as reader:
            async for records in reader.until(end):
                if records:
                    return True
        return False

    async def _trim(self, partition: StatePartition, before: int) -> None:
        try:
            async with asyncio.timeout(5):
                doomed = {self._partition(partition): RecordsToDelete(before)}
                await self._connection.admin.delete_records(doomed)
        except (errors.KafkaError, TimeoutError) as error:
            # The next trim covers this one.
            log.warning("Could not trim %s: %r", self._kafka.topic("state"), error)
