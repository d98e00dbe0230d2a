"""What a folder holds after answers were given, and after documents were deleted."""

import json
import signal
import subprocess

import pytest

from tests.support.documents import topical
from tests.support.processes import TAGSIM, environment, lines, run, write_lines


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_what_a_piped_run_has_answered_is_stored(tmp_path, stop):
    state, pipes = tmp_path / "state", dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(
        [*TAGSIM, "cluster", "-", "--state", state],
        env=environment(),
        # A shell's background job ignores Ctrl-C, and passes that on.
        **pipes,
    ) as process:
        process.stdin.write("".join(json.dumps(d) + "\n" for d in topical(600)).encode())
        process.stdin.flush()
        answered = {json.loads(process.stdout.readline())["cluster"] for _ in range(600)}
        process.send_signal(stop)
        process.wait(30)
    others = write_lines(tmp_path / "others.jsonl", topical(600, ["sail", "tea"], start=600))
    later = {a["cluster"] for a in lines(run("cluster", others, "--state", state).stdout)}
    assert len(answered) == 3
    assert not answered & later
    assert sum(c["size"] for c in lines(run("clusters", "--state", state).stdout)) == 1200


def test_a_deleted_documents_tags_leave_exports_at_once_and_the_folder_at_a_stop(serve, tmp_path):
    def holders(*paths):
        return [path.name for path in paths if b"secret" in path.read_bytes()]

    service, folder = serve().ready(), tmp_path / "tagsim-state"
    private = topical(100, ["secret"], start=1000)
    service.post("/api/documents", [*topical(500), *private, {"id": "e", "tags": ["secret-edit"]}])
    assert "secret" in str(service.get("/api/clusters"))
    removals = [{"id": d["id"], "deleted": True} for d in private]
    service.post("/api/documents", [*removals, {"id": "e", "tags": ["bread1"]}])
    run("state", "export", tmp_path / "export", "--state", folder)
    assert holders(*folder.iterdir())
    assert service.stop() == 0
    assert not holders(tmp_path / "export", *folder.iterdir())
    assert service.start().ready().get("/api/status")["documents"] == 501


def test_a_cluster_whose_documents_were_deleted_is_retired_without_their_tags(tmp_path):
    private, flags = topical(40, ["secret"], start=1000), ["--state", tmp_path / "state"]
    run("cluster", write_lines(tmp_path / "in", topical(300) + private), *flags)
    deletions = write_lines(tmp_path / "gone", [{"id": d["id"], "deleted": True} for d in private])
    run("cluster", deletions, *flags, "--events", tmp_path / "events")
    (retired,) = [u for u in lines((tmp_path / "events").read_text()) if u["event"] == "retired"]
    assert (retired["size"], retired["weight"], retired["label"], retired["tags"]) == (0, 0, "", [])


def test_an_output_may_not_be_the_configuration_and_an_unfilled_author_field_is_named(tmp_path):
    (config := tmp_path / "c.toml").write_text('author-field = "usr"')
    arguments = "cluster", write_lines(tmp_path / "in", topical(9)), "--config", config
    assert "is an input" in run(*arguments, "-o", config, code=2).stderr
    assert "No record has --author-field usr" in run(*arguments, code=1).stderr
