"""The example consumer, on the real broker."""

import json
import sys

import pytest
from confluent_kafka import Producer

from tests.support.documents import topical
from tests.support.processes import ROOT, Process, eventually


@pytest.fixture
def follow(broker, tmp_path):
    """Starts the example, and gives a function that waits for its lines."""
    started = []

    def start(name):
        command = [sys.executable, ROOT / "examples/follow_assignments.py", broker.address, name]
        started.append(example := Process(command, tmp_path / "example.log"))

        def printed(count):
            eventually(lambda: example.log.count("}\n") >= count or not example.running)
            return [json.loads(line) for line in example.log.splitlines()[:count]]

        return printed

    yield start
    for example in started:
        example.kill()
        print(example.log[-2000:])


def test_it_labels_a_service_s_assignments(serve, stream, follow):
    documents = {document["id"]: document for document in topical(1200)}
    serve(*stream.arguments, "--k", 3).ready()
    printed = follow(stream.name)
    stream.produce(documents.values())
    labels = {line["id"]: line["label"] for line in printed(len(documents))}
    assert labels.keys() == documents.keys()
    assert all(labels[id].startswith(documents[id]["label"]) for id in documents)


def test_it_follows_merges_and_skips_what_was_aborted(stream, follow):
    stream.create("clusters").create("assignments")
    producer = Producer(stream.config | {"transactional.id": stream.name})
    producer.init_transactions(60)

    def transact(updates, assignments, end=producer.commit_transaction):
        producer.begin_transaction()
        for cluster, event, into in updates:
            update = {"event": event, "cluster": cluster, "label": f"c{cluster}", "into": into}
            value = {field: value for field, value in update.items() if value is not None}
            producer.produce(stream.topic("clusters"), json.dumps(value), str(cluster))
        for id, cluster in assignments.items():
            value = {"id": id, "cluster": cluster}
            producer.produce(stream.topic("assignments"), json.dumps(value), id)
        producer.flush(60)
        end(60)

    def resolved(count):
        return [(line["id"], line["cluster"], line["label"]) for line in printed(count)]

    transact([(n, "created", None) for n in range(5)], {"a": 2, "b": 3, "c": None, "d": 4})
    transact([(2, "merged", 1), (3, "retired", None)], {})
    transact([(1, "merged", 0)], {})
    transact([(4, "merged", 0)], {"aborted": 0}, producer.abort_transaction)
    printed = follow(stream.name)
    assert resolved(4) == [("a", 0, "c0"), ("b", None, None), ("c", None, None), ("d", 4, "c4")]
    transact([(5, "split", None)], {"e": 5})
    assert resolved(5)[4] == ("e", 5, "c5")
