"""Search requests from one topic and their answers to another, at least once."""

import asyncio
import logging
from collections.abc import AsyncIterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord, errors
from faust import ChannelT

from tagsim.errors import TagsimError
from tagsim.kafka import clients, topics
from tagsim.kafka.membership import SESSION_TIMEOUT_MS
from tagsim.kafka.settings import KafkaSettings
from tagsim.search.requests import BadRequest
from tagsim.worker.searcher import Searcher

log = logging.getLogger(__name__)

MAX_KEY_BYTES = 1024


@dataclass(frozen=True)
class Query:
    request: bytes
    answer: "asyncio.Future[bytes]"


class _Named(msgspec.Struct):
    id: str | int | None = None


async def answer_queries(queries: AsyncIterable[Query], searcher: Searcher) -> None:
    """The body of the Faust agent."""
    async for query in queries:
        try:
            answer = await searcher.answer(query.request)
        except BadRequest as error:
            answer = _refusal(str(error))
        except Exception:
            log.exception("A search failed")
            answer = _refusal("the search failed; the worker's log has the cause")
        if not query.answer.done():
            query.answer.set_result(answer)


async def relay_queries(kafka: KafkaSettings, agent: ChannelT[Query]) -> None:
    """Feed the agent from Kafka. Faust's own consumer commits even after a send has failed."""
    while True:
        try:
            await _relay(kafka, agent)
        except (TagsimError, *clients.FORBIDDEN) as error:
            log.warning("Searching over Kafka is off: %s", error)
            return
        except clients.TRANSIENT:
            await asyncio.sleep(1)


async def _relay(kafka: KafkaSettings, agent: ChannelT[Query]) -> None:
    async with clients.admin(kafka) as admin:
        await topics.ensure(admin, topics.search_topics(kafka))
    async with (
        clients.producer(kafka) as producer,
        clients.consumer(
            kafka,
            group_id=kafka.topic("queries"),
            auto_offset_reset="earliest",
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
        ) as consumer,
    ):
        consumer.subscribe([kafka.topic("queries")])
        while True:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=16)
            if records := [record for part in fetched.values() for record in part]:
                await asyncio.gather(*(_answer(r, agent, producer, kafka) for r in records))
                async with asyncio.timeout(clients.DEADLINE):
                    await consumer.commit()


async def _answer(
    record: ConsumerRecord, agent: ChannelT[Query], producer: AIOKafkaProducer, kafka: KafkaSettings
) -> None:
    query = Query(record.value or b"", asyncio.get_running_loop().create_future())
    await agent.send(value=query)
    answer, topic, key = await query.answer, kafka.topic("answers"), _request_id(record)
    async with asyncio.timeout(clients.DEADLINE):
        try:
            await producer.send_and_wait(topic, answer, key)
        except errors.MessageSizeTooLargeError:
            await producer.send_and_wait(topic, _refusal("the answer is too large for Kafka"), key)


def _request_id(record: ConsumerRecord) -> bytes:
    key: bytes | None = record.key
    with suppress(ValueError, RecursionError):
        if not key and (id := msgspec.json.decode(record.value or b"", type=_Named).id) is not None:
            key = str(id).encode()
    return (key or f"{record.partition}:{record.offset}".encode())[:MAX_KEY_BYTES]


def _refusal(reason: str) -> bytes:
    return msgspec.json.encode({"error": reason})
