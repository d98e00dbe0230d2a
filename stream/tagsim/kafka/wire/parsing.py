"""Records out of Kafka's record batches: https://kafka.apache.org/documentation/#recordbatch.

aiokafka's parser decompresses a whole batch at once, however large, and raises on a header key
that is not UTF-8. This one works in slices of bounded size, and no record makes it raise.
"""

import gzip
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Any, NamedTuple, TypeAlias

import google_crc32c
import lz4.frame
import numpy as np
import zstandard
from aiokafka import errors
from aiokafka.codec import snappy_decode
from aiokafka.record.memory_records import MemoryRecords
from cramjam import DecompressionError
from numpy.typing import ArrayLike

from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.kafka.wire.protocol import NO_EPOCH
from tagsim.kafka.wire.scanning import find_records, whole_records
from tagsim_core.arrays import Ints

SLICE_BYTES = 64 * 1024
# Of a larger key or value only the start is kept. The decoder rejects records of half this size.
MAX_FIELD_BYTES = 8 * 2**20

RawHeaders: TypeAlias = list[tuple[bytes, bytes | None]]
_Read: TypeAlias = Callable[[int], bytes]

_PREFIX, _HEADER = struct.Struct(">qiib"), struct.Struct(">qiibIhiqqqhii")
_UNCOUNTED, _UNSUMMED, _VERSION = 12, 21, 2
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_MIN_RECORD_BYTES = 7
_NO_STRINGS = ByteStrings.of([])
# Snappy has no streaming form here, but it expands data at most 22 times.
_DECOMPRESSORS: dict[int, Callable[[bytes], Any]] = {
    0: BytesIO,
    1: lambda data: gzip.open(BytesIO(data)),  # noqa: SIM115
    2: lambda data: BytesIO(snappy_decode(data)),
    3: lambda data: lz4.frame.open(BytesIO(data)),
    4: lambda data: zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True),
}
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,
    struct.error,
    zlib.error,
    zstandard.ZstdError,
    DecompressionError,
)


@dataclass(frozen=True)
class Slice:
    """Consecutive records of one partition, in columns. There may be none."""

    end: int
    """The offset after all that was read or passed over."""
    epoch: int
    size: int = 0
    """The bytes that were decompressed to make it."""
    offsets: Ints = field(default_factory=lambda: np.zeros(0, int))
    keys: ByteStrings = _NO_STRINGS
    values: ByteStrings = _NO_STRINGS
    times: ArrayLike = ()
    """Each record's timestamp in milliseconds, or at most 0 if it has none."""
    sizes: ArrayLike = ()
    """About how many bytes each record holds."""
    headers: Callable[[], list[RawHeaders]] = list
    """Parses each record's headers."""
    clipped: int = 0
    """The bytes that were cut off the key and the value of a record that is alone here."""


class _Batch(NamedTuple):
    base_offset: int
    length: int
    epoch: int
    version: int
    checksum: int
    attributes: int
    last_delta: int
    first_time: int
    last_time: int
    producer: int
    producer_epoch: int
    sequence: int
    records: int

    @property
    def end(self) -> int:
        return self.base_offset + self.last_delta + 1

    def time(self, delta: int) -> int:
        return self.last_time if self.attributes & _APPEND_TIME else self.first_time + delta


def slices(data: bytes, aborted: Sequence[tuple[int, int]], start: int) -> Iterator[Slice]:
    """The records from offset `start` on, without transaction markers and aborted records.

    A batch that cannot be read appears as one record that holds its bytes, so that it is rejected.
    Raises `CorruptRecordException` if a checksum is wrong, which fetching again may cure.
    """
    # Small batches are parsed together, because a call costs as much as a hundred records.
    pending: list[tuple[_Batch, bytes]] = []
    size, last = 0, None
    for batch, piece in _pieces(data, aborted):
        parsed = isinstance(piece, Slice)
        if pending and (parsed or size >= SLICE_BYTES or batch.epoch != pending[0][0].epoch):
            yield (found := _parse(pending, start))
            pending, size, start = [], 0, found.end
        last = batch
        if isinstance(piece, bytes):
            pending.append((batch, piece))
            size += len(piece)
        elif piece.end > start:
            yield piece
            start = piece.end
        else:
            yield Slice(start, batch.epoch, piece.size)
    if pending:
        yield _parse(pending, start)
    if last:
        yield Slice(last.end, last.epoch)


def _pieces(
    data: bytes, aborted: Sequence[tuple[int, int]]
) -> Iterator[tuple[_Batch, bytes | Slice]]:
    """Each complete batch, with the bytes of whole records or a slice that is already parsed."""
    ahead = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting, at = set(), 0
    while at + _PREFIX.size <= len(data):
        offset, length, _, version = _PREFIX.unpack_from(data, at)
        first, at = at, at + _UNCOUNTED + length
        if at > len(data):
            return  # The broker cuts its answer at a size, and not at the end of a batch.
        if version < _VERSION:
            batch = _Batch(offset, length, NO_EPOCH, version, *[0] * 9)
            yield from ((batch, record) for record in _legacy(data[first:at]))
            continue
        batch = _Batch(*_HEADER.unpack_from(data, first))
        if google_crc32c.value(data[first + _UNSUMMED : at]) != batch.checksum:
            raise errors.CorruptRecordException("a batch does not match its checksum")
        while ahead and ahead[-1][1] < batch.end:
            aborting.add(ahead.pop()[0])
        body = data[first + _HEADER.size : at]
        if batch.attributes & _CONTROL:
            aborting.discard(batch.producer)
            yield batch, b""
        elif not body or (batch.attributes & _TRANSACTIONAL and batch.producer in aborting):
            yield batch, b""
        elif len(body) < SLICE_BYTES and not batch.attributes & _CODEC:
            yield batch, body
        else:
            try:
                stream = _DECOMPRESSORS[batch.attributes & _CODEC](body)
                yield from ((batch, piece) for piece in _split(batch, stream.read))
            except _UNREADABLE:
                yield batch, _single(batch.end - 1, batch.epoch, batch.last_time, None, body)


