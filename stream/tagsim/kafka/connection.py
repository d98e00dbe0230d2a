"""The clients that a worker keeps from one session to the next."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from tagsim.kafka import clients, topics
from tagsim.kafka.settings import KafkaSettings


@dataclass(frozen=True)
class Connection:
    """Open clients, and the partition count of each topic. Calls on them may raise `TRANSIENT`."""

    kafka: KafkaSettings
    admin: AIOKafkaAdminClient
    client: AIOKafkaClient
    probe: AIOKafkaConsumer
    """Only asks for offsets. Its end offsets include open transactions."""
    partitions: dict[str, int]

    async def span(self, where: TopicPartition) -> tuple[int, int]:
        return await span(self.probe, where)

    async def input_partitions(self) -> int:
        """As of now. `partitions` misses those that were added since connecting."""
        async with clients.deadline(f"describing {self.kafka.documents}"):
            [topic] = await self.admin.describe_topics([self.kafka.documents])
        return max(len(topic["partitions"]), self.partitions[self.kafka.documents])


async def span(consumer: AIOKafkaConsumer, where: TopicPartition) -> tuple[int, int]:
    """A partition's first offset and its end."""
    async with clients.deadline(f"looking up the offsets of {where.topic}"):
        starts = await consumer.beginning_offsets([where])
        ends = await consumer.end_offsets([where])
    return starts[where], ends[where]


@asynccontextmanager
async def connect(
    kafka: KafkaSettings, *, stories: bool = False, revisions: bool = False
) -> AsyncIterator[Connection]:
    """Creates the topics that are missing. Raises `NoBroker` if none answers."""
    await clients.check_access(kafka)
    async with clients.admin(kafka) as admin:
        partitions = await topics.ensure(admin, topics.stream_topics(kafka))
        if stories:
            partitions |= await topics.ensure_stories(admin, kafka)
        if revisions:
            partitions |= await topics.ensure_revisions(admin, kafka)
        state = kafka.topic("state")
        await topics.check_state_topic(admin, state, partitions[state])
        async with (
            clients.bare(kafka, state) as client,
            clients.consumer(kafka, isolation_level="read_uncommitted") as probe,
        ):
            yield Connection(kafka, admin, client, probe, partitions)
