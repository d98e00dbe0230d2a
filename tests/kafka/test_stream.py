import json
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import ConfigResource

from tagsim.kafka.store import KafkaStore
from tagsim.service.app import Http
from tests.support.documents import topical
from tests.support.kafka import record_batch
from tests.support.processes import eventually, run, write_lines


def test_ten_documents_get_ten_answers(stream, serve):
    serve(*stream.arguments, "--k", 2).ready()
    documents = topical(10, ["bread", "guitar"])
    stream.produce(documents)
    answers = {answer["id"]: answer for answer in stream.read("assignments", 10)}
    assert len(stream.messages("assignments")) == len(answers) == 10
    pairs = {(d["label"], answers[d["id"]]["cluster"]) for d in documents}
    assert len(pairs) == len({cluster for _, cluster in pairs} - {None}) == 2
    assert all(
        m.key().decode() == json.loads(m.value())["id"] for m in stream.messages("assignments")
    )


def test_updates_describe_every_cluster_on_a_compacted_topic(stream, embed, tmp_path):
    run("send", write_lines(tmp_path / "in.jsonl", topical(3000)), *stream.arguments)
    service = embed(*stream.arguments).ready()
    sizes = Counter(answer["cluster"] for answer in stream.read("assignments", 3000))
    assert len(sizes) == 3
    eventually(lambda: {u["cluster"]: u["size"] for u in stream.read("clusters")} == sizes)
    first = stream.read("clusters")[0]
    assert first["event"] == "created"
    assert first.keys() == {
        *["event", "cluster", "label", "size", "weight", "trend", "tags", "model", "time"],
        *["document_time", "name", "pinned"],
    }
    assert {m.key() for m in stream.messages("clusters")} == {b"%d" % id for id in sizes}
    topic = ConfigResource("topic", stream.topic("clusters"))
    assert (
        stream.admin.describe_configs([topic])[topic].result()["cleanup.policy"].value == "compact"
    )
    assert service.metric("tagsim_documents_total", outcome="assigned") == 3000
    eventually(lambda: service.metric("tagsim_lag_records") == 0)


def test_bad_records_are_rejected_as_they_came_and_the_stream_goes_on(stream, embed):
    bad = [b"not json", b"\xff\xfe", b'{"id": 1, "tags": 7.5}', b"[" * 100_000, b""]
    stream.create().produce([*topical(50), *((b"k", v) for v in bad), *topical(50, start=50)])
    embed(*stream.arguments).ready()
    assert len(stream.read("assignments", 100)) == 100
    rejected = stream.messages("rejected")
    assert [(m.key(), m.value()) for m in rejected] == [(b"k", value) for value in bad]
    headers = [dict(message.headers()) for message in rejected]
    assert [int(header["source_offset"]) for header in headers] == [50, 51, 52, 53, 54]
    assert all(header["reason"] for header in headers)


@pytest.mark.parametrize(("limit", "whole"), [(None, True), ("100000", False)])
def test_a_huge_record_cannot_block_the_stream(stream, embed, limit, whole):
    if limit:
        stream.create("rejected", **{"max.message.bytes": limit})
    huge = json.dumps({"id": "big", "tags": ["x" * 3_000_000]}).encode()
    config = {"compression.type": "zstd", "message.max.bytes": 10**7}
    stream.create().produce([(b"big", huge), *topical(20)], **config)
    embed(*stream.arguments).ready()
    assert len(stream.read("assignments", 20)) == 20
    (rejected,) = stream.messages("rejected")
    assert huge.startswith(rejected.value())
    assert (rejected.value() == huge) == whole
    assert ("truncated_from_bytes" in dict(rejected.headers())) != whole


def test_a_compressed_backlog_is_taken_in_batches_of_bounded_size(stream, embed, monkeypatch):
    def noted(store, made, cursor):
        sizes.append(len(made.assigned.ids) if made.assigned else 0)
        return commit(store, made, cursor)

    commit, sizes = KafkaStore.commit, []
    monkeypatch.setattr(KafkaStore, "commit", noted)
    values = [json.dumps(d | {"text": "x" * 900_000}).encode() for d in topical(100)]
    values[50] = bytes(40_000_000)
    stream.create().produce_batch(record_batch([(None, v, []) for v in values], codec=4))
    embed(*stream.arguments).ready()
    assert len(stream.read("assignments", 99)) == 99
    assert 1 < max(sizes) <= 16 * 2**20 / 9e5 + 1
    (rejected,) = stream.messages("rejected")
    assert dict(rejected.headers())["truncated_from_bytes"] == b"40000000"


def test_a_header_key_that_is_not_utf8_stops_neither_documents_nor_searches(stream, serve):
    def batch(values):
        return record_batch([(None, json.dumps(v).encode(), [("header~", b"")]) for v in values])

    stream.create().produce_batch(batch(topical(20)))
    request = {"query": "jaguar", "documents": [{"id": 1, "text": "jaguar car"}]}
    stream.create("queries").produce_batch(batch([request, {"\ud800": 1}, request]), "queries")
    serve(*stream.arguments).ready()
    assert len(stream.read("assignments", 20)) == 20
    assert sorted("error" in answer for answer in stream.read("answers", 3)) == [False, False, True]


@pytest.mark.parametrize(
    "task", ["kafka.queries._request_id", "kafka.queries._refusal", "kafka.source.Source.lag"]
)
def test_a_background_task_that_dies_ends_the_worker(stream, embed, monkeypatch, task):
    monkeypatch.setattr(f"tagsim.{task}", Mock(side_effect=ZeroDivisionError("planted")))
    stream.create("queries").produce([(None, "?")], "queries")
    service = embed(*stream.arguments)
    assert service.wait() == 1
    assert "planted" in service.log


