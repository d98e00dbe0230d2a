"""What each release stored opens whole. fixtures/README.md says how the states were made."""

import json
import shutil
from pathlib import Path

import pytest

from tests.state.fixtures.make import STILL, ask, change, replay
from tests.support.processes import run

pytestmark = [
    pytest.mark.parametrize("ending", ["stopped", "killed"]),
    pytest.mark.parametrize(
        "fixtures", sorted(Path(__file__).parent.glob("fixtures/v*")), ids=lambda path: path.name
    ),
]

# The definition of `trend` may change, and an import stamps its events with the present `time`.
UNSTABLE = {"trend", "time"}


def assert_same(found, released, path="", faded=1e-3):
    """Only the fields that the release had are compared."""
    if isinstance(released, dict):
        for key in released.keys() - UNSTABLE:
            assert_same(found[key], released[key], f"{path}/{key}", faded)
    elif isinstance(released, list):
        assert len(found) == len(released), path
        for index, pair in enumerate(zip(found, released, strict=True)):
            assert_same(*pair, f"{path}/{index}", faded)
    elif path.endswith(("/weight", "/count", "/explicit")):
        assert found == pytest.approx(released, rel=faded, abs=2e-4), path
    elif isinstance(released, float):
        assert found == pytest.approx(released, rel=1e-3, abs=2e-4), path
    else:
        assert found == released, path


def assert_opens_whole(serve, place, recorded, stream=None):
    released = json.loads(recorded.read_bytes())
    for event in released["opened"]["events"] + released["changed"]["events"]:
        if event["label"].startswith("sail"):
            # All of this topic's documents were deleted, so the next snapshot erases its tags.
            del event["label"], event["tags"]
    service = serve(*place, *released["flags"], *STILL).ready()
    # The release's clock was 16 documents behind, which here is 3% of a weight.
    faded = 0.05 if "--half-life" in released["flags"] else 1e-3
    assert_same(before := ask(service), released["opened"], faded=faded)
    assert_same(change(service, stream), released["assignments"])
    if "--half-life" in released["flags"]:
        # The edit is late, and now weighs less for that than it did.
        del released["changed"]["tags"]
        for cluster in released["changed"]["clusters"]:
            del cluster["weight"]
    assert_same(after := ask(service), released["changed"])

    assert after["status"]["documents"] == before["status"]["documents"] - 1
    assert sum(cluster["size"] for cluster in after["clusters"]) == after["status"]["documents"]
    sizes = {cluster["cluster"]: cluster["size"] for cluster in before["clusters"]}
    growth = {c["cluster"]: c["size"] - sizes[c["cluster"]] for c in after["clusters"]}
    # The edit moves a document from the first probe's cluster to the second's.
    assert [growth[probe["cluster"]] for probe in before["probes"][:4]] == [-1, 1, -1, 0]
    assert after["tags"]["to-edit"] is after["tags"]["to-delete"] is None


def test_a_folder_opens_whole(serve, tmp_path, fixtures, ending):
    state = shutil.copytree(fixtures / f"folder-{ending}", tmp_path / "state")
    assert_opens_whole(serve, ["--state", state], fixtures / f"folder-{ending}.answers.json")


def test_an_export_opens_whole(serve, tmp_path, fixtures, ending):
    place = ["--state", tmp_path / "state"]
    run("state", "import", fixtures / f"export-{ending}.state", *place)
    assert_opens_whole(serve, place, fixtures / f"export-{ending}.answers.json")


def test_a_kafka_state_opens_whole_and_goes_on_from_its_offsets(serve, stream, fixtures, ending):
    replay(json.loads((fixtures / f"kafka-{ending}.json").read_bytes()), stream)
    assert_opens_whole(serve, stream.arguments, fixtures / f"kafka-{ending}.answers.json", stream)
    # The whole input is on the topic again, and none of it may be answered twice.
    assert sorted(answer["id"] for answer in stream.read("assignments")) == ["deleted", "edited"]


def test_documents_without_stored_ids_are_found_and_listed_once_sent_again(
    embed, tmp_path, fixtures, ending
):
    state = shutil.copytree(fixtures / f"folder-{ending}", tmp_path / "state")
    flags = json.loads((fixtures / f"folder-{ending}.answers.json").read_bytes())["flags"]
    service = embed("--state", state, *flags, *STILL).ready()
    found, total = service.get("/api/documents/edited"), service.get("/api/status")["documents"]
    assert found["tags"] == ["bread0", "bread1", "to-edit"]

    def listed():
        page = service.get(f"/api/clusters/{found['cluster']}/documents?limit=1000")
        return "edited" in [one["id"] for one in page["documents"]]

    assert listed() == (fixtures.name != "v2")
    service.post("/api/documents", [{"id": "edited", "tags": found["tags"]}])
    assert listed() and service.get("/api/status")["documents"] == total
