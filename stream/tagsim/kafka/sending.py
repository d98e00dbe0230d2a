"""Producing whole batches, which costs a third of sending records one by one."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import TypeAlias

import numpy as np
from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.producer.message_accumulator import BatchBuilder

from tagsim.errors import TagsimError
from tagsim_core.arrays import Ints

Headers: TypeAlias = list[tuple[str, bytes]]
Record: TypeAlias = tuple[bytes | None, bytes | None, Headers]

_MULTIPLIER = np.uint32(0x5BD1E995)


def partitions_of(keys: Sequence[bytes], partitions: int) -> Ints:
    """Where Kafka's Java client puts each key: its MurmurHash2, on all keys at once."""
    left = np.fromiter(map(len, keys), np.uint32, len(keys))
    places, hashes = np.cumsum(left, dtype=np.int64) - left, np.uint32(0x9747B28C) ^ left
    joined = b"".join([*keys, bytes(4)])
    word_at = np.ndarray(len(joined) - 3, "<u4", joined, strides=(1,))
    active = np.arange(len(keys))
    while len(active := active[left[active] >= 4]):
        word = word_at[places[active]] * _MULTIPLIER
        hashes[active] = hashes[active] * _MULTIPLIER ^ (word ^ word >> 24) * _MULTIPLIER
        places[active] += 4
        left[active] -= 4
    rest = word_at[places] & (1 << 8 * left) - 1
    hashes = np.where(left, (hashes ^ rest) * _MULTIPLIER, hashes)
    hashes = (hashes ^ hashes >> 13) * _MULTIPLIER
    return (((hashes ^ hashes >> 15) & 0x7FFFFFFF) % partitions).astype(np.int32)


def by_key(
    topic: str, partitions: int, keys: list[bytes], values: list[bytes]
) -> dict[TopicPartition, Iterable[Record]]:
    """Records grouped by the partitions of their keys, in order within each."""
    chosen = partitions_of(keys, partitions)
    return {
        TopicPartition(topic, partition): zip(
            map(keys.__getitem__, rows), map(values.__getitem__, rows), repeat([])
        )
        for partition in np.flatnonzero(np.bincount(chosen)).tolist()
        for rows in [np.flatnonzero(chosen == partition).tolist()]
    }


async def send(
    producer: AIOKafkaProducer, records: dict[TopicPartition, Iterable[Record]]
) -> dict[TopicPartition, range]:
    """Send and await every record, and return the offsets that they lie between.

    A commit succeeds even after a batch was refused, so nothing may be left unawaited.
    """
    sent = await asyncio.gather(*(_send(producer, *item) for item in records.items()))
    return dict(zip(records, sent, strict=True))


async def _send(
    producer: AIOKafkaProducer, where: TopicPartition, records: Iterable[Record]
) -> range:
    offsets = []
    for batch in _batches(producer, records):
        count = batch.record_count()
        delivery = await producer.send_batch(batch, where.topic, partition=where.partition)
        try:
            first = (await delivery).offset
        except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError) as error:
            raise TagsimError(
                f"{where.topic} refused a batch as too large. Raise its max.message.bytes to "
                "Kafka's default of 1 MB."
            ) from error
        offsets += [first, first + count]
    return range(offsets[0], offsets[-1])


def _batches(producer: AIOKafkaProducer, records: Iterable[Record]) -> Iterator[BatchBuilder]:
    now, batch = int(time.time() * 1000), producer.create_batch()
    for key, value, headers in records:
        if batch.append(timestamp=now, key=key, value=value, headers=headers) is None:
            yield batch
            batch = producer.create_batch()
            batch.append(timestamp=now, key=key, value=value, headers=headers)
    yield batch
