"""Kafka for commands that do one thing and end, and so do not wait out an absent broker."""

import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.sent import encode_records
from tagsim.kafka import clients, topics
from tagsim.kafka.connection import connect
from tagsim.kafka.pace import Pace
from tagsim.kafka.settings import KafkaSettings
from tagsim.kafka.store import KafkaStore, open_store
from tagsim.kafka.wire.records import Column, by_key
from tagsim.kafka.wire.sending import send


@contextmanager
def _explained(kafka: KafkaSettings) -> Iterator[None]:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    try:
        yield
    except clients.FORBIDDEN as error:
        raise clients.forbidden(error, kafka) from error
    except clients.TRANSIENT as error:
        raise TagsimError(f"Kafka at {kafka.brokers}: {clients.explain(error)}") from error


@asynccontextmanager
async def open_kafka(
    kafka: KafkaSettings, *, write: bool, stories: bool = False
) -> AsyncIterator[KafkaStore]:
    """A service's store. Opening it to `write` fences every worker."""
    with _explained(kafka):
        async with (
            connect(kafka, stories=stories) as connection,
            open_store(connection, range(1 if write else 0), Pace(), time, alone=True) as store,
        ):
            yield store


async def send_batches(kafka: KafkaSettings, batches: Iterable[Batch]) -> None:
    """Put documents on the input topic, keyed by id, and await each acknowledgement."""
    with _explained(kafka):
        await clients.check_access(kafka)
        async with clients.admin(kafka) as admin:
            partitions = (await topics.ensure(admin, [topics.input_topic(kafka)]))[kafka.documents]
        async with clients.producer(kafka) as producer:
            for batch in batches:
                values = Column.of(encode_records(batch))
                records = by_key(kafka.documents, partitions, batch.ids, values)
                await send(producer, records, 3 * clients.DEADLINE)
