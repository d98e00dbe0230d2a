"""Documents' times through the commands and the API."""

import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.documents import topical
from tests.support.processes import lines, run, write_lines

FIRST = datetime(2005, 3, 1, tzinfo=UTC)
ARCHIVE = [
    document | {"time": (FIRST + timedelta(minutes=36 * number)).isoformat()}
    for number, document in enumerate(topical(2400) + topical(80, ["eclipse"], start=2400))
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    wrong = [d | {"time": "2999-01-01"} for d in topical(40, start=5000)]
    archive = write_lines(folder / "in.jsonl", ARCHIVE[:2000] + wrong + ARCHIVE[2000:])
    flags = "--state", folder / "state", "--events", folder / "events", "--half-life", "30d"
    done = run("cluster", archive, *flags)
    assert "Times in the future were ignored: 40." in done.stderr
    assert None not in {assignment["cluster"] for assignment in lines(done.stdout)}
    return folder


def test_births_are_dated_in_the_documents_time(folder):
    births = [u for u in lines((folder / "events").read_text()) if u["event"] == "created"]
    assert births[0]["document_time"][:7] == "2005-03"
    assert "2005-04-30" <= births[-1]["document_time"][:10] <= "2005-05-01"


def test_a_folder_and_a_service_tell_the_same_trends_and_history(folder, serve):
    now = lines(run("trends", "--state", folder / "state", "--limit", 2).stdout)
    assert [(row["label"][:7], row["tag"] is None) for row in now] == [
        ("eclipse", True),
        *[("eclipse", False)] * 2,
    ]
    days = lines(run("trends", "--state", folder / "state", "--by", "day").stdout)
    assert (days[0]["since"], days[0]["documents"]) == ("2005-04-30T00:00:00Z", 40)
    assert {row["label"][:7] for row in days} == {"eclipse"}

    service = serve("--state", folder / "state", "--half-life", "30d").ready()
    assert lines(run("trends", "--url", service.url, "--by", "day").stdout) == days
    history = f"/api/clusters/{now[0]['cluster']}/history"
    points = service.get(f"{history}?step=1d")["points"]
    expected = Counter(d["time"][:10] for d in ARCHIVE if d["label"] == "eclipse")
    assert {point["time"][:10]: point["documents"] for point in points} == expected
    assert service.get(history)["step"] == "1h"
    assert service.status_of(f"{history}?step=daily") == 400
    assert service.status_of("/api/trends?by=year") == 400
    assert service.status_of("/api/clusters/99/history") == 404


def test_a_named_cluster_rises_under_its_name(folder, tmp_path):
    state = shutil.copytree(folder / "state", tmp_path / "state")
    cluster = lines(run("trends", "--state", state).stdout)[0]["cluster"]
    run("curate", "name", cluster, "The eclipse", "--state", state)
    rows = lines(run("trends", "--state", state, "--limit", 1).stdout)
    assert [row["cluster_name"] for row in rows] == ["The eclipse", None]


def test_questions_to_a_folder_follow_aliases(folder):
    asked = run("related", "sun", "--state", folder / "state", "--alias", "sun=eclipse1")
    assert asked.stdout == run("related", "eclipse1", "--state", folder / "state").stdout != ""
