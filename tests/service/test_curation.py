"""Curation through workers: in memory under faults, over HTTP, and on a folder."""

import asyncio
import threading
from contextlib import suppress
from itertools import product
from urllib.parse import quote

import pytest

from tagsim.state.transfer import load
from tagsim.worker import loop
from tagsim.worker.queries import QueryError
from tagsim_core import TagSetKMeans
from tagsim_core.curation.edits import Edit
from tagsim_core.tagsets import TagSets
from tests.support.documents import topical
from tests.support.driving import new_worker, running
from tests.support.embedded import ManualClock
from tests.support.memory import Fault, FaultyStore, Memory, MemoryStore
from tests.support.processes import lines, run, write_lines


def home(role, tag):
    return int(role.predict(TagSets.of([[tag]])).clusters[0])


async def leading(memory, clock, wrap=lambda store: store, alone=True):
    worker = new_worker(clock, half_life=None)
    return running(worker, await worker.leader(wrap(MemoryStore(memory)), alone=alone))


@pytest.mark.parametrize(("call", "before"), list(product(["commit", "put"], [True, False])))
async def test_an_edit_that_was_answered_outlasts_any_fault_and_is_made_once(call, before):
    memory, clock = Memory(), ManualClock()
    async with await leading(memory, clock) as first:
        await first.post(topical(600))
        await first.settle()
        bread, guitar = home(first.role, "bread1"), home(first.role, "guitar1")
    edits = [
        Edit("describe", bread, "Baking", id="1"),
        Edit("merge", bread, into=guitar, id="2"),
        Edit("rule", tag="python1", alias="snake", id="3"),
        Edit("unmerge", bread, id="4"),
        Edit("rule", tag="guitar1", id="5"),
    ]
    for number, edit in enumerate(edits):
        # Each is struck at each of its first calls, and then sent again, as a client would.
        for nth in 1, 2, 99:
            fault = Fault(call, nth, before, dies=True)
            async with await leading(memory, clock, lambda s, f=fault: FaultyStore(s, f)) as now:
                sent = asyncio.create_task(now.worker.curate(edit))
                await asyncio.wait([sent, now.task], return_when=asyncio.FIRST_COMPLETED)
                if not sent.cancel():
                    sent.result()
                    stored = (await load(MemoryStore(memory))).learner
                    assert (stored.curation.edits, stored.outdated) == (number + 1, False)
            with suppress(asyncio.CancelledError):
                now.task.exception()
        assert not sent.cancelled()
    assert stored.curation.names == {3: "Baking"}
    assert [home(stored, tag) for tag in ("bread1", "guitar1")] == [3, -1]
    told = [(u["event"], u["cluster"], u["name"]) for u in memory.read("clusters")]
    assert [one for one in told if one[0] in ("merged", "split")] == [
        ("merged", bread, "Baking"),
        ("split", 3, "Baking"),
    ]
    assert ("updated", bread, "Baking") in told


async def test_a_followers_edit_waits_for_a_leader_and_is_not_replayed_over_a_later_one():
    memory, clock = Memory(), ManualClock()
    async with await leading(memory, clock, alone=False) as leader:
        await leader.post(topical(600))
        await leader.settle()
    worker = new_worker(clock, half_life=None)
    async with running(worker, await worker.follower(MemoryStore(memory), range(1, 2))) as follower:
        sent = asyncio.create_task(worker.curate(Edit("describe", 0, "First", id="a")))
        await follower.settle()
        assert not sent.done()
        async with await leading(memory, clock, alone=False) as leader:
            assert (await sent).name == "First"
            with pytest.raises(QueryError, match="no cluster"):
                await worker.curate(Edit("describe", 99, "None", id="b"))
            await leader.worker.curate(Edit("describe", 0, "Second", id="c"))
        async with await leading(memory, clock, alone=False) as leader:
            await leader.settle()
            assert leader.role.head.curation.names == {0: "Second"}


@pytest.mark.parametrize("change", ["pin", "merge", "rule", None])
async def test_a_refit_in_flight_undoes_no_edit(change, monkeypatch):
    started, resume, refit = threading.Event(), threading.Event(), loop.refit

    def slow(evidence):
        started.set()
        resume.wait(30)
        return refit(evidence)

    async with await leading(Memory(), ManualClock()) as leader:
        await leader.post(documents := topical(3000))
        await leader.wait(40)
        bread, guitar = home(leader.role, "bread1"), home(leader.role, "guitar1")
        monkeypatch.setattr(loop, "refit", slow)
        # The running refit finds no bread, and so retires that cluster.
        await leader.post(
            [{"id": d["id"], "deleted": True} for d in documents if d["label"] == "bread"]
        )
        leader.worker.clock.seconds += 40
        await asyncio.to_thread(started.wait, 30)
        edit = {
            "pin": Edit("describe", bread, pinned=True),
            "merge": Edit("merge", guitar, into=bread),
            "rule": Edit("rule", tag="guitar1"),
            None: Edit("describe", bread, "Baking"),
        }[change]
        sent = asyncio.create_task(leader.worker.curate(edit))
        while not leader.role.head.curation.edits:
            await asyncio.sleep(0.001)
        resume.set()
        await sent
        while leader.role.model.seen < leader.role.state.learner.seen:
            await leader.settle()
        assert (bread in leader.role.model.ids) == (change in ("pin", "merge"))
        assert home(leader.role, "guitar1") == {"merge": bread, "rule": -1}.get(change, guitar)
        assert not leader.role.head.curation.names


