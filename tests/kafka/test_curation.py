from tests.kafka.test_workers import group_of
from tests.service.test_curation import change, top_tags
from tests.support.documents import topical
from tests.support.processes import eventually


def test_a_change_on_any_worker_reaches_all_and_outlasts_the_learner(stream, embed):
    stream.create(partitions=2)
    workers = group_of(3, stream, embed)  # One of the followers has no partition.
    stream.produce(topical(3000))
    stream.read("assignments", 3000)
    eventually(lambda: all(len(worker.get("/api/clusters")) == 3 for worker in workers))
    bread, guitar = (
        workers[0].get(f"/api/suggest?tag={t}1")["cluster"] for t in ("bread", "guitar")
    )
    for number, worker in enumerate(workers):
        change(worker, "PATCH", f"clusters/{guitar}", {"name": f"Name {number}"})
        assert worker.get(f"/api/clusters/{guitar}")["name"] == f"Name {number}"
        change(worker, "PUT", f"tags/python{number}/rule", {"alias": "snake"})
        assert worker.get(f"/api/tags/python{number}")["tag"] == "snake"
        assert f"python{number}" not in top_tags(worker)
        change(worker, "PATCH", "clusters/99", {"pinned": True}, 404)
    change(workers[1], "POST", f"clusters/{bread}/merge", {"into": guitar})
    assert workers[1].post("/api/assign", {"tags": ["bread1"]})["cluster"] == guitar
    curation = workers[1].get("/api/curation")
    eventually(lambda: all(worker.get("/api/curation") == curation for worker in workers))

    assert workers[0].stop() == 0
    change(workers[2], "PATCH", f"clusters/{guitar}", {"pinned": True})
    for worker in workers[1:]:
        eventually(lambda w=worker: w.get("/api/curation") == curation | {"pins": [guitar]})
    stream.produce(topical(300, ["bread"], start=3000))
    later = [a for a in stream.read("assignments", 3300) if int(a["id"][1:]) >= 3000]
    assert {answer["cluster"] for answer in later} == {guitar}
    updates = stream.read("clusters")
    assert [(u["cluster"], u["into"]) for u in updates if "into" in u] == [(bread, guitar)]
    last = {update["cluster"]: update for update in updates}
    assert (last[guitar]["name"], last[guitar]["pinned"]) == ("Name 2", True)
    assert any("snake" in update["label"] for update in last.values())
