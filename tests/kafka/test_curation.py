import random

from tests.kafka.test_recovery import SHORT_SESSIONS
from tests.kafka.test_workers import group_of
from tests.service.test_curation import change, top_tags
from tests.support.audit import audit, downstream, history
from tests.support.curator import Curator
from tests.support.documents import topical
from tests.support.processes import eventually, rigged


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

    # Once the merge is undone, a consumer's table and each worker's documents follow.
    baking = {
        d["id"] for d in topical(3000) + topical(300, ["bread"], 3000) if d["label"] == "bread"
    }
    released = change(workers[2], "DELETE", f"clusters/{bread}/merge")["cluster"]

    def told():
        table = downstream(stream.read("assignments"), stream.read("revisions"))
        return {id for id, cluster in table.items() if cluster == released}

    eventually(lambda: told() == baking)
    for worker in workers[1:]:
        eventually(lambda w=worker: w.get(f"/api/clusters/{released}")["size"] == len(baking))
        page = worker.get(f"/api/clusters/{released}/documents?limit=1000")["documents"]
        assert len({one["id"] for one in page} & baking) == 1000


def test_no_change_is_lost_or_doubled_when_either_worker_is_killed(stream, serve, tmp_path):
    stream.create(partitions=2)
    workers, records = group_of(2, stream, serve, launcher=rigged(SHORT_SESSIONS)), history(9000)
    stream.produce(records[:3000])
    stream.drained()
    with Curator(workers, random.Random(0)).working(pause=0.01) as curator:
        for number, worker in enumerate(workers, 1):
            stream.produce(records[3000 * number : 3000 * (number + 1)])
            eventually(lambda before=curator.answered: curator.answered > before + 5)
            worker.kill()
            worker.start().ready()
        stream.drained()
    faults = audit(stream, records, tmp_path, curator)
    assert faults == dict.fromkeys(faults, 0)
