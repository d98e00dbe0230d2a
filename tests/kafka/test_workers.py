import time
from collections import defaultdict

from confluent_kafka.admin import NewPartitions

from tagsim_core.learner import Learner
from tests.kafka.test_recovery import EXACT, SHORT_SESSIONS, assert_nothing_lost_or_doubled
from tests.support.audit import history
from tests.support.documents import topical
from tests.support.processes import eventually, rigged


def roles(workers):
    statuses = [worker.ready().get("/api/status") for worker in workers]
    return sorted(status["role"] for status in statuses if status["ready"])


def group_of(count, stream, serve, *flags, **settings):
    workers = [serve(*stream.arguments, *EXACT, *flags, **settings) for _ in range(count)]
    eventually(lambda: roles(workers) == ["following"] * (count - 1) + ["learning"])
    return sorted(workers, key=lambda worker: worker.get("/api/status")["role"], reverse=True)


def test_workers_share_the_input_and_one_model(stream, embed):
    workers, documents = group_of(3, stream, embed), topical(6000)
    stream.produce(documents)
    answers = {answer["id"]: answer["cluster"] for answer in stream.read("assignments", 6000)}
    clusters = defaultdict(set)
    for document in documents:
        clusters[document["label"]].add(answers[document["id"]])
    assert sorted(map(len, clusters.values())) == [1, 1, 1]
    assert len(set(answers.values()) - {None}) == 3

    shares = lambda: [worker.metric("tagsim_documents_total") for worker in workers]  # noqa: E731
    eventually(lambda: sum(shares()) == 6000)
    assert all(shares())
    for worker in workers:
        assigned = worker.metric("tagsim_documents_total", outcome="assigned")
        assert worker.metric("tagsim_confidence_ratio_count") == assigned
        assert worker.metric("tagsim_confidence_ratio_bucket", le="0.3") < assigned / 10
    assert sum(worker.metric("tagsim_learner") for worker in workers) == 1
    bread = sum("bread0" in document["tags"] for document in documents)
    for worker in workers:
        eventually(lambda w=worker: sum(c["size"] for c in w.get("/api/clusters")) == 6000)
        eventually(lambda w=worker: w.get("/api/tags/bread0")["count"] == bread)
        assert worker.get("/api/status")["documents"] == 6000
        assert worker.post("/api/assign", {"tags": ["bread1"]})["cluster"] in clusters["bread"]


def test_first_documents_posted_to_a_follower_are_clustered_and_can_be_edited(stream, embed):
    learner, follower = group_of(2, stream, embed)
    answers = follower.post("/api/documents", topical(30))
    assert None not in {answer["cluster"] for answer in answers}
    follower.post("/api/documents", [{"id": "x", "tags": ["first"]}])
    learner.post("/api/documents", [{"id": "x", "tags": ["second"]}])
    assert learner.get("/api/status")["documents"] == 31
    assert learner.status_of("/api/tags/first") == 404


def test_a_followers_documents_found_a_cluster_that_every_worker_knows(stream, serve, tmp_path):
    launcher = rigged(SHORT_SESSIONS, "tagsim.worker.loop.refit", then="hang", once_exists="hang")
    learner, follower = group_of(2, stream, serve, launcher=launcher)
    learner.post("/api/documents", topical(2000))
    eventually(lambda: follower.get("/api/status")["clusters"] == 3)
    (tmp_path / "hang").touch()
    answers = follower.post("/api/documents", topical(20, ["quake"], start=2000))
    assert {answer["cluster"] for answer in answers} == {None}
    eventually(lambda: follower.post("/api/assign", {"tags": ["quake1"]})["cluster"] == 3)
    learner.kill()
    eventually(lambda: roles([follower]) == ["learning"])
    answers = follower.post("/api/documents", topical(20, ["quake"], start=2020))
    assert {answer["cluster"] for answer in answers} == {3}
    births = [u["cluster"] for u in stream.read("clusters") if u["event"] == "created"]
    assert sorted(births) == [0, 1, 2, 3]


def test_joins_leaves_kills_pauses_and_added_partitions(stream, serve, tmp_path):
    records = history(36_000)
    parts = iter(records[start : start + 6000] for start in range(0, len(records), 6000))
    stream.create(partitions=4)
    learner, second = group_of(2, stream, serve, launcher=rigged(SHORT_SESSIONS))
    stream.produce(next(parts))
    third = serve(*stream.arguments, *EXACT).ready()
    stream.produce(next(parts))
    learner.kill()
    stream.produce(next(parts))
    eventually(lambda: roles([second, third]) == ["following", "learning"])
    second.freeze()
    stream.produce(next(parts))
    stream.drained()
    second.thaw()
    eventually(lambda: roles([second, third]) == ["following", "learning"])
    # Keys move when partitions are added, so Kafka orders an id's edits only once these are read.
    topic = stream.topic("documents")
    stream.admin.create_partitions([NewPartitions(topic, 7)])[topic].result()
    eventually(lambda: len(stream.partitions("documents")) == 7)
    stream.produce(next(parts))
    stream.drained()
    stream.produce(next(parts))
    assert third.stop() == 0
    assert_nothing_lost_or_doubled(stream, records, tmp_path)


def test_a_worker_without_partitions_answers_reads(stream, embed):
    stream.create(partitions=1).produce(topical(1000))
    _, spare = group_of(2, stream, embed)
    eventually(lambda: len(spare.get("/api/clusters")) == 3)
    eventually(lambda: spare.status_of("/api/tags/bread0") == 200)
    assert spare.request("POST", "/api/documents", topical(1))[0] == 503


def test_an_overloaded_learner_samples_pairs_says_so_and_keeps_sizes_exact(
    stream, embed, monkeypatch
):
    count = Learner.count
    monkeypatch.setattr(Learner, "count", lambda *arguments: time.sleep(0.2) or count(*arguments))
    monkeypatch.setattr("tagsim.kafka.reader.FETCH_BYTES", 1)
    monkeypatch.setattr("tagsim.worker.leader.OVERLOAD_SECONDS", 0.5)
    learner, follower = group_of(2, stream, embed)
    documents, shares = topical(13_000), []
    learner.post("/api/documents", documents[:10_000])
    eventually(lambda: follower.get("/api/status")["documents"] == 10_000)
    for start in range(10_000, 13_000, 100):
        follower.post("/api/documents", documents[start : start + 100])

    def caught_up():
        shares.append((status := learner.get("/api/status"))["pair_share"])
        return status["documents"] == 13_000 and status["pair_share"] == 1

    eventually(caught_up)
    assert min(shares) < 1
    assert sum(cluster["size"] for cluster in learner.get("/api/clusters")) == 13_000
    assert learner.get("/api/tags/bread0")["count"] == sum("bread0" in d["tags"] for d in documents)
