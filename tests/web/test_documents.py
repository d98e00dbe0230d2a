"""Asking about remembered documents, through HTTP and the command."""

import csv
import json
from collections import Counter
from urllib.parse import quote

import pytest

from tagsim_core import TagSetKMeans
from tests.support.documents import topical
from tests.support.processes import eventually, lines, run, write_lines

ODD_IDS = ["a/b", "https://example.org/x?y=1#z", "{é}", "50%", "a b", "similar", "a/similar", "%2F"]
DOCUMENTS = [
    document | {"title": f"Title {document['id']}", "time": 1_700_000_000 + 60 * n}
    for n, document in enumerate(topical(300))
]


def path_of(id):
    return f"/api/documents/{quote(id, safe='')}"


def test_a_document_is_found_as_it_now_is_after_edits_and_a_restart(embed):
    service = embed("--keep-field", "title", "--k", 3).ready()
    answers = service.post("/api/documents", DOCUMENTS)
    assert service.get("/api/documents/d0") == {
        "id": "d0",
        "cluster": answers[0]["cluster"],
        "story": None,
        "time": "2023-11-14T22:13:20Z",
        "tags": DOCUMENTS[0]["tags"],
        "title": "Title d0",
        "fields": {"title": "Title d0"},
    }
    changes = [{"id": "d0", "tags": ["guitar1"], "title": "New"}, {"id": "d1", "deleted": True}]
    guitars = service.post("/api/documents", changes)[0]["cluster"]
    service.post("/api/documents", [{"id": id, "tags": ["bread1"]} for id in ODD_IDS])
    for _ in range(2):
        edited = service.get("/api/documents/d0")
        assert (edited["cluster"], edited["tags"], edited["title"]) == (guitars, ["guitar1"], "New")
        assert service.status_of("/api/documents/d1") == 404
        assert service.status_of("/api/documents/d1/similar") == 404
        assert [service.get(path_of(id))["id"] for id in ODD_IDS] == ODD_IDS
        like = service.get(f"{path_of(ODD_IDS[0])}/similar")["documents"]
        assert len(like) == 10 and {one["id"] for one in like[:7]} == set(ODD_IDS[1:])
        for cluster in service.get("/api/clusters"):
            members = service.get(f"/api/clusters/{cluster['cluster']}/documents?limit=1000")
            assert (len(members["documents"]), members["next"]) == (cluster["size"], None)
            assert (
                service.get(f"/api/clusters/{cluster['cluster']}")["recent"]
                == members["documents"][:20]
            )
        service.stop()
        service.start().ready()


def test_bad_questions_are_refused(embed):
    service = embed().ready()
    assert service.get("/api/documents") == {"documents": [], "next": None}
    cluster = service.post("/api/documents", DOCUMENTS)[0]["cluster"]
    for query in ("after=nonsense", "limit=0", "limit=1001", "order=oldest"):
        assert service.status_of(f"/api/clusters/{cluster}/documents?{query}") == 400
    for path in ("clusters/999", "stories/99999999999"):
        assert service.status_of(f"/api/{path}/documents") == 404
    members = f"clusters/{cluster}/documents?limit=1"
    first = service.get(f"/api/{members}&order=typical")
    second = service.get(f"/api/{members}&order=typical&after={first['next']}")
    assert second["documents"] not in ([], first["documents"])
    for method, path, status, advice in [
        ("GET", f"{members}&after={first['next']}", 400, "another order"),
        ("GET", "documents?cluster=0", 400, "cluster is not known here: use limit, after"),
        ("GET", f"clusters/{cluster}/documents?offset=20", 400, "use order, limit, after"),
        ("GET", "documents/a/b", 404, "%2F"),
        ("DELETE", "documents/d0", 405, "takes only GET"),
        ("PATCH", f"clusters/{cluster}", 400, "the body is missing"),
    ]:
        code, answer, _ = service.request(method, f"/api/{path}")
        assert code == status and advice in answer["error"]


def test_any_worker_knows_a_document_as_soon_as_it_is_answered(embed, stream):
    workers = [embed(*stream.arguments, "--keep-field", "title") for _ in range(2)]

    def roles():
        return {worker.ready().get("/api/status")["role"] for worker in workers}

    eventually(lambda: roles() == {"learning", "following"})
    workers[0].post("/api/documents", DOCUMENTS)
    for writer, reader in (workers, workers[::-1]):
        [answer] = writer.post("/api/documents", [{"id": "x", "tags": ["bread1"], "title": "X"}])
        found = reader.get("/api/documents/x")
        assert (found["cluster"], found["title"]) == (answer["cluster"], "X")
        members = reader.get(f"/api/clusters/{answer['cluster']}/documents")["documents"]
        assert members[0]["id"] == "x"
        writer.post("/api/documents", [{"id": "x", "deleted": True}])
        eventually(lambda reader=reader: reader.status_of("/api/documents/x") == 404)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_lines(folder / "in.jsonl", DOCUMENTS)
    place = ["--state", folder / "state"]
    answers = lines(run("cluster", folder / "in.jsonl", "--keep-field", "title", *place).stdout)
    return place, {answer["id"]: answer["cluster"] for answer in answers}


def test_the_command_lists_what_a_file_run_stored(archive, tmp_path):
    place, clusters = archive
    run("documents", *place, "-o", tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["id"]: int(row["cluster"]) for row in rows} == clusters
    assert all(row["title"] == f"Title {row['id']}" and row["label"] for row in rows)
    like = lines(run("documents", "--like", "d0", *place).stdout)
    assert [one["cluster"] for one in like] == [clusters["d0"]] * 10
    assert "nobody" in run("documents", "nobody", *place, code=1).stderr


@pytest.mark.parametrize("mode", [[], ["--stream"]])
def test_a_file_run_says_what_it_moved(tmp_path, mode):
    place, moved = ["--state", tmp_path / "state"], tmp_path / "moved.jsonl"
    for start, k in (0, 2), (400, 4):
        write_lines(tmp_path / "in.jsonl", topical(400, ["bread", "guitar", "go", "chess"], start))
        done = run("cluster", tmp_path / "in.jsonl", "--revisions", moved, "--k", k, *place, *mode)
        revisions = list(map(json.loads, moved.read_text().splitlines()))
    assert f"moved {len(revisions)} earlier documents" in done.stderr
    stored = {d["id"]: d["cluster"] for d in lines(run("documents", *place).stdout)}
    assert all(stored[one["id"]] == one["cluster"] for one in revisions)
    sizes = {one["cluster"]: one["size"] for one in lines(run("clusters", *place).stdout)}
    assert Counter(stored.values()) == sizes and min(sizes.values()) > 150


def test_the_command_says_why_documents_without_ids_are_not_listed(tmp_path):
    TagSetKMeans().fit([["bread", "yeast"]] * 9).save(tmp_path / "model")
    run("state", "import", tmp_path / "model", "--state", tmp_path / "state")
    assert "without ids" in run("documents", "--state", tmp_path / "state").stderr