def test_a_crash_inside_faust_ends_the_worker(embed, monkeypatch):
    async def fail():
        raise ZeroDivisionError("planted")

    async def on_started(http):
        http.add_future(fail())

    monkeypatch.setattr(Http, "on_started", on_started)
    service = embed()
    assert service.wait() == 1
    assert "planted" in service.log


def test_a_registry_is_asked_off_the_event_loop_for_the_id_in_a_header(stream, embed):
    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            # This would wait for ever on a worker that was blocked by its own question.
            asked.append((self.path, service.status_of("/healthz")))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"schema": "{}", "schemaType": "JSON"}')

    headers, asked = [("header~", b""), ("__value_schema_id", (7).to_bytes(5))], []
    records = [(None, json.dumps(document).encode(), headers) for document in topical(20)]
    stream.create().produce_batch(record_batch(records))
    with HTTPServer(("127.0.0.1", 0), Registry) as registry:
        url = f"http://127.0.0.1:{registry.server_port}"
        service, registry.timeout = embed(*stream.arguments, "--schema-registry", url), 60
        registry.handle_request()
    assert len(stream.read("assignments", 20)) == 20
    assert asked == [("/schemas/ids/7", 200)]


def test_every_codec_is_read_and_aborted_input_is_not(stream, embed):
    stream.create()
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        stream.produce(topical(100, start=100 * number), **{"compression.type": codec})
    producer = Producer(stream.config | {"transactional.id": stream.name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(stream.topic("documents"), json.dumps({"id": "aborted", "tags": ["x"]}))
    producer.flush()
    producer.abort_transaction()
    stream.produce(topical(1, start=400))
    embed(*stream.arguments).ready()
    assert {a["id"] for a in stream.read("assignments", 401)} == {f"d{n}" for n in range(401)}


def test_edits_deletions_and_tombstones(stream, embed):
    service = embed(*stream.arguments, "--half-life", "off").ready()
    stream.produce([*topical(100), *({"id": id, "tags": ["old", "both"]} for id in "abc")])
    stream.produce(
        [{"id": "a", "tags": ["new", "both"]}, {"id": "b", "deleted": True}, ("c", None)]
    )
    answers = stream.read("assignments", 106)
    assert sorted((a["id"], a["cluster"]) for a in answers if a.get("deleted")) == [
        ("b", None),
        ("c", None),
    ]
    eventually(lambda: service.get("/api/status")["documents"] == 101)
    assert service.status_of("/api/tags/old") == 404
    assert service.get("/api/tags/both")["count"] == 1


def test_a_clean_restart_keeps_the_model_and_repeats_nothing(stream, embed):
    service = embed(*stream.arguments).ready()
    stream.produce(topical(2000))
    stream.read("assignments", 2000)
    eventually(lambda: service.get("/api/status")["documents"] == 2000)
    probes = topical(20, start=5000)

    def view():
        return service.get("/api/clusters"), service.post("/api/assign", probes)

    before = eventually(lambda: service.metric("tagsim_unsmoothed_documents") < 40 and view())
    assert service.stop() == 0
    assert service.start().ready() and view() == before
    stream.produce(topical(1, start=2000))
    assert len({a["id"] for a in stream.read("assignments", 2001)}) == 2001
    assert len(stream.read("assignments")) == 2001


def test_posted_documents_reach_the_assignments_topic(stream, embed):
    answers = embed(*stream.arguments).ready().post("/api/documents", topical(30))
    assert sorted(stream.read("assignments", 30), key=str) == sorted(answers, key=str)


def test_a_wrong_mapping_stops_before_anything_is_committed(stream, embed):
    stream.create().produce({"id": d["id"], "zorks": d["tags"]} for d in topical(2000))
    service = embed(*stream.arguments)
    assert service.wait() == 1
    assert "zorks" in service.log
    assert not stream.messages("assignments")
    embed(*stream.arguments, "--tags-field", "zorks").ready()
    assert all(answer["cluster"] is not None for answer in stream.read("assignments", 2000))


def test_queries_are_answered_under_their_ids(stream, serve):
    texts = ["jaguar car engine", "jaguar car dealer", "jaguar cat jungle", "jaguar jungle cat"]
    results = [{"id": number, "text": text} for number, text in enumerate(texts)]
    request = json.dumps({"id": "inner", "query": "jaguar", "documents": results})
    stream.create("queries").produce([("r1", request), (None, request), ("r3", "?")], "queries")
    serve(*stream.arguments).ready()
    stream.read("answers", 3)
    answers = {m.key(): json.loads(m.value()) for m in stream.messages("answers")}
    assert len(answers[b"r1"]["clusters"]) == 2
    assert answers[b"inner"] == answers[b"r1"]
    assert "error" in answers[b"r3"]


def test_a_backlog_does_not_carry_a_new_topic_past_its_birth(stream, embed):
    embed(*stream.arguments).ready()
    stream.produce(topical(60_000))
    old = {answer["cluster"] for answer in stream.read("assignments", 60_000)}
    documents = topical(30_000, start=60_000)
    newcomers = documents[::50] = [topical(1, ["sail"], n)[0] for n in range(60_000, 90_000, 50)]
    stream.produce(documents)
    answers = {answer["id"]: answer["cluster"] for answer in stream.read("assignments", 90_000)}
    clusters = Counter(answers[document["id"]] for document in newcomers)
    fresh, count = clusters.most_common(1)[0]
    assert fresh not in {*old, None}
    assert len(newcomers) - count < 200
