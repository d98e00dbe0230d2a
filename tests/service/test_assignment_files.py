"""What `tagsim cluster` and `tagsim assign` write."""

import json
import shutil

import numpy as np
import pytest

from tagsim.commands import reading
from tagsim.errors import TagsimError
from tagsim.files.assignments import COLUMNS, Answers, open_assignments
from tagsim.files.csv_text import csv_lines
from tagsim.outputs import Assigned, Assignment, json_lines
from tagsim.state.transfer import read_export, read_folder
from tagsim_core import TagSetKMeans
from tagsim_core.model import Assignments
from tagsim_core.texts import Texts
from tests.support.documents import topical
from tests.support.english import with_texts
from tests.support.processes import run, write_lines
from tests.support.tables import read

DOCUMENTS = [d | {"title": f"題 {d['id']}"} for d in topical(300)]
NEW = [
    {"id": "007", "tags": ["bread1", "bread2"], "title": "Rye"},
    {"id": "1e5", "tags": ["sailing"]},
    {"id": "d1", "deleted": True},
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    kept = ["--keep-field", "title", "--keep-field", "label"]
    source = write_lines(folder / "in.jsonl", DOCUMENTS)
    run("cluster", source, "--state", folder / "state", "-o", folder / "out.csv", *kept)
    return folder


def on_disk(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def written(path, kept, fields, stories=False):
    ones = np.ones(len(fields), int)
    found = Assignments(4 * ones, 0.5 * ones, 0.9 * ones, 1)
    assigned = Assigned(Texts.of(list(map(str, range(len(fields))))), ones == 0, found)
    texts = Texts.of([json.dumps(one) if one else "" for one in fields])
    with open_assignments(path, kept, stories=stories, live=False) as write:
        write(Answers(assigned, {4: "bread"}, texts))
    return read(path)


def test_a_table_has_every_field_of_an_assignment():
    assert COLUMNS.keys() == {*Assignment.__struct_fields__, "label", "cluster_name"}


def test_a_table_has_each_documents_label_and_kept_fields(trained):
    rows = read(trained / "out.csv")
    assert list(rows[0]) == [*(c for c in COLUMNS if c != "cluster_name"), "title", "input_label"]
    assert [(r["id"], r["title"], r["input_label"]) for r in rows] == [
        (d["id"], d["title"], d["label"]) for d in DOCUMENTS
    ]
    assert all(row["label"].startswith(row["input_label"]) for row in rows)


def test_a_streamed_row_has_the_label_that_its_cluster_had_then(tmp_path):
    documents = topical(500) + topical(300, topics=["sailing"], start=500)
    source, events = write_lines(tmp_path / "in.jsonl", documents), tmp_path / "events.jsonl.gz"
    run("cluster", source, "--stream", "-o", tmp_path / "o.parquet", "--events", events)
    rows = read(tmp_path / "o.parquet")
    assert [row["id"] for row in rows] == [d["id"] for d in documents]
    announced = {(update["cluster"], update["label"]) for update in read(events)}
    assert {(row["cluster"], row["label"]) for row in rows} <= announced | {(None, None)}
    assert rows[-1]["label"].startswith("sailing")


@pytest.mark.parametrize("name", ["o.jsonl", "o.parquet"])
def test_no_kept_field_takes_the_place_of_another_field(tmp_path, name):
    fields = {"id": "x}\n", "input_id": 2, '100% "a"': ["b"]}
    full, empty = written(tmp_path / name, list(fields), [fields, None])
    assert (full["id"], full["input_input_id"], full["input_id"]) == ("0", "x}\n", 2)
    assert (full['100% "a"'], empty['100% "a"'], empty["id"]) == (["b"], None, "1")
    assert "story" not in full


def test_assign_repeats_the_final_model_and_changes_nothing(trained, tmp_path):
    before, source = on_disk(trained), trained / "in.jsonl"
    run("assign", source, "--state", trained / "state", "-o", tmp_path / "o.csv")
    shown = ["id", "cluster", "label", "similarity", "confidence", "model"]
    again, first = (
        [[row[name] for name in shown] for row in read(path)]
        for path in (tmp_path / "o.csv", trained / "out.csv")
    )
    assert again == first
    assert on_disk(trained) == before


def test_the_words_of_tagged_documents_count_in_the_table(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", with_texts(600))
    flags = ["--text-field", "text", "--state", tmp_path / "state", "-o", tmp_path / "o.jsonl"]
    run("cluster", source, "--k", 3, *flags)
    first = read(tmp_path / "o.jsonl")
    assert len({row["cluster"] for row in first}) == 3
    assert [row["cluster"] for row in first] == [row["cluster"] for row in first[:3]] * 200
    run("assign", source, *flags)
    assert read(tmp_path / "o.jsonl") == first


def test_a_service_and_its_folder_assign_alike_and_learn_nothing(trained, tmp_path, embed):
    state = shutil.copytree(trained / "state", tmp_path / "state")
    service = embed("--state", state).ready()
    service.post("/api/documents", topical(1, start=300))
    source, places = write_lines(tmp_path / "new.jsonl", NEW), []
    for place in (["--url", service.url], ["--state", state]):
        run("assign", source, *place, "--keep-field", "title", "-o", tmp_path / "o.parquet")
        places.append(rows := read(tmp_path / "o.parquet"))
        assert [(r["id"], r["title"], (r["label"] or "")[:5], r["deleted"]) for r in rows] == [
            ("007", "Rye", "bread", False),
            ("1e5", None, "", False),
            ("d1", None, "", True),
        ]
    assert [(r["cluster"], r["story"]) for r in places[0]] == [
        (r["cluster"], r["story"]) for r in places[1]
    ]
    assert service.get("/api/status")["documents"] == 301
    # A copy is as a killed service leaves its folder: with the last post only in the log.
    killed = shutil.copytree(state, tmp_path / "killed")
    before = on_disk(killed)
    assert (read_folder(killed).learner.documents, on_disk(killed)) == (301, before)


def test_a_clusters_name_is_in_every_table(trained, tmp_path, embed):
    state = shutil.copytree(trained / "state", tmp_path / "state")
    cluster, source = read(trained / "out.csv")[0]["cluster"], trained / "in.jsonl"
    run("curate", "name", cluster, "Mine", "--state", state)

    def check(name, *command):
        run(*command, "-o", tmp_path / name)
        rows = read(tmp_path / name)
        assert list(rows[0])[2:4] == ["label", "cluster_name"]
        found = {(str(row["cluster"]) == cluster, row["cluster_name"] or None) for row in rows}
        assert found == {(True, "Mine"), (False, None)}

    check("assigned.csv", "assign", source, "--state", state)
    check("listed.csv", "documents", "--state", state)
    check("clustered.parquet", "cluster", source, "--state", state)
    check("served.csv", "assign", source, "--url", embed("--state", state).ready().url)


def test_assign_counts_the_documents_that_have_no_tags(trained, tmp_path):
    source = write_lines(tmp_path / "new.jsonl", [*NEW, {"id": "bare", "title": "Rye"}])
    said = run("assign", source, "--state", trained / "state").stderr
    assert "without tags: 1. If the model was made with --text-field" in said


def test_without_a_folder_or_a_service_the_error_names_both_options(monkeypatch):
    monkeypatch.setattr(reading, "LOCAL_URL", "http://[")  # No connection is tried.
    with pytest.raises(TagsimError, match="folder with --state, or a service with --url"):
        reading.Where().ask("/api/clusters")


def test_assign_makes_no_state_and_no_output_where_there_is_no_model(trained, tmp_path):
    flags = ["--state", tmp_path / "none", "-o", tmp_path / "o.csv"]
    assert "holds no state" in run("assign", trained / "in.jsonl", *flags, code=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_state_is_called_that(trained, tmp_path):
    blobs = [next(trained.glob(f"state/{kind}-*")).read_bytes() for kind in ("model", "snapshot")]
    for content in (b"", b"id,tags\n", b"TAGSIM_BROKERS=localhost:9092\n", blobs[0], blobs[1][:99]):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(TagsimError, match="file is no state") as caught:
            read_export(tmp_path / "file")
        assert "damaged" not in str(caught.value)


def test_python_fits_the_model_of_the_command_and_it_starts_a_service(trained, tmp_path, embed):
    tags, ids = ([d[name] for d in DOCUMENTS] for name in ("tags", "id"))
    model = TagSetKMeans().fit(tags, ids=ids)
    assert model.labels_.tolist() == [int(row["cluster"]) for row in read(trained / "out.csv")]
    model.save(tmp_path / "saved")
    run("state", "import", tmp_path / "saved", "--state", tmp_path / "state")
    service = embed("--state", tmp_path / "state").ready()
    assert {c["cluster"]: c["label"] for c in service.get("/api/clusters")} == model.labels
    (answer,) = service.post("/api/documents", [{"id": "d0", "tags": ["bread1", "rye"]}])
    assert answer["cluster"] == model.predict_one(["bread1"])
    run("state", "export", tmp_path / "exported", "--state", tmp_path / "state")
    back = TagSetKMeans.load(tmp_path / "exported")
    assert back.document("d0")["tags"] == ["bread1", "rye"]
    assert sum(cluster.size for cluster in back.clusters()) == 300


@pytest.mark.parametrize(
    "ids", [["a", "1", "é" * 9], ['a"b', "\\", "\n\0"], ["=1", "-1", "題"], []]
)
@pytest.mark.parametrize("most", [5, 2**50])
def test_text_made_in_columns_is_that_of_the_records(tmp_path, ids, most):
    rng, ids = np.random.default_rng(0), ids * 100
    named = rng.integers(-1, 5, (2, len(ids))) * rng.choice([1, most // 5], (2, len(ids)))
    fractions = rng.choice([0, 1, 4e-5, 1e-4, 0.12345, 0.5], (2, len(ids))).astype(np.float32)
    found = Assignments(named[0].clip(-1), *fractions, 7, named[1].clip(-1))
    assigned = Assigned(Texts.of(ids), rng.random(len(ids)) < 0.1, found)
    records = assigned.records()
    assert assigned.lines().data == json_lines(records)
    with open_assignments(tmp_path / "o.csv", [], stories=True, live=False, named=True) as write:
        write(Answers(assigned, {}, None))
    columns = [[name] + [getattr(record, name, None) for record in records] for name in COLUMNS]
    assert (tmp_path / "o.csv").read_bytes()[3:] == csv_lines(columns, ",")