def change(service, method, path, body=None, status=200, headers=None):
    code, answer, _ = service.request(method, f"/api/{path}", body, headers)
    assert code == status, answer
    return answer


def rule(tag):
    return f"tags/{quote(tag, safe='')}/rule"


def top_tags(service):
    return {tag["tag"] for cluster in service.get("/api/clusters") for tag in cluster["tags"]}


def test_each_change_shows_in_the_next_read_and_outlasts_a_kill(serve):
    service, documents = serve("--half-life", "off").ready(), topical(900)
    service.post("/api/documents", documents)
    bread, guitar = (service.get(f"/api/suggest?tag={t}1")["cluster"] for t in ("bread", "guitar"))
    either = sum(bool({"bread1", "bread2"} & set(d["tags"])) for d in documents)
    change(service, "PATCH", f"clusters/{guitar}", {"name": " Música <b> ", "pinned": True})
    assert change(service, "POST", f"clusters/{bread}/merge", {"into": guitar})["cluster"] == guitar
    change(service, "PUT", rule("bread1"), {"alias": "bread2"})
    change(service, "PUT", rule("Python1"), {"ignore": True})
    for _ in range(2):
        merged = service.get(f"/api/clusters/{bread}")
        assert (merged["cluster"], merged["name"], merged["pinned"]) == (guitar, "Música <b>", True)
        assert merged["size"] == sum(d["label"] != "python" for d in documents)
        assert not {"bread1", "python1"} & top_tags(service)
        aliased = service.get("/api/tags/bread1")
        assert (aliased["tag"], aliased["count"], aliased["documents"]) == (
            "bread2",
            either,
            either,
        )
        assert service.status_of("/api/tags/python1") == 404
        assert "python1" not in str(service.get("/api/suggest?tag=python2"))
        assert service.get("/api/curation") == {
            "names": [{"cluster": guitar, "name": "Música <b>"}],
            "pins": [guitar],
            "merges": [{"cluster": bread, "into": guitar, "name": None}],
            "rules": [
                {"tag": "bread1", "ignore": False, "alias": "bread2", "option": False},
                {"tag": "python1", "ignore": True, "alias": None, "option": False},
            ],
        }
        service.kill()
        service.start().ready()
    change(service, "PATCH", f"clusters/{guitar}", {"name": None, "pinned": False})
    assert change(service, "DELETE", f"clusters/{bread}/merge")["cluster"] == 3
    change(service, "DELETE", rule("bread1"))
    change(service, "DELETE", rule("python1"))
    assert {"bread1", "python1"} <= top_tags(service)
    assert not any(service.get("/api/curation").values())


def test_odd_tags_get_rules_and_bad_requests_change_nothing(embed):
    service, odd = embed().ready(), ["tcp/ip", "a/rule", "c#", "100%", "?x=1", "a\nb", "{x}", "猫"]
    service.post("/api/documents", [d | {"tags": d["tags"] + odd} for d in topical(60)])
    for tag in odd:
        assert service.get(f"/api/tags/{quote(tag, safe='')}")["tag"] == tag
        none = {"tag": tag, "ignore": False, "alias": None, "option": False}
        assert change(service, "GET", rule(tag)) == none
        ignored = change(service, "PUT", rule(tag), {"ignore": True})
        assert change(service, "GET", rule(tag)) == ignored == none | {"ignore": True}
        assert service.status_of(f"/api/tags/{quote(tag, safe='')}") == 404
    retry = {"Idempotency-Key": "once"}
    for _ in range(2):
        change(service, "DELETE", "tags/tcp/ip/rule", headers=retry)
    before = service.get("/api/curation")
    for status, method, path, body in [
        (404, "DELETE", "tags/tcp/ip/rule", None),
        (400, "PUT", "tags/x/rule", {}),
        (400, "PUT", "tags/x/rule", {"ignore": False}),
        (400, "PUT", "tags/x/rule", {"ignore": True, "alias": "y"}),
        (400, "PUT", "tags/x/rule", {"alias": ""}),
        (400, "PUT", "tags/x/rule", {"alias": "y" * 501}),
        (400, "PUT", "tags/x/rule", b"\xff"),
        (400, "PATCH", "clusters/0", {}),
        (400, "PATCH", "clusters/0", {"label": "x"}),
        (400, "PATCH", "clusters/0", {"name": "x" * 100_000}),
        (400, "PATCH", "clusters/0", {"name": "a\nb", "pinned": True}),
        (400, "PATCH", "clusters/0", {"name": "\ud800"}),
        (400, "PATCH", "clusters/0", {"pinned": "yes"}),
        (404, "PATCH", "clusters/99", {"pinned": True}),
        (404, "PATCH", f"clusters/{10**30}", {"pinned": True}),
        (404, "PATCH", "clusters/x", {"pinned": True}),
        (400, "POST", "clusters/0/merge", {"into": 0}),
        (400, "POST", "clusters/0/merge", {"into": True}),
        (404, "POST", "clusters/0/merge", {"into": 99}),
        (404, "DELETE", "clusters/0/merge", None),
    ]:
        assert change(service, method, path, body, status)["error"]
    for foreign in {"Origin": "http://other.example"}, {"Host": "other.example"}:
        change(service, "PATCH", "clusters/0", {"name": "x"}, 403, foreign)
        change(service, "DELETE", rule("c#"), None, 403, foreign)
    assert service.get("/api/curation") == before


