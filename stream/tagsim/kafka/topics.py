"""The topics that tagsim needs, created where they are missing."""

import asyncio
import logging
from dataclasses import dataclass, field
from enum import IntEnum

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tagsim.errors import TagsimError
from tagsim.kafka.clients import deadline
from tagsim.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

DEFAULT_MESSAGE_BYTES = 1_000_000
NEVER_EXPIRE = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}


class StatePartition(IntEnum):
    """The partitions of the state topic."""

    HEAD = 0
    JOURNAL = 1
    SNAPSHOT = 2
    MODEL = 3
    WRITERS = 4


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    configs: dict[str, str] = field(default_factory=dict)


def input_topic(kafka: KafkaSettings) -> Topic:
    return Topic(kafka.documents, kafka.partitions)


def stream_topics(kafka: KafkaSettings) -> list[Topic]:
    return [
        input_topic(kafka),
        Topic(kafka.topic("assignments"), kafka.partitions),
        Topic(kafka.topic("clusters"), configs={"cleanup.policy": "compact"}),
        # A record that is rejected for its size has to fit, with its reason.
        Topic(kafka.topic("rejected"), configs={"max.message.bytes": str(8 * 2**20)}),
        # Small segments let the broker free the disk soon after a trim.
        Topic(
            kafka.topic("state"),
            len(StatePartition),
            NEVER_EXPIRE | {"segment.bytes": str(64 * 2**20)},
        ),
    ]


async def ensure_stories(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> dict[str, int]:
    # Stories keep coming, so their last updates expire as assignments do.
    topic = Topic(kafka.topic("stories"), configs={"cleanup.policy": "compact,delete"})
    rest = "Assignments and the API still have stories."
    return await _ensure_optional(admin, topic, "Story updates", rest)


async def ensure_revisions(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> dict[str, int]:
    topic = Topic(kafka.topic("revisions"), kafka.partitions)
    rest = "Documents stay where they were assigned."
    return await _ensure_optional(admin, topic, "Revisions", rest)


async def _ensure_optional(
    admin: AIOKafkaAdminClient, topic: Topic, feature: str, rest: str
) -> dict[str, int]:
    """Like `ensure`, but the worker can do without this topic."""
    try:
        return await ensure(admin, [topic])
    except (TagsimError, errors.TopicAuthorizationFailedError) as error:
        log.warning("%s are off until a restart finds %s. %s %s", feature, topic.name, rest, error)
        return {}


def search_topics(kafka: KafkaSettings) -> list[Topic]:
    return [Topic(kafka.topic("queries"), kafka.partitions), Topic(kafka.topic("answers"))]


async def ensure(admin: AIOKafkaAdminClient, topics: list[Topic]) -> dict[str, int]:
    """Create the missing topics, wait for their leaders, and return their partition counts."""
    async with deadline("waiting for the topics to have leaders"):
        existing = await admin.list_topics()
        if missing := [topic for topic in topics if topic.name not in existing]:
            await _create(admin, missing)
        while True:
            found = await admin.describe_topics([topic.name for topic in topics])
            for topic in found:
                if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
                    raise errors.TopicAuthorizationFailedError(topic["topic"])
            if all(topic["partitions"] and not topic["error_code"] for topic in found):
                return {topic["topic"]: len(topic["partitions"]) for topic in found}
            await asyncio.sleep(0.05)


async def _create(admin: AIOKafkaAdminClient, topics: list[Topic]) -> None:
    requests = [NewTopic(t.name, t.partitions, 1, topic_configs=t.configs) for t in topics]
    for request in requests:
        request.replication_factor = -1  # The cluster's default, which the constructor refuses.
    response = await admin.create_topics(requests)
    refusals = {
        name: (errors.for_code(code), message)
        for name, code, message in response.topic_errors
        if code not in (errors.NoError.errno, errors.TopicAlreadyExistsError.errno)
    }
    for error, message in refusals.values():
        if error.retriable:
            raise error(message)
    if refusals:
        wanted = [
            f"  {topic.name}: {topic.partitions} partitions"
            + "".join(f", {key}={value}" for key, value in topic.configs.items())
            + f" ({refusals[topic.name][1] or refusals[topic.name][0].__name__})"
            for topic in topics
            if topic.name in refusals
        ]
        raise TagsimError(
            "\n".join(["Kafka refused to create these topics. Ask for them:", *wanted])
        )


async def configs(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    """A topic's settings, or none if the account may not see them."""
    async with deadline(f"describing {topic}"):
        responses = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    code, _message, _kind, _name, settings = responses[0].resources[0]
    if code and code != errors.TopicAuthorizationFailedError.errno:
        raise errors.for_code(code)(topic)
    return {name: value for name, value, *_ in settings}


async def message_limit(admin: AIOKafkaAdminClient, topic: str) -> int:
    return int((await configs(admin, topic)).get("max.message.bytes", DEFAULT_MESSAGE_BYTES))


async def check_state_topic(admin: AIOKafkaAdminClient, name: str, partitions: int) -> None:
    """A state topic that someone else made must not lose records by itself."""
    found = await configs(admin, name)
    faults = [
        f"{key}={value}" for key, value in NEVER_EXPIRE.items() if found.get(key, value) != value
    ]
    if partitions < len(StatePartition):
        faults.append(f"{len(StatePartition)} partitions")
    if faults:
        raise TagsimError(f"{name} cannot keep the state as it is. Give it {', '.join(faults)}.")
