import gzip
import json
import os
import threading
import tracemalloc
from pathlib import Path

import pytest

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.files import read_files, read_labels
from tagsim.inputs.limits import MAX_RECORD_BYTES
from tagsim.inputs.options import InputOptions
from tagsim_core.tagsets import TagSets
from tests.inputs.forms import FORMS, corpus
from tests.inputs.reading import documents, json_lines, places, read, reasons

RECORDS = corpus(2 * BATCH_SIZE + 300)
LINE = '{"id": "a", "tags": ["bread"]}\n'


def columns(ids, tags):
    return ids, list(tags.spellings), tags.entries.tolist(), tags.bounds.tolist()


def assert_are_the_records(batches):
    parts = [RECORDS[start : start + BATCH_SIZE] for start in range(0, len(RECORDS), BATCH_SIZE)]
    assert [columns(batch.ids, batch.documents.tags) for batch in batches] == [
        columns([r["id"] for r in part], TagSets.of([r["tags"] for r in part])) for part in parts
    ]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_batches_and_reports_all_its_bytes(save, form):
    write, options = FORMS[form]
    path, progress = save("file", write(RECORDS)), []
    assert_are_the_records(read_files([path], InputOptions(**options), progress.append))
    assert sum(progress) == Path(path).stat().st_size


def test_batches_span_files(save):
    assert_are_the_records(
        read(
            save("a", json_lines(RECORDS[:4990])),
            save("empty", ""),
            save("b", FORMS["commas"][0](RECORDS[4990:10_100])),
            save("c", json.dumps(RECORDS[10_100:])),
        )
    )


def test_places(save):
    save("a.jsonl", '{"tags": ["x"]}\n\n{"id"\n{"tags": ["y"]}')
    save("b.json", '[{"tags": ["z"]}, 5]')
    batches = read("a.jsonl", "b.json", "./a.jsonl")
    assert places(*batches) == ["a.jsonl:1", "a.jsonl:4", "b.json#1", "a.jsonl:1", "a.jsonl:4"]
    assert list(reasons(*batches)) == ["a.jsonl:3", "b.json#2", "./a.jsonl:3"]


def test_a_long_run_of_bad_lines_is_reported_as_it_comes(save):
    batches = read(save("a.jsonl", LINE * 1000 + "junk\n" * 20_000 + LINE * 4001))
    assert [len(batch) for batch in batches if len(batch)] == [BATCH_SIZE, 1]
    assert len(reasons(*batches)) == 20_000
    assert max(len(batch.rejections) for batch in batches) < 2 * BATCH_SIZE


@pytest.mark.parametrize("before", ["", LINE])
def test_a_giant_line_does_not_fill_memory(save, before):
    with gzip.open(save("a.gz", ""), "wb", compresslevel=1) as file:
        file.writelines([before.encode(), b'{"id": "', *[b"x" * MAX_RECORD_BYTES] * 20])
        file.write(b'"}\n' + LINE.encode())
    tracemalloc.start()
    (batch,) = read("a.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(reasons(batch).values()) == ["the record is larger than 4 MiB"]
    assert batch.ids[-1] == "a" and peak < 12 * MAX_RECORD_BYTES


@pytest.mark.parametrize(
    ("first", "second"), [(LINE, LINE), ("id,tags\na,x|y\n", "a,z\n")], ids=["jsonl", "csv"]
)
def test_a_pipe_that_pauses_gives_what_has_come(first, second):
    reader, writer = os.pipe()
    os.write(writer, (first + second[:3]).encode())
    batches = read_files([f"/dev/fd/{reader}"], InputOptions())
    assert next(batches).ids == ["a"]
    os.write(writer, second[3:].encode())
    os.close(writer)
    assert [batch.ids for batch in batches] == [["a"]]
    os.close(reader)


@pytest.mark.parametrize("form", ["gzip", "parquet", "row per tag"])
def test_standard_input(form, monkeypatch):
    content = FORMS[form][0](RECORDS)
    reader, writer = os.pipe()

    def feed():
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(content.encode() if isinstance(content, str) else content)

    threading.Thread(target=feed).start()
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert_are_the_records(read("-"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1, "about": ["a"]}\n', "Fields seen: id, about"),
        ('{"id": 1, "tags": [{"code": "a"}]}\n' * 6000, r"Fields seen: id, tags\[\].code"),
        ('{"id": 1, "tags": "bread rye"}\n', "--tag-separator space"),
        ('[\n{"id": 1},\n{"id": 2},\n]', "file:4: .*trailing comma"),
        (gzip.compress(LINE.encode(), mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04", "not a readable workbook"),
        (LINE.encode("utf-16-le"), "--encoding utf-16"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_faults_of_a_whole_file_come_before_any_batch(save, content, message):
    with pytest.raises(TagsimError, match=message):
        next(read_files([save("file", content)], InputOptions()))


def test_a_missing_file_is_reported_before_any_batch(save):
    with pytest.raises(TagsimError, match="no file b"):
        next(read_files([save("a", LINE * 6000), "b"], InputOptions()))


@pytest.mark.parametrize(
    ("value", "cause"), [("NaN", "a.json:3: .*write null"), (r'"\ud83d!"', "half of a character")]
)
def test_an_array_that_is_no_json_is_refused_with_the_cause(value, cause, save):
    array = f'[\n{{"id": 1, "tags": ["a"]}},\n{{"id": 2, "tags": [{value}]}}\n]'
    with pytest.raises(TagsimError, match=cause):
        read(save("a.json", array))


def test_a_few_bad_or_untagged_records_stop_nothing(save):
    batches = read(save("a.jsonl", "junk\njunk\n" + LINE), save("b.jsonl", '{"id": "b"}'))
    assert documents(*batches) == [("a", ["bread"]), ("b", [])]


def test_labels_line_up_with_the_documents(save):
    records = [
        {"tags": ["a"], "kind": "food, drink"},
        {"tags": False, "kind": "rejected"},
        {"tags": ["a"], "kind": 7},
        {"tags": ["a"], "kind": {"not": "a label"}},
        {"kind": ["first", "second"]},
    ]
    paths = [save("a", json_lines(records)), save("b", "id,tag,Kind\n1,a,x y\n1,b,x y\n")]
    labels = read_labels(paths, InputOptions(ignored_tags=("7",)), "kind")
    assert labels == ["food, drink", "7", None, "first", "x y"]
