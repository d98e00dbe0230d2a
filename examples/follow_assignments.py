"""Print each document's cluster as it is now, even if its assignment names a merged one.

python examples/follow_assignments.py localhost:9092 [NAME]
"""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer


class Clusters:
    """The last update of every cluster that there has been."""

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self._updates: dict[int, dict[str, Any]] = {}

    async def catch_up(self) -> None:
        ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        for partition, end in ends.items():
            while await self._consumer.position(partition) < end:
                await self._read()

    async def resolve(self, id: int | None) -> dict[str, Any] | None:
        """The live cluster that `id` ended up in, or None if it was retired."""
        while id is not None:
            # A commit shows in one topic a moment before the other.
            while id not in self._updates:
                await self._read()
            update = self._updates[id]
            if update["event"] not in ("merged", "retired"):
                return update
            id = update.get("into")
        return None

    async def _read(self) -> None:
        for update in await poll(self._consumer):
            self._updates[update["cluster"]] = update


def subscribe(brokers: str, topic: str) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        topic,
        bootstrap_servers=brokers,
        auto_offset_reset="earliest",
        # Without this, the records of a batch that a crash aborted would show, and then repeat.
        isolation_level="read_committed",
    )


async def poll(consumer: AIOKafkaConsumer) -> list[dict[str, Any]]:
    batches = await consumer.getmany(timeout_ms=100)
    return [json.loads(record.value) for batch in batches.values() for record in batch]


async def follow(brokers: str, name: str = "tagsim") -> None:
    async with (
        subscribe(brokers, f"{name}.clusters") as updates,
        subscribe(brokers, f"{name}.assignments") as assignments,
    ):
        clusters = Clusters(updates)
        while True:
            batch = await poll(assignments)
            await clusters.catch_up()
            for assignment in batch:
                now = await clusters.resolve(assignment["cluster"]) or {}
                resolved = {"cluster": now.get("cluster"), "label": now.get("label")}
                print(json.dumps(assignment | resolved), flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        asyncio.run(follow(*sys.argv[1:]))
