"""Records to be sent, in columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from aiokafka import TopicPartition
from aiokafka.record.util import encode_varint
from numpy.typing import NDArray

from tagsim_core.arrays import Ints
from tagsim_core.texts import Texts

Headers: TypeAlias = Sequence[tuple[str, bytes]]

_MULTIPLIER = np.uint32(0x5BD1E995)


class Column(NamedTuple):
    """Byte strings that lie in one buffer. A length of -1 is null."""

    data: NDArray[np.uint8]
    starts: Ints
    lengths: Ints

    @classmethod
    def within(cls, data: bytes | memoryview, starts: Ints, lengths: Ints) -> Self:
        # Always the same types, or the kernels would be compiled again.
        buffer = np.frombuffer(memoryview(data).toreadonly(), np.uint8)
        return cls(buffer, starts.astype(np.int64), lengths.astype(np.int64))

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls.within(b"".join(strings), np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of_nullable(cls, strings: Sequence[bytes | None]) -> Self:
        column = cls.of([string or b"" for string in strings])
        column.lengths[[string is None for string in strings]] = -1
        return column

    @classmethod
    def of_lines(cls, lines: Texts) -> Self:
        """Without their newlines."""
        return cls.within(lines.data, lines.starts, lines.lengths - 1)

    def take(self, rows: Ints) -> "Column":
        return Column(self.data, self.starts[rows], self.lengths[rows])


@dataclass(frozen=True)
class Records:
    keys: Column
    values: Column
    headers: Column
    """As Kafka writes them."""

    @classmethod
    def of(cls, records: Sequence[tuple[bytes | None, bytes | None, Headers]]) -> Self:
        keys, values, headers = zip(*records, strict=True)
        written = Column.of(list(map(_written, headers)))
        return cls(Column.of_nullable(keys), Column.of_nullable(values), written)

    @classmethod
    def bare(cls, keys: Column, values: Column) -> Self:
        return cls(keys, values, Column.of([_written([])]).take(np.zeros_like(keys.starts)))

    def __len__(self) -> int:
        return len(self.keys.starts)


def by_key(
    topic: str, partitions: int, ids: Collection[str], values: Column
) -> dict[TopicPartition, Records]:
    """Records grouped by the partitions of their keys, in order within each."""
    texts = Texts.of(ids)
    keys = Column.within(texts.data, texts.starts, texts.stops - texts.starts)
    chosen = partitions_of(keys, partitions)
    return {
        TopicPartition(topic, partition): Records.bare(keys.take(rows), values.take(rows))
        for partition in np.flatnonzero(np.bincount(chosen)).tolist()
        for rows in [np.flatnonzero(chosen == partition)]
    }


def partitions_of(keys: Column, partitions: int) -> Ints:
    """Where Kafka's Java client puts each key: its MurmurHash2, on all keys at once."""
    left, places = keys.lengths.astype(np.uint32), keys.starts.copy()
    hashes = np.uint32(0x9747B28C) ^ left
    word_at = np.ndarray(len(keys.data) + 1, "<u4", keys.data.tobytes() + bytes(4), strides=(1,))
    active = np.arange(len(left))
    while len(active := active[left[active] >= 4]):
        word = word_at[places[active]] * _MULTIPLIER
        hashes[active] = hashes[active] * _MULTIPLIER ^ (word ^ word >> 24) * _MULTIPLIER
        places[active] += 4
        left[active] -= 4
    rest = word_at[places] & (1 << 8 * left) - 1
    hashes = np.where(left, (hashes ^ rest) * _MULTIPLIER, hashes)
    hashes = (hashes ^ hashes >> 13) * _MULTIPLIER
    return (((hashes ^ hashes >> 15) & 0x7FFFFFFF) % partitions).astype(np.int32)


def _written(headers: Headers) -> bytes:
    written = bytearray()
    encode_varint(len(headers), written.append)
    for name, value in headers:
        for part in name.encode(), value:
            encode_varint(len(part), written.append)
            written += part
    return bytes(written)
