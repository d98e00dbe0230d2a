import gzip
from base64 import b64encode

import pytest

from tagsim.web.guard import guard
from tests.inputs.reading import json_lines
from tests.inputs.test_authors import account
from tests.inputs.test_sources import commit, version_1
from tests.support.documents import topical
from tests.support.processes import Service, eventually, run


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("api"), "--half-life", "off")
    try:
        service.ready().post("/api/documents", topical(1500))
        yield service
    finally:
        service.kill()


def test_before_anything_is_learned_nothing_fits(serve):
    service = serve().ready()
    assert service.post("/api/assign", {"tags": ["bread"]})["cluster"] is None
    assert service.get("/api/clusters") == service.post("/api/documents", []) == []
    assert service.get("/api/suggest?tag=bread")["suggestions"] == []
    assert service.status_of("/api/tags/bread") == service.status_of("/api/clusters/0") == 404


def test_assigning_learns_nothing(service):
    before = service.get("/api/status")["documents"]
    known, unknown = service.post("/api/assign", [{"tags": ["bread1", "new"]}, {"tags": ["new"]}])
    assert "bread" in service.get(f"/api/clusters/{known['cluster']}")["label"]
    assert unknown["cluster"] is None
    assert service.get("/api/status")["documents"] == before
    assert service.status_of("/api/tags/new") == 404


def test_a_bad_record_gets_an_error_in_its_place(service):
    body = b'{"id": 1, "tags": ["bread1"]}\nnonsense\n{"id": 2, "tags": ["bread2"]}'
    first, bad, last = service.post("/api/documents", body)
    assert (first["id"], bad["index"], last["id"]) == ("1", 1, "2")
    assert bad["error"]


def test_recent_documents_follow_edits_and_deletions(service):
    documents = [{"id": id, "tags": ["guitar1", "guitar2"]} for id in ("stays", "moves", "goes")]
    guitars = service.post("/api/documents", documents)[0]["cluster"]
    service.post(
        "/api/documents", [{"id": "moves", "tags": ["bread1"]}, {"id": "goes", "deleted": True}]
    )
    newest = service.get(f"/api/clusters/{guitars}")["recent"][0]
    assert (newest["id"], newest["tags"]) == ("stays", ["guitar1", "guitar2"])


@pytest.mark.parametrize(
    ("tag", "path"), [("ci/cd", "ci%2Fcd"), ("C#", "c%23"), ("面包", "%E9%9D%A2%E5%8C%85")]
)
def test_any_tag_can_be_looked_up(service, tag, path):
    service.post("/api/documents", [{"id": tag, "tags": [tag, "python1"]}])
    report = service.get(f"/api/tags/{path}")
    assert (report["tag"], report["count"], report["related"][0]["tag"]) == (tag, 1, "python1")


def test_search(service):
    results = [{"id": n, "text": text} for n, text in enumerate(["red car", "fast car", "big cat"])]
    answer = service.post("/api/search", {"query": "jaguar", "documents": results})
    assert answer["query"] == "jaguar"
    placed = [d for c in answer["clusters"] for d in c["documents"]] + answer["other"]
    assert sorted(document["id"] for document in placed) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status"),
    [
        ("GET", "/table/", None, {}, 404),
        ("GET", "/router/", None, {}, 404),
        ("GET", "/api/clusters/999", None, {}, 404),
        ("GET", "/api/clusters/-1", None, {}, 404),
        ("GET", "/api/tags/bread1?limit=many", None, {}, 400),
        ("GET", "/api/assign", None, {}, 405),
        ("POST", "/api/documents", b"{", {}, 400),
        ("POST", "/api/search", b"{", {}, 400),
        ("POST", "/api/documents", b"", {"Content-Length": str(10**9)}, 413),
        ("POST", "/api/assign", "bomb", {"Content-Encoding": "gzip"}, 413),
        ("POST", "/api/documents", topical(1), {"Origin": "https://other.example"}, 403),
        ("POST", "/api/documents", topical(1), {"Origin": "null"}, 403),
        ("GET", "/api/clusters", None, {"Sec-Fetch-Site": "same-site"}, 403),
        ("GET", "/api/clusters", None, {"Host": "rebound.example"}, 403),
        ("GET", "/metrics", None, {"Host": "127.0.0.1.rebound.example"}, 403),
    ],
)
def test_refusals_are_json(service, method, path, body, headers, status):
    body = gzip.compress(b" " * 20_000_000) if body == "bomb" else body
    answered, answer, sent = service.request(method, path, body, headers)
    assert answered == status
    assert answer["error"]
    assert "Access-Control-Allow-Origin" not in sent


def test_the_page_may_call_its_own_service(service):
    headers = {"Origin": service.url, "Sec-Fetch-Site": "same-origin"}
    assert service.request("POST", "/api/assign", {"tags": []}, headers)[0] == 200