def test_the_options_apply_to_what_was_learned_while_they_are_given(embed, tmp_path):
    first = embed().ready()
    first.post("/api/documents", topical(600))
    first.stop()
    second = embed("--ignore-tag", "bread1", "--alias", "bread2=loaf").ready()
    assert top_tags(second) & {"bread1", "bread2", "loaf"} == {"loaf"}
    change(second, "DELETE", rule("bread1"), status=409)
    second.stop()
    assert top_tags(embed().ready()) & {"bread1", "bread2", "loaf"} == {"bread1", "bread2"}


def test_the_commands_change_a_folder_and_an_export_carries_the_changes(embed, tmp_path):
    folder, documents = ["--state", tmp_path / "state"], topical(600)
    documents[0]["tags"].append("bread-2")
    run("cluster", write_lines(tmp_path / "in", documents), *folder)
    assert [(s["tag"], s["alias"]) for s in lines(run("synonyms", *folder).stdout)] == [
        ("bread-2", "bread2")
    ]
    assert lines(run("curate", "name", 0, "First", *folder).stdout)[0]["name"] == "First"
    assert lines(run("curate", "merge", 1, 0, *folder).stdout)[0]["cluster"] == 0
    assert "was merged into 0" in run("curate", "pin", 1, *folder, code=1).stderr
    assert "Nothing was changed" in run("curate", "alias", *"abba", *folder, code=1).stderr
    more = write_lines(tmp_path / "more", topical(300, start=600))
    assigned = lines(run("cluster", more, *folder, "--ignore-tag", "bread1").stdout)
    assert {one["cluster"] for one in assigned} == {0, 2}
    assert "bread1" not in run("clusters", *folder).stdout
    run("state", "export", tmp_path / "export", *folder)
    run("state", "import", tmp_path / "export", "--state", tmp_path / "copy")
    service = embed("--state", tmp_path / "copy").ready()
    assert "--url" in run("curate", "pin", 0, "--state", tmp_path / "copy", code=1).stderr
    run("curate", "alias", "a/b", "c", "d", "c", "--url", service.url)
    assert [
        list(row.values()) for row in lines(run("curate", "list", "--url", service.url).stdout)
    ] == [
        ["name", 0, None, "First", False],
        ["merge", 1, None, "0", False],
        ["alias", None, "a/b", "c", False],
        ["alias", None, "d", "c", False],
    ]
    assert lines(run("curate", "unmerge", 1, "--url", service.url).stdout)[0]["cluster"] == 3


def test_the_commands_say_which_of_several_rules_a_service_has_made(embed):
    service = embed("--ignore-tag", "spam").ready()
    service.post("/api/documents", topical(60))
    url = ["--url", service.url]
    done = run("curate", "alias", "a", "x", "spam", "x", "b", "x", "A", "y", *url, code=1)
    assert [(one["tag"], one["alias"]) for one in lines(done.stdout)] == [("a", "y"), ("b", "x")]
    assert "2 of 3 changes were made" in done.stderr and "'spam'" in done.stderr
    listed = lines(run("curate", "list", *url).stdout)
    assert {one["tag"]: one["option"] for one in listed} == {"a": False, "b": False, "spam": True}
    for path in "tags/spam", "tags/spam/history":
        assert change(service, "GET", path, status=404)["error"] == "The tag spam is ignored."
    for command in ["documents"], ["suggest"], ["curate", "ignore"]:
        assert "not valid UTF-8" in run(*command, "\udcff", *url, code=1).stderr


def test_python_and_a_folder_choose_a_story_under_the_rules(tmp_path):
    model = TagSetKMeans(stories=True).fit([["quake", "nepal"], ["bread", "rye"], ["go"]] * 20)
    quake = model.predict_story(["nepal"])
    model.alias_tag("tremor", "quake")
    model.ignore_tag("nepal")
    assert quake and [model.predict_story([tag]) for tag in ("nepal", "tremor")] == [None, quake]
    model.save(tmp_path / "model")
    run("state", "import", tmp_path / "model", "--state", tmp_path / "state")
    asked = write_lines(tmp_path / "in", [{"id": t, "tags": [t]} for t in ("nepal", "tremor")])
    assigned = lines(run("assign", asked, "--state", tmp_path / "state").stdout)
    assert [one["story"] for one in assigned] == [None, quake]
