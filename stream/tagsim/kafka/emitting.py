"""A commit's answers, updates and rejected records, as records of the output topics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aiokafka import TopicPartition

from tagsim.kafka.settings import KafkaSettings
from tagsim.kafka.wire.parsing import MAX_FIELD_BYTES
from tagsim.kafka.wire.records import Column, Headers, Records, by_key
from tagsim.outputs import json_lines
from tagsim.state.store import Commit, Rejected
from tagsim_core.texts import Texts

# Room in a rejected record for its headers and Kafka's framing.
OVERHEAD_BYTES = 4096
REASON_BYTES = 2048


@dataclass(frozen=True)
class Emitter:
    kafka: KafkaSettings
    partitions: dict[str, int]
    rejected_limit: int

    def records(self, commit: Commit) -> dict[TopicPartition, Records]:
        records: dict[TopicPartition, Records] = {}
        if commit.assigned:
            records |= self._keyed("assignments", commit.assigned.ids, commit.assigned.lines())
        if commit.revised:
            records |= self._keyed("revisions", commit.revised.ids, commit.revised.lines())
        if commit.updates:
            clusters = [str(update.cluster) for update in commit.updates]
            records |= self._keyed("clusters", clusters, _lines(commit.updates))
        if commit.story_updates and self.kafka.topic("stories") in self.partitions:
            stories = [str(update.story) for update in commit.story_updates]
            records |= self._keyed("stories", stories, _lines(commit.story_updates))
        if commit.rejected:
            rejected = TopicPartition(self.kafka.topic("rejected"), 0)
            records[rejected] = Records.of(list(map(self._rejected, commit.rejected)))
        return records

    def _keyed(
        self, role: str, keys: Collection[str], lines: Texts
    ) -> dict[TopicPartition, Records]:
        topic = self.kafka.topic(role)
        return by_key(topic, self.partitions[topic], keys, Column.of_lines(lines))

    def _rejected(self, record: Rejected) -> tuple[bytes | None, bytes | None, Headers]:
        reason = record.reason.encode(errors="backslashreplace")[:REASON_BYTES]
        headers = [
            ("reason", reason.decode(errors="ignore").encode()),
            ("source_topic", record.topic.encode()),
            ("source_partition", b"%d" % record.partition),
            ("source_offset", b"%d" % record.offset),
        ]
        key, value, room = record.key, record.value, self.rejected_limit - OVERHEAD_BYTES
        # A record that the topic refused would stop the stream for good.
        size = len(key or b"") + len(value or b"") + record.clipped
        if size > (room := min(room, MAX_FIELD_BYTES)):
            key = key and key[: room // 2]
            value = value and value[: room - len(key or b"")]
            headers.append(("truncated_from_bytes", b"%d" % size))
        return key, value, headers


def _lines(records: Sequence[object]) -> Texts:
    lines = Texts.split(json_lines(records), b"\n")
    return Texts(lines.data, lines.starts, lines.stops + 1)
