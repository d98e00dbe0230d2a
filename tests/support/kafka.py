"""One service's topics, through another vendor's client."""

import json
import time
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.processes import eventually


class Stream:
    def __init__(self, address, name=None, **security):
        self.name = name or f"t{uuid4().hex[:8]}"
        self.arguments = ["--brokers", address, "--name", self.name]
        self.config = {"bootstrap.servers": address, "log_level": 0, **security}
        self.admin = AdminClient(self.config)

    def topic(self, role):
        return f"{self.name}.{role}"

    def partitions(self, role):
        found = self.admin.list_topics(timeout=30).topics.get(self.topic(role))
        return sorted(found.partitions) if found else []

    def create(self, role="documents", partitions=1, **configs):
        topic = NewTopic(self.topic(role), partitions, config=configs)
        self.admin.create_topics([topic])[topic.topic].result(30)
        eventually(lambda: self.partitions(role))
        return self

    def produce(self, records, role="documents", **config):
        """Each record is a document, or a pair of raw key and value."""
        failures = []
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        producer = Producer(self.config | defaults | config)
        for number, record in enumerate(records, 1):
            key, value = record if isinstance(record, tuple) else (record["id"], json.dumps(record))
            producer.produce(
                self.topic(role), value, key, on_delivery=lambda e, _: failures.append(e)
            )
            if number % 50_000 == 0:
                producer.flush(120)
        assert producer.flush(120) == 0
        assert not any(failures), failures

    def messages(self, role):
        """All that is committed now, in order within each partition."""
        consumer = Consumer(
            self.config
            | {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
            | {"isolation.level": "read_committed", "fetch.wait.max.ms": 10}
            | {"fetch.queue.backoff.ms": 10}
        )
        unread = set(self.partitions(role))
        consumer.assign([TopicPartition(self.topic(role), p, OFFSET_BEGINNING) for p in unread])
        found, deadline = [], time.monotonic() + 180
        while unread:
            assert time.monotonic() < deadline
            for message in consumer.consume(10_000, 0.02):
                if not message.error():
                    found.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
        consumer.close()
        return found

    def read(self, role, at_least=0):
        """The decoded records, once there are enough."""
        enough = lambda: len(found := self.messages(role)) >= at_least and [found]  # noqa: E731
        return [json.loads(message.value()) for message in eventually(enough, 90)[0]]

    def lag(self):
        """The input records past the committed offsets of the service's group."""
        consumer = Consumer(self.config | {"group.id": self.name, "enable.auto.commit": False})
        wanted = [TopicPartition(self.topic("documents"), p) for p in self.partitions("documents")]
        found = consumer.committed(wanted, 60)
        lag = sum(consumer.get_watermark_offsets(p, 60)[1] - max(p.offset, 0) for p in found)
        consumer.close()
        return lag

    def drained(self, seconds=120):
        eventually(lambda: self.lag() == 0, seconds)