def test_the_default_is_loopback_only(service):
    assert "Serving on http://127.0.0.1:" in service.log


def test_a_token_guards_all_but_metrics_and_health(serve):
    service = serve(env={"TAGSIM_TOKEN": "sesame"}).ready()
    assert [service.status_of(path) for path in ("/metrics", "/healthz")] == [200, 200]
    assert [service.status_of(path) for path in ("/", "/api/status", "/nothing")] == [401] * 3
    for header, status in [
        ("Bearer sesame", 200),
        ("Basic " + b64encode(b"anyone:sesame").decode(), 200),
        ("Bearer sesam", 401),
        ("Basic \xe9", 401),
    ]:
        assert service.request("GET", "/api/status", None, {"Authorization": header})[0] == status
    assert "401" in run("clusters", "--url", service.url, code=1).stderr
    run("clusters", "--url", service.url, env={"TAGSIM_TOKEN": "sesame"})
    assert "sesame" not in service.log + service.get("/metrics")


def test_beyond_loopback_nothing_else_is_open_without_a_token(embed, monkeypatch):
    # The guard is told of a wide address, while the socket stays on loopback.
    monkeypatch.setattr("tagsim.web.site.guard", lambda _, *rest: guard("0.0.0.0", *rest))
    service = embed().ready()
    assert [service.status_of(path) for path in ("/metrics", "/api/status")] == [200, 401]
    assert service.request("GET", "/api/status", None, {"Authorization": "Bearer "})[0] == 401


def test_tags_stay_text_in_the_metrics(serve):
    service, tag = serve().ready(), 'a"} 1\nfake_metric{b="\\'
    service.post("/api/documents", [{"id": n, "tags": [tag]} for n in range(20)])
    assert eventually(lambda: service.metric("tagsim_cluster_size")) == 20
    assert service.metric("fake_metric") == 0
    assert service.get("/api/clusters")[0]["label"] == tag


def test_the_metrics_hold_tags_only_for_those_who_have_the_token(serve):
    service, token = (
        serve(env={"TAGSIM_TOKEN": "sesame"}).ready(),
        {"Authorization": "Bearer sesame"},
    )
    service.request("POST", "/api/documents", [{"tags": ["private"]}] * 20, token)
    for path in ("/metrics", "/metrics?name[]=tagsim_cluster_size&name[]=tagsim_ready"):
        eventually(lambda path=path: "private" in service.request("GET", path, None, token)[1])
        assert "tagsim_ready 1" in service.get(path)
        assert "private" not in service.get(path)


def test_an_idempotency_key_makes_a_post_without_ids_count_once(service):
    def ids(tag, **headers):
        outcomes = service.request("POST", "/api/documents", [{"tags": [tag]}] * 2, headers)[1]
        return {outcome["id"] for outcome in outcomes}

    before, key = service.get("/api/status")["documents"], {"Idempotency-Key": "é 1"}
    first = ids("bread1", **key)
    assert ids("bread1", **key) == first
    others = [ids("bread2", **key), ids("bread1", **{"Idempotency-Key": "2"})]
    assert len(first.union(*others, ids("bread1"), ids("bread1"))) == 10
    assert service.get("/api/status")["documents"] == before + 10


def test_queries_follow_aliases_and_ignored_tags(serve):
    service = serve("--alias", "loaf=bread1", "--ignore-tag", "guitar1").ready()
    service.post("/api/documents", topical(600))
    assert service.get("/api/tags/Loaf") == service.get("/api/tags/bread1")
    assert service.status_of("/api/tags/guitar1") == 404
    suggested = service.get("/api/suggest?tag=loaf&tag=guitar1")
    assert suggested["suggestions"]
    assert suggested["cluster"] == service.get("/api/suggest?tag=bread1")["cluster"] is not None
    for command in ("related", "suggest"):
        assert "bread2" in run(command, "loaf", "--url", service.url).stdout


def test_sent_inputs_count_once_each_and_a_deleted_account_takes_its_posts(serve):
    service = serve().ready()

    def documents_after(records, *options):
        run("send", "-", "--url", service.url, *options, input=json_lines(records))
        return service.get("/api/status")["documents"]

    first, second = [{"tags": ["a"]}] * 2, [{"tags": ["b"]}, {"tags": ["a"]}]
    assert [documents_after(records) for records in (first, second, first)] == [2, 4, 4]
    post = commit("create", tags=["rye"])
    posts = [version_1(post), version_1(post | {"rkey": "4"}), version_1(post) | {"did": "other"}]
    assert documents_after(posts, "--source", "jetstream") == 7
    assert documents_after([account(version_1, status="deleted")], "--source", "jetstream") == 5
