"""The example consumer, on the real broker."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from confluent_kafka import Producer

from tests.support.documents import topical
from tests.support.processes import ROOT, Process, eventually

EXAMPLE = ROOT / "examples/follow_assignments.py"


def table(folder, column="cluster"):
    with closing(sqlite3.connect(folder / "table.db")) as db:
        return dict(db.execute(f"SELECT id, {column} FROM documents"))


@pytest.fixture
def follow(broker, tmp_path):
    """Starts the example, and gives a function that waits for its lines."""
    started = []

    def start(name):
        command = [sys.executable, EXAMPLE, broker.address, name, tmp_path / "table.db"]
        started.append(example := Process(command, tmp_path / "example.log"))

        def printed(count):
            eventually(lambda: example.log.count("}\n") >= count or not example.running)
            lines = [line for line in example.log.splitlines() if line.startswith("{")]
            return list(map(json.loads, lines[:count]))

        return printed

    yield start
    for example in started:
        example.kill()
        print(example.log[-2000:])


def test_its_table_agrees_with_a_service_whose_topics_come_in_turn(serve, stream, follow, tmp_path):
    topics = "bread", "guitar", "python"
    documents = [d for n, topic in enumerate(topics) for d in topical(600, [topic], 600 * n)]
    service = serve(*stream.arguments, "--k", 3, "--smooth-every", 1).ready()
    printed = follow(stream.name)
    for start in range(0, len(documents), 600):
        stream.produce(documents[start : start + 600])
        stream.drained()
    stream.produce([{"id": "d0", "deleted": True}])
    printed(len(documents))

    def agreed():
        pages = service.get("/api/documents?limit=1000")
        rest = service.get(f"/api/documents?limit=1000&after={pages['next']}")
        served = {d["id"]: d["cluster"] for d in pages["documents"] + rest["documents"]}
        afresh = {a["id"]: a["cluster"] for a in service.post("/api/assign", documents[1:])}
        return table(tmp_path) == served == afresh and len(set(served.values())) == 3

    eventually(agreed)
    assert stream.read("revisions")
    assert len(stream.read("assignments")) == len(documents) + 1
    service.request("PATCH", f"/api/clusters/{table(tmp_path)['d1']}", {"name": "Baking"})
    eventually(lambda: table(tmp_path, "name")["d1"] == "Baking")


def test_the_highest_model_holds_in_whatever_order_it_is_read(stream, follow, tmp_path):
    def send(role, **answers):
        records = ({"id": id, "cluster": c, "model": m} for id, (c, m) in answers.items())
        stream.produce(records, role)

    stream.create("clusters").create("assignments").create("revisions")
    updates = [{"event": "created", "cluster": n, "label": ""} for n in range(2)]
    stream.produce([(str(u["cluster"]), json.dumps(u)) for u in updates], "clusters")
    stream.produce([{"id": "gone", "cluster": None, "model": 2, "deleted": True}], "assignments")
    send("assignments", moved=(0, 1), edited=(0, 2))
    send("revisions", early=(1, 2))
    printed = follow(stream.name)
    printed(4)
    send("assignments", early=(0, 1), last=(0, 1))
    send("revisions", edited=(1, 2), gone=(1, 2), moved=(1, 2))
    printed(6)
    assert table(tmp_path) == {"moved": 1, "edited": 0, "early": 1, "last": 0}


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
            value = {"id": id, "cluster": cluster, "model": 1}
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
