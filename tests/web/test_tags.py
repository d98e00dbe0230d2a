"""Finding tags, their exact numbers and histories, and the stream's totals."""

from datetime import datetime
from urllib.parse import quote

import pytest

from tests.support.documents import topical
from tests.support.processes import eventually

DAYS = ["2024-05-01T10:00:00Z"] * 30 + ["2024-05-03T10:00:00Z"] * 10
GRILLS = [
    {
        "id": f"g{n}",
        "tags": ["Grilling", "charcoal", "gas\ngrill" if n < 5 else "smoke"],
        "time": day,
    }
    for n, day in enumerate(DAYS)
]


@pytest.fixture
def service(embed):
    service = embed("--half-life", 500, "--alias", "bbq=grilling", "--ignore-tag", "spam").ready()
    others = [document | {"time": DAYS[-1]} for document in topical(600)]
    service.post("/api/documents", [*GRILLS, *others, {"id": "bare", "tags": []}])
    return service


def test_any_tag_is_found_by_a_part_of_any_spelling(service):
    def found(text):
        return [one["tag"] for one in service.get(f"/api/tags?q={quote(text)}")["tags"]]

    assert found("grill") == found("#GRILL") == found("ｇｒｉｌｌ") == ["Grilling", "gas\ngrill"]
    assert found("bbq") == ["Grilling"]
    assert found("unheard") == []
    assert len(service.get("/api/tags?limit=3")["tags"]) == 3
    [bread] = service.get("/api/tags?q=bread1")["tags"]
    assert bread["cluster"] == service.get("/api/suggest?tag=bread1")["cluster"] is not None


def test_a_tag_s_documents_do_not_fade_and_follow_deletions(service):
    tag = service.get("/api/tags/grilling")
    assert tag["count"] < tag["documents"] == 40
    assert service.get("/api/tags/gas%0Agrill")["documents"] == 5
    service.post("/api/documents", [{"id": "g0", "deleted": True}])
    assert service.get("/api/tags?q=grilling")["tags"][0]["documents"] == 39


def test_tags_and_stories_have_histories(service):
    [story] = {one["story"] for one in service.post("/api/assign", GRILLS[-2:])}
    for path in ("tags/bbq", f"stories/{story}"):
        points = service.get(f"/api/{path}/history?step=1d")["points"]
        assert [(p["time"][:10], p["documents"]) for p in points] == [
            ("2024-05-01", 30),
            ("2024-05-03", 10),
        ]
    assert service.status_of("/api/tags/unheard/history") == 404


def test_suggest_names_the_tags_that_it_cannot_use(service):
    answer = service.get("/api/suggest?tag=bbq&tag=yeest&tag=%23Charcoal&tag=spam&tag=yeest")
    assert answer["unknown"] == ["yeest", "spam"]


def test_the_totals_add_up_and_a_lone_document_is_the_last(service):
    def arrival():
        return datetime.fromisoformat(service.get("/api/overview")["last_arrival"])

    totals, clusters = service.get("/api/overview"), service.get("/api/clusters")
    assert totals["unassigned"] >= 1
    assert totals["unassigned"] + sum(cluster["size"] for cluster in clusters) == 641
    assert totals["documents"] == totals["remembered"] == 641
    before = arrival()
    eventually(lambda: service.post("/api/documents", GRILLS[:1]) and arrival() > before)