def _legacy(data: bytes) -> Iterator[Slice]:
    """A log may still hold messages from before Kafka 0.11."""
    for record in MemoryRecords(data).next_batch():
        yield _single(record.offset, NO_EPOCH, record.timestamp or 0, record.key, record.value)


def _single(offset: int, epoch: int, time: int, key: bytes | None, value: bytes | None) -> Slice:
    size = len(key or b"") + len(value or b"")
    keys, values = ByteStrings.of([key]), ByteStrings.of([value])
    return Slice(
        offset + 1, epoch, size, np.array([offset]), keys, values, [time], [size], lambda: [[]]
    )


def _split(batch: _Batch, read: _Read) -> Iterator[bytes | Slice]:
    """Cut a batch's records into pieces of `SLICE_BYTES`, plus the record that crosses the cut."""
    while len(data := read(SLICE_BYTES)) == SLICE_BYTES:
        whole = whole_records(np.frombuffer(data, np.uint8))
        if whole == len(data):
            yield data
            continue
        rest = _joined(data[whole:], read)
        prefix = _varint_bytes(rest)
        if (size := _varint(BytesIO(prefix).read)) <= MAX_FIELD_BYTES:
            if size < len(data) - whole - len(prefix):
                raise EOFError("a record has a negative size")
            yield data[:whole] + prefix + rest(size)
        else:
            yield data[:whole]
            yield from _oversized(batch, rest, size)
    yield data


def _oversized(batch: _Batch, read: _Read, left: int) -> Iterator[Slice]:
    """One record with its key and value clipped and no headers, after empty slices for the rest."""

    def take(count: int) -> bytes:
        nonlocal left
        if not 0 <= count <= left or len(data := read(count)) < count:
            raise EOFError("a record is cut short")
        left -= count
        return data

    def skip(count: int) -> Iterator[Slice]:
        # Gigabytes can follow, so the caller gets the chance to do other work.
        for done in range(0, count, 2**20):
            yield Slice(0, batch.epoch, len(take(min(count - done, 2**20))))

    take(1)  # The attributes, which are unused.
    time, offset = batch.time(_varint(take)), batch.base_offset + _varint(take)
    fields, clipped = list[bytes | None](), 0
    for _ in ("key", "value"):
        kept = take(min(size, MAX_FIELD_BYTES)) if (size := _varint(take)) >= 0 else None
        if kept and size > len(kept):
            clipped += size - len(kept)
            yield from skip(size - len(kept))
        fields.append(kept)
    yield from skip(left)
    yield replace(_single(min(offset, batch.end - 1), batch.epoch, time, *fields), clipped=clipped)


def _parse(pieces: list[tuple[_Batch, bytes]], start: int) -> Slice:
    batches, parts = zip(*pieces, strict=True)
    data = b"".join(parts)
    spans = [(len(part), batch.base_offset, batch.end) for batch, part in pieces]
    # Only the last record can end past twice the size of a slice.
    most = min(len(data), 2 * SLICE_BYTES) // _MIN_RECORD_BYTES + len(pieces) + 1
    table = np.empty((9, most), np.int64)
    count = find_records(np.frombuffer(data, np.uint8), np.array(spans, np.int64), start, table)
    if not count:
        return Slice(start, batches[0].epoch, len(data))

    def column(row: int) -> ByteStrings:
        return ByteStrings(data, *table[row : row + 2, :count])

    lines = np.array([(b.time(0), b.time(1) - b.time(0)) for b in batches], float)
    first_times, per_delta = lines[table[1, :count]].T
    return Slice(
        int(table[0, count - 1]) + 1,
        batches[0].epoch,
        len(data),
        table[0, :count],
        column(3),
        column(5),
        first_times + per_delta * table[2, :count],
        table[8, :count] - table[3, :count],
        lambda: [_headers(BytesIO(written or b"").read) for written in column(7)],
    )


def _headers(read: _Read) -> RawHeaders:
    found: RawHeaders = []
    try:
        for _ in range(_varint(read)):
            key = read(_varint(read))
            found.append((key, read(size) if (size := _varint(read)) >= 0 else None))
    except (EOFError, OverflowError):
        pass
    return found


def _joined(start: bytes, read: _Read) -> _Read:
    first = BytesIO(start)
    return lambda count: (data := first.read(count)) + read(count - len(data))


def _varint_bytes(read: _Read) -> bytes:
    found = b""
    while len(found) < 10 and (byte := read(1)):
        found += byte
        if byte < b"\x80":
            return found
    raise EOFError("a number is cut short")


def _varint(read: _Read) -> int:
    zigzag = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(_varint_bytes(read)))
    return zigzag >> 1 ^ -(zigzag & 1)
