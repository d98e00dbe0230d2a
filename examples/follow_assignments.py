"""Keep each document's present cluster in SQLite, and print each change.

python examples/follow_assignments.py localhost:9092 [NAME [DATABASE]]

Read the view `documents`. Each start reads the topics from their beginning, which does no harm.
"""

import asyncio
import json
import sqlite3
import sys
from contextlib import closing, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS updates (cluster INTEGER PRIMARY KEY, event, label, name, merged_into);
CREATE TABLE IF NOT EXISTS answers (id TEXT PRIMARY KEY, cluster, model, is_assignment, deleted);

-- For each cluster that is not retired: the live cluster that it is, or has been merged into.
CREATE VIEW IF NOT EXISTS successors AS
WITH RECURSIVE chain (named, cluster, label, name) AS (
    SELECT cluster, cluster, label, name FROM updates WHERE event NOT IN ('merged', 'retired')
    UNION SELECT updates.cluster, chain.cluster, chain.label, chain.name
    FROM updates JOIN chain ON merged_into = named
) SELECT * FROM chain;

CREATE VIEW IF NOT EXISTS documents AS
SELECT id, successors.cluster, label, name
FROM answers LEFT JOIN successors ON named = answers.cluster WHERE NOT deleted;
"""
# The highest model holds, and at a tie the last assignment. A deletion keeps its row, or an
# earlier revision that is read after it would bring the document back.
ANSWER = """
INSERT INTO answers VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
SET (cluster, model, is_assignment, deleted) =
    (excluded.cluster, excluded.model, excluded.is_assignment, excluded.deleted)
WHERE (excluded.model, excluded.is_assignment) >= (model, is_assignment)
"""


def subscribe(brokers: str, *topics: str) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        *topics,
        bootstrap_servers=brokers,
        auto_offset_reset="earliest",
        # Without this, the records of a batch that a crash aborted would show, and then repeat.
        isolation_level="read_committed",
        value_deserializer=json.loads,
    )


async def poll(consumer: AIOKafkaConsumer) -> list[ConsumerRecord]:
    batches = await consumer.getmany(timeout_ms=100)
    return [record for batch in batches.values() for record in batch]


async def read_updates(consumer: AIOKafkaConsumer, db: sqlite3.Connection, newest: int) -> None:
    """Read to the topic's end, and at least to the birth of the cluster `newest`."""
    ends = await consumer.end_offsets(list(consumer.assignment()))
    known = "SELECT coalesce(max(cluster), -1) FROM updates"
    # A commit shows in one topic a moment before the other.
    while db.execute(known).fetchone()[0] < newest or any(
        [await consumer.position(partition) < end for partition, end in ends.items()]
    ):
        for update in (record.value for record in await poll(consumer)):
            row = update["cluster"], update["event"], update["label"], update.get("name")
            db.execute("REPLACE INTO updates VALUES (?, ?, ?, ?, ?)", (*row, update.get("into")))


def store(db: sqlite3.Connection, answer: dict[str, Any], is_assignment: bool) -> bool:
    """Whether the record holds."""
    row = answer["id"], answer["cluster"], answer["model"], is_assignment, "deleted" in answer
    return db.execute(ANSWER, row).rowcount > 0


async def follow(brokers: str, name: str = "tagsim", database: str = ":memory:") -> None:
    assignments, revisions = f"{name}.assignments", f"{name}.revisions"
    async with (
        subscribe(brokers, f"{name}.clusters") as updates,
        subscribe(brokers, assignments, revisions) as answers,
    ):
        with closing(sqlite3.connect(database)) as db:
            db.executescript(SCHEMA)
            while True:
                records = await poll(answers)
                named = {record.value["cluster"] for record in records} - {None}
                with db:
                    await read_updates(updates, db, max(named, default=-1))
                    held = [r.value for r in records if store(db, r.value, r.topic == assignments)]
                live = {row[0]: row[1:3] for row in db.execute("SELECT * FROM successors")}
                for answer in held:
                    cluster, label = live.get(answer["cluster"], (None, None))
                    print(json.dumps(answer | {"cluster": cluster, "label": label}), flush=True)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        asyncio.run(follow(*sys.argv[1:]))
