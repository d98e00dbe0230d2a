import json
import os
import pty
import select
import signal
import subprocess
from collections import Counter

import pytest

from tests.support.documents import topical
from tests.support.processes import TAGSIM, environment, lines, run, write_lines

DOCUMENTS = topical(7000)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("corpus") / "in.jsonl", DOCUMENTS)


@pytest.fixture(scope="module")
def trained(corpus):
    run("cluster", corpus, "--state", corpus.parent / "state", "--half-life", "off")
    return corpus.parent / "state"


@pytest.mark.parametrize("mode", [[], ["--stream"]])
def test_one_assignment_a_document_in_order_and_the_same_each_time(corpus, tmp_path, mode):
    events = tmp_path / "events.jsonl"
    done = run("cluster", corpus, *mode, "--events", events)
    assignments, updates = lines(done.stdout), lines(events.read_text())
    assert [a["id"] for a in assignments] == [d["id"] for d in DOCUMENTS]
    assert assignments[0].keys() == {"id", "cluster", "similarity", "model", "confidence", "story"}
    assert (
        len({(d["label"], a["cluster"]) for d, a in zip(DOCUMENTS, assignments, strict=True)}) == 3
    )
    assert (len({a["model"] for a in assignments}) > 1) == bool(mode)
    assert {u["cluster"]: u["size"] for u in updates} == Counter(a["cluster"] for a in assignments)
    assert "7,000 documents" in done.stderr
    assert run("cluster", corpus, *mode).stdout == done.stdout


def test_bad_rows_are_reported_and_deletions_answered():
    records = [*map(json.dumps, topical(50)), "oops", '{"id": 7, "deleted": true}']
    done = run("cluster", "-", input="\n".join(records))
    last = lines(done.stdout)[-1]
    assert (last["id"], last["cluster"], last["deleted"]) == ("7", None, True)
    assert ":51" in done.stderr
    assert "51 documents, 1 rejected" in done.stderr


def test_a_half_life_in_time_says_when_there_are_no_times(corpus):
    assert "--time-field" in run("cluster", corpus, "--half-life", "6h").stderr


def test_an_empty_file_gives_no_assignments(tmp_path):
    assert run("cluster", write_lines(tmp_path / "empty.jsonl", [])).stdout == ""


def test_no_failure_empties_a_file(corpus, tmp_path):
    kept = write_lines(tmp_path / "kept.jsonl", [1])
    run("cluster", tmp_path / "missing.jsonl", "-o", kept, code=1)
    run("cluster", kept, "-o", kept, code=2)
    run("cluster", corpus, "-o", kept, "--k", "0", code=2)
    assert kept.read_text() == "1\n"


def test_flags_beat_the_environment_which_beats_the_config_file(corpus, tmp_path):
    config = tmp_path / "tagsim.toml"
    config.write_text('k = 1\nhalf-life = "off"\nport = 1234\n')
    count = lambda done: len({a["cluster"] for a in lines(done.stdout)} - {None})  # noqa: E731
    assert count(run("cluster", corpus, "--config", config)) == 1
    assert count(run("cluster", corpus, "--config", config, env={"TAGSIM_K": "2"})) == 2
    assert count(run("cluster", corpus, "--config", config, "--k", 3, env={"TAGSIM_K": "2"})) == 3
    config.write_text("kay = 3\n")
    assert "kay" in run("cluster", corpus, "--config", config, code=2).stderr


def start(*arguments, **pipes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | pipes
    return subprocess.Popen([*TAGSIM, *map(str, arguments)], env=environment(), **pipes)


def test_a_paused_pipe_is_answered_and_ctrl_c_is_quiet():
    with start("cluster", "-") as process:
        process.stdin.write("".join(json.dumps(d) + "\n" for d in topical(10)).encode())
        process.stdin.flush()
        assert [json.loads(process.stdout.readline())["id"] for _ in range(10)][-1] == "d9"
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()


def test_a_closed_pipe_is_quiet(corpus):
    with start("cluster", corpus) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_gets_tags_as_text(tmp_path):
    tags = ["\x1b]0;title\x07", "[bold red]x"]
    path = write_lines(
        tmp_path / "in.jsonl", [{"id": f"\x1b[2J{n}", "tags": tags} for n in range(9)]
    )
    screen, terminal = pty.openpty()
    with start("cluster", path, stdout=terminal, stderr=terminal) as process:
        shown = b""
        while process.poll() is None or select.select([screen], [], [], 0)[0]:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    assert b"[bold red]x" in shown
    assert b"\\x1b]0;title" in shown
    assert b"\x1b]0" not in shown
    assert b"\x1b[2J" not in shown


def test_a_saved_model_lists_its_clusters_related_tags_and_suggestions(trained):
    clusters = lines(run("clusters", "--state", trained).stdout)
    assert {c["label"][:5]: c["size"] for c in clusters} == Counter(
        d["label"][:5] for d in DOCUMENTS
    )
    holders = [{d["id"] for d in DOCUMENTS if tag in d["tags"]} for tag in ("bread0", "bread1")]
    related = {r["tag"]: r for r in lines(run("related", "#BREAD0", "--state", trained).stdout)}
    assert related.keys() == {f"bread{n}" for n in range(1, 8)}
    jaccard = len(holders[0] & holders[1]) / len(holders[0] | holders[1])
    assert related["bread1"]["explicit"] == round(jaccard, 4) < related["bread1"]["implicit"]
    suggested = lines(run("suggest", "guitar0", "guitar1", "--state", trained).stdout)
    assert {s["tag"] for s in suggested} == {f"guitar{n}" for n in range(2, 8)}
    assert "No document" in run("related", "nothing", "--state", trained, code=1).stderr


def test_a_second_run_goes_on_with_the_same_ids(corpus, tmp_path):
    first = lines(run("cluster", corpus, "--state", tmp_path / "state").stdout)
    again = write_lines(tmp_path / "again.jsonl", DOCUMENTS[:100])
    second = lines(run("cluster", again, "--state", tmp_path / "state").stdout)
    assert [a["cluster"] for a in second] == [a["cluster"] for a in first[:100]]
    assert (
        sum(c["size"] for c in lines(run("clusters", "--state", tmp_path / "state").stdout)) == 7000
    )


def test_the_demo_finds_debians_games():
    assert any("game" in cluster["label"] for cluster in lines(run("demo").stdout))


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numpy"), (["serve", "--help"], "numpy"), (["cluster", "-"], "faust river")],
)
def test_commands_import_only_what_they_use(arguments, unwanted):
    done = run(*arguments, input=json.dumps(DOCUMENTS[0]), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & set(unwanted.split())
