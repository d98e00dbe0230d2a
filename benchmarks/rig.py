"""A broker, processes that are sure to be ended, and ways to load and watch them."""

import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.processes import Broker, Service


class Rig(ExitStack):
    def __enter__(self):
        super().__enter__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        return self

    def own(self, process):
        self.callback(process.kill)
        return process

    def broker(self):
        return self.own(Broker(self.folder / "kafka")).ready()

    def serve(self, *arguments):
        return self.own(Service(self.folder, *arguments))


def cpu_seconds(process):
    return sum(psutil.Process(process.process.pid).cpu_times()[:2])


def loop_seconds(process):
    """The CPU time of its main thread, which runs the event loop."""
    pid = process.process.pid
    return next(sum(thread[1:]) for thread in psutil.Process(pid).threads() if thread.id == pid)


def megabytes(process):
    return psutil.Process(process.process.pid).memory_info().rss // 2**20


@contextmanager
def withheld(stream, records):
    """Write the records in a transaction that commits after the block.

    So a worker that has started and settled meets them all at once, with no producer beside it.
    """
    config = {"transactional.id": f"load-{stream.name}", "transaction.timeout.ms": 600_000}
    producer = Producer(stream.config | config | {"linger.ms": 100, "partitioner": "murmur2"})
    producer.init_transactions()
    producer.begin_transaction()
    topic = stream.topic("documents")
    for number, (id, line) in enumerate(records, 1):
        producer.produce(topic, line, id)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    yield
    producer.commit_transaction()


def wait_for_output(stream, count, seconds=900):
    """The time at which the assignments topic had grown past `count`."""
    consumer = Consumer(stream.config | {"group.id": "watcher"})
    places = [
        TopicPartition(stream.topic("assignments"), p) for p in stream.partitions("assignments")
    ]
    deadline = time.monotonic() + seconds
    while sum(consumer.get_watermark_offsets(place, 30)[1] for place in places) < count:
        assert time.monotonic() < deadline, "the output never came"
        time.sleep(0.1)
    consumer.close()
    return time.monotonic()
