"""Words and an encoder, through the commands and the service."""

import shutil
from functools import partial

import pytest

from tagsim.inputs.options import InputOptions
from tagsim.worker.loop import Worker
from tagsim.worker.metrics import Metrics
from tagsim_core.options import Options
from tagsim_core.tuning import Encoding, Tuning
from tests.support.driving import running
from tests.support.embedded import ManualClock
from tests.support.english import UNSEEN, english, with_texts
from tests.support.memory import Memory, MemoryStore
from tests.support.processes import lines, run, write_lines

RECORDS, TEXT = with_texts(600), ["--text-field", "text"]
NEW = [{"id": tag, "tags": [tag], "text": ""} for tag in UNSEEN]


def clusters(assignments):
    return [one["cluster"] for one in assignments]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, minilm):
    folder = tmp_path_factory.mktemp("trained")
    source = write_lines(folder / "in.jsonl", RECORDS)
    done = run("cluster", source, "--k", 3, *TEXT, "--encoder", minilm, "--state", folder / "state")
    return folder / "state", clusters(lines(done.stdout))


def test_assign_places_documents_as_cluster_did_and_new_tags_too(trained, tmp_path):
    state, found = trained
    assert found == found[:3] * 200 and len(set(found)) == 3
    source = write_lines(tmp_path / "in.jsonl", RECORDS + NEW)
    assert clusters(lines(run("assign", source, *TEXT, "--state", state).stdout)) == found[:3] * 201


def test_a_state_downloads_nothing_and_needs_its_encoder_only_for_new_tags(trained, tmp_path):
    elsewhere = partial(run, env={"HF_HUB_CACHE": str(tmp_path / "hub")})
    assert len(lines(elsewhere("clusters", "--state", trained[0]).stdout)) == 3
    done = elsewhere("assign", write_lines(tmp_path / "in", NEW), "--state", trained[0], code=1)
    assert "Pass --encoder Xenova/all-MiniLM-L6-v2" in done.stderr
    assert not (tmp_path / "hub").exists()


def test_a_correction_that_lacks_the_encoder_is_not_stored(trained, tmp_path):
    state = ["--state", shutil.copytree(trained[0], tmp_path / "state")]
    elsewhere = partial(run, "curate", env={"HF_HUB_CACHE": str(tmp_path / "hub")})
    assert "Pass --encoder" in elsewhere("ignore", "bread", *state, code=1).stderr
    elsewhere("name", trained[1][0], "Baking", *state)
    assert [one["change"] for one in lines(elsewhere("list", *state).stdout)] == ["name"]


def test_options_that_the_state_was_made_with_are_missed_aloud(trained, tmp_path, minilm):
    state = ["--state", shutil.copytree(trained[0], tmp_path / "state")]
    source = write_lines(tmp_path / "in.jsonl", RECORDS[:30])
    assert "was made with --text-field" in run("assign", source, *state).stderr
    done = run("cluster", source, "--k", 3, *TEXT, *state)
    assert done.stderr.count(f"was made with --encoder '{minilm}'") == 1
    done = run("assign", source, *TEXT, *state, "--encoder", minilm)
    assert "--encoder changes nothing" in done.stderr and "--text-field" not in done.stderr


def test_without_the_option_no_encoder_is_imported(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", english(10))
    imports = run("cluster", source, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "numba" in imports and "onnxruntime" not in imports and "huggingface" not in imports


def test_a_service_encodes_beside_its_loop_and_keeps_both_views(embed, minilm, encoded):
    service = embed("--k", 3, *TEXT, "--encoder", minilm).ready()
    found = clusters(service.post("/api/documents", RECORDS))
    assert found == found[:3] * 200 and len(set(found)) == 3
    assert service.get("/api/suggest?tag=trumpet")["cluster"] == found[1]
    assert clusters(service.post("/api/documents", NEW[:2])) == found[:2]
    assert service.stop() == 0
    assert clusters(service.start().ready().post("/api/assign", RECORDS + NEW)) == found[:3] * 201
    assert {name.partition("_")[0] for _, name in encoded} == {"asyncio", "encoder"}
    assert len(encoded) == len(dict(encoded))


async def test_a_service_refits_until_it_has_encoded_every_tag(minilm, encoded):
    options = Options(k=3, encoder=minilm, tuning=Tuning(encoding=Encoding(live_tags=(5, 5))))
    worker = Worker(options, InputOptions(), 60, ManualClock(), Metrics())
    async with running(worker, await worker.leader(MemoryStore(Memory()), alone=True)) as session:
        await session.post(english(90))
        await session.wait(20)
        assert (session.role.model.number, session.role.model.space.projection.postponed) == (5, 0)
    assert len(encoded) == 24
