"""One service's topics, through another vendor's client."""

import asyncio
import json
import time
from uuid import uuid4

import google_crc32c
from aiokafka import AIOKafkaClient
from aiokafka.codec import gzip_encode, lz4_encode, snappy_encode, zstd_encode
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.types import Array, Boolean, Float64, Int16, Int32, Schema, String
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.processes import eventually


def record_batch(records, codec=0):
    """Of keys, values and headers, by aiokafka. The key "header~" becomes invalid UTF-8."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 2**31 - 1)
    for offset, (key, value, headers) in enumerate(records):
        builder.append(offset, 1_700_000_000_000 + offset, key, value, headers)
    batch = bytes(builder.build())
    body = batch[61:].replace(b"header~", b"header\xff")
    compress = [bytes, gzip_encode, snappy_encode, lz4_encode, zstd_encode][codec]
    return with_body(batch, bytes(compress(body)), codec)


def with_body(batch, body, codec=0):
    summed = codec.to_bytes(2) + batch[23:61] + body
    length, checksum = (len(summed) + 9).to_bytes(4), google_crc32c.value(summed).to_bytes(4)
    return batch[:8] + length + batch[12:17] + checksum + summed


ENTITY = Array(("type", String()), ("name", String()))


class QuotaResponse(Response):
    API_KEY, API_VERSION = 49, 0
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("entries", Array(("error", Int16), ("message", String()), ("entity", ENTITY))),
    )


class QuotaRequest(RequestStruct):
    """Neither client library can set a quota."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 49, 0, QuotaResponse
    CHANGES = Array(("key", String()), ("value", Float64), ("remove", Boolean))
    SCHEMA = Schema(("entries", Array(("entity", ENTITY), ("changes", CHANGES))), ("dry", Boolean))

    def prepare(self, versions):
        return self


def committed(consumer, partitions):
    """A list of the one answer, or none while a new broker still sets up its offsets topic."""
    try:
        return [consumer.committed(partitions, 60)]
    except KafkaException as error:
        if error.args[0].code() != KafkaError.NOT_COORDINATOR:
            raise
        return []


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

    def delete(self, role="documents"):
        self.admin.delete_topics([self.topic(role)])[self.topic(role)].result(30)
        eventually(lambda: not self.partitions(role))
        return self

    def set_producer_quota(self, bytes_per_second):
        change = "producer_byte_rate", bytes_per_second, False
        request = QuotaRequest([([("client-id", f"tagsim-{self.name}")], [change])], False)
        assert self._ask(request).entries[0][0] == 0

    def set_offsets(self, offsets):
        """As kafka-consumer-groups does."""
        places = [TopicPartition(self.topic("documents"), *item) for item in offsets.items()]
        request = ConsumerGroupTopicPartitions(self.name, places)
        done = self.admin.alter_consumer_group_offsets([request])[self.name].result(30)
        assert not any(place.error for place in done.topic_partitions)

    def drop_offsets(self):
        """What expiry does to an idle group."""
        self.admin.delete_consumer_groups([self.name])[self.name].result(30)

    def produce(self, records, role="documents", **config):
        """Each record is a document, or a raw key and value, then maybe a partition and a time."""
        failures = []
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        producer = Producer(self.config | defaults | config)
        for number, record in enumerate(records, 1):
            if not isinstance(record, tuple):
                record = record["id"], json.dumps(record)
            key, value, *place = record
            place = {"partition": place[0], "timestamp": int(1000 * place[1])} if place else {}
            producer.produce(
                self.topic(role), value, key, on_delivery=lambda e, _: failures.append(e), **place
            )
            if number % 50_000 == 0:
                producer.flush(120)
        assert producer.flush(120) == 0
        assert not any(failures), failures

    def produce_batch(self, batch, role="documents"):
        """Send the bytes of a record batch, for what librdkafka will not write."""
        request = ProduceRequest(None, -1, 30_000, [(self.topic(role), [(0, bytes(batch))])])
        assert self._ask(request).topics[0][1][0][1] == 0

    def _ask(self, request):
        async def ask():
            client = AIOKafkaClient(bootstrap_servers=self.config["bootstrap.servers"])
            await client.bootstrap()
            try:
                return await client.send(client.get_random_node(), request)
            finally:
                await client.close()

        return asyncio.run(ask())

    def messages(self, role, isolation="read_committed"):
        """All that is committed now, in order within each partition."""
        consumer = Consumer(
            self.config
            | {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
            | {"isolation.level": isolation, "fetch.wait.max.ms": 10}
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
        (found,) = eventually(lambda: committed(consumer, wanted))
        lag = sum(consumer.get_watermark_offsets(p, 60)[1] - max(p.offset, 0) for p in found)
        consumer.close()
        return lag

    def drained(self, seconds=120):
        eventually(lambda: self.lag() == 0, seconds)
