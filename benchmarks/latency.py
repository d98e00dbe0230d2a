"""Latency at a steady rate from a cold start: to a committed assignment, and of POST /api/assign.

Also the rate at which a service without a broker takes documents over HTTP.
"""

import json
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPConnection
from multiprocessing import get_context

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, Producer, TopicPartition

from benchmarks import workload
from benchmarks.rig import Rig, cpu_seconds
from tests.support.kafka import Stream

RATE, TICK = 10_000, 0.005


def produce(address, topic, corpus, count, **shape):
    """Returns when each document was due, so that a late producer counts against the result."""
    records = list(workload.records(corpus, count, **shape))
    producer = Producer({"bootstrap.servers": address, "linger.ms": 10})
    producer.list_topics(topic)
    started, each = time.time(), int(RATE * TICK)
    for start in range(0, count, each):
        time.sleep(max(0, started + start / RATE - time.time()))
        for id, line in records[start : start + each]:
            producer.produce(topic, line, id)
        producer.poll(0)
    producer.flush()
    return started + np.arange(count) // each * TICK


def consume(address, topic, count, from_end=False):
    config = {"group.id": "timer", "isolation.level": "read_committed", "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": address} | config)
    start = OFFSET_END if from_end else OFFSET_BEGINNING
    consumer.assign([TopicPartition(topic, p, start) for p in range(6)])
    seen, left, deadline = np.zeros(count), count, time.time() + count / RATE + 120
    while left:
        assert time.time() < deadline
        numbers = [int(message.key()[1:]) for message in consumer.consume(10_000, 0.005)]
        seen[numbers], left = time.time(), left - len(numbers)
    return seen


def percentiles(seconds):
    return dict(
        zip(
            ["p50", "p99", "max"],
            np.percentile(seconds * 1000, [50, 99, 100]).round(1),
            strict=True,
        )
    )


def on_kafka(broker, corpus, count):
    stream = Stream(broker.address)
    probes = [line for _, line in workload.records(corpus, 1000)]
    with Rig() as rig, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        service = rig.serve(*stream.arguments).ready()
        seen = pool.submit(consume, broker.address, stream.topic("assignments"), count)
        due = pool.submit(produce, broker.address, stream.topic("documents"), corpus, count)
        connection, answers = HTTPConnection("127.0.0.1", service.port), []
        while not service.get("/api/status")["documents"]:
            time.sleep(0.05)
        while not due.done():
            started = time.perf_counter()
            connection.request("POST", "/api/assign", probes[len(answers) % 1000].encode())
            assert connection.getresponse().read().startswith(b'{"id"')
            answers.append(time.perf_counter() - started)
            time.sleep(0.02)
        return {
            "committed_ms": percentiles(seen.result() - due.result()),
            "assign_ms": percentiles(np.array(answers)),
            "models": service.get("/api/status")["model"],
        }


def over_http(corpus, count):
    lines = [line for _, line in workload.records(corpus, count)]
    bodies = ["\n".join(lines[start : start + 5000]).encode() for start in range(0, count, 5000)]
    with Rig() as rig, ThreadPoolExecutor(2) as pool:
        service = rig.serve().ready()

        def post(body):
            connection = HTTPConnection("127.0.0.1", service.port)
            connection.request("POST", "/api/documents", body)
            connection.getresponse().read()

        cpu, started = cpu_seconds(service), time.monotonic()
        list(pool.map(post, bodies))
        seconds, cpu = time.monotonic() - started, cpu_seconds(service) - cpu
        assert service.get("/api/status")["documents"] == count
    return {"per_second": round(count / seconds), "cpu_us": round(cpu / count * 1e6, 2)}


def main():
    arguments = workload.parser(__doc__, documents=600_000).parse_args()
    with Rig() as rig:
        broker = rig.broker()
        # A broker's first seconds are its compiler's.
        on_kafka(broker, arguments.corpora[0], 10 * RATE)
        for corpus in arguments.corpora:
            result = on_kafka(broker, corpus, arguments.documents)
            result["http_ingest"] = over_http(corpus, arguments.documents)
            print(json.dumps({"corpus": workload.name_of(corpus)} | result), flush=True)


if __name__ == "__main__":
    main()
