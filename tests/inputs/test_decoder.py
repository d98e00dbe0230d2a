import json
import pickle
import subprocess
import sys
from math import isnan

import pytest

from tagsim.errors import TagsimError
from tagsim.inputs import limits
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tagsim_core.tagsets import TagSets
from tests.inputs.reading import decode, documents, reasons

GOOD = {"id": "good", "tags": ["bread"]}
NOON = 1777636800
# A path that is not the default takes records off the typed path without changing their meaning.
BOTH_PATHS = pytest.mark.parametrize("options", [{}, {"tags_field": "@.tags"}])


@BOTH_PATHS
def test_plain_records(options):
    batch = decode(
        [
            {"id": "a", "tags": ["bread", "yeast"], "payload": {"other": 1}},
            {"id": 0, "tags": [7, None, "x"]},
            {"id": "c", "tags": None},
            {"id": "d"},
            {"id": "e", "tags": "bread, wild yeast"},
            {"id": "a", "deleted": True, "tags": ["left", "over"]},
            b'\xef\xbb\xbf{"id": "f", "tags": ["marked"]}',
        ],
        **options,
    )
    assert documents(batch) == [
        ("a", ["bread", "yeast"]),
        ("0", ["7", "x"]),
        ("c", []),
        ("d", []),
        ("e", ["bread", "wild yeast"]),
        ("a", None),
        ("f", ["marked"]),
    ]
    assert "left" not in batch.documents.tags.spellings


def nested(depth):
    return b'{"id": "x", "other": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


BAD = {
    "empty": (b"", "empty"),
    "text": (b"bread", "not valid JSON"),
    "two objects": (b'{"id": "a"} {"id": "b"}', "share a line"),
    "list": (b'["a"]', "expected an object"),
    "null": (b"null", "expected an object"),
    "latin-1": (b'{"id": "a", "tags": ["\xe4"]}', "--encoding"),
    "surrogate": (b'{"id": "\\ud800 and more"}', "half of a character"),
    "cut emoji": (rb'{"id": "a", "tags": ["\ud83d"]}', "half of a character"),
    "whole emoji": (rb'{"id": "\ud83d\ude00 \\ud83d", "tags": [', "truncated"),
    "NaN": (b'{"id": "a", "score": NaN}', "write null"),
    "infinity": (b'{"id": "a", "score": -Infinity}', "write null"),
    "huge number": (b'{"id": ' + b"9" * 5000 + b"}", "out of range"),
    "boolean id": ({"id": True, "tags": ["x"]}, "as the id"),
    "float id": ({"id": 1.5}, "got 1.5"),
    "object tags": ({"id": "a", "tags": [{"code": "x"}]}, "tags[].code"),
    "false tags": ({"id": "a", "tags": False}, "as a tag"),
    "spaces": ({"id": "a", "tags": "wild yeast"}, "--tag-separator space"),
    "time": ({"id": "a", "tags": ["x"], "time": "01/02/2026"}, "--time-format"),
    "deleted": ({"id": "a", "deleted": "perhaps"}, "true or false"),
    "nameless deletion": ({"deleted": True}, "no id"),
    "keyless tombstone": (None, "no id"),
    "avro": (b"\0\0\0\0\1\2a", "--schema-registry"),
    "large": ({"id": "a", "other": "x" * limits.MAX_RECORD_BYTES}, "4 MiB"),
    "deep": (nested(limits.MAX_DEPTH + 1), "nested"),
    "bottomless": (b"[" * 100_000, "nested"),
    "many tags": ({"id": "a", "tags": ["x"] * (limits.MAX_TAGS + 1)}, "10000 tags"),
    "long tag": ({"id": "a", "tags": ["x" * (limits.MAX_TAG_LENGTH + 1)]}, "tag is longer"),
    "long id": ({"id": "x" * (limits.MAX_ID_LENGTH + 1), "tags": ["x"]}, "id is longer"),
}


@BOTH_PATHS
@pytest.mark.parametrize("case", BAD)
def test_a_bad_record_is_rejected_alone(case, options):
    record, reason = BAD[case]
    batch = decode([GOOD, record, GOOD], **options)
    assert documents(batch) == [("good", ["bread"])] * 2
    assert list(batch.documents.tags.spellings) == ["bread"]
    (rejection,) = batch.rejections
    assert (rejection.index, rejection.place) == (1, "@1")
    assert reason in rejection.reason


@BOTH_PATHS
def test_records_at_the_limits_are_accepted(options):
    records = [
        {"id": "x" * limits.MAX_ID_LENGTH, "tags": ["y" * limits.MAX_TAG_LENGTH]},
        {"id": "a", "tags": [f"t{n}" for n in range(limits.MAX_TAGS)]},
        {"id": "b", "text": '\\"[{' * 1000, "wide": [[]] * 1000},
        nested(limits.MAX_DEPTH),
    ]
    assert decode(records, **options).documents.tags.lengths.tolist() == [1, limits.MAX_TAGS, 0, 0]


def test_reasons_cannot_steer_a_terminal():
    (reason,) = reasons(decode([{"time": "\x1b[2J" * 100}])).values()
    assert "\x1b" not in reason and len(reason) <= 200


@pytest.mark.parametrize(
    "time",
    [
        "2026-05-01T12:00:00Z",
        "2026-05-01T14:00:00.000+02:00",
        "2026-05-01 12:00:00",
        "2026-05-01 12:00:00 UTC",
        *(NOON * 1000**power for power in range(4)),
        str(NOON * 1000),
        float(NOON),
    ],
)
def test_times(time):
    times = decode([{"time": time}, {}]).documents.times
    assert times[0] == NOON and isnan(times[1])


def test_times_can_be_ignored():
    assert isnan(decode([{"time": "noon"}], time_field="none").documents.times[0])


def test_the_key_and_then_the_position_stand_in_for_the_id():
    records = [GOOD, {"tags": ["a"]}, {"tags": ["b"]}, None, None, None, None]
    keys = [b"\xff", b"k1", None, b"k1", b'"k2"', {"id": 3, "shard": 1}, b"{4}"]
    assert documents(decode(records, keys)) == [
        ("good", ["bread"]),
        ("k1", ["a"]),
        ("@2", ["b"]),
        *((id, None) for id in ("k1", "k2", "3", "{4}")),
    ]


def test_paths():
    record = {
        "site": "cooking",
        "post": {"no": 7, "topics": [{"name": "bread"}, {}], "sent-at": NOON, "state": "live"},
        "more": "rye|spelt",
        "body": "<p>Day 3 of <a>#<span>sourdough</span></a> #हिन्दी #1</p>",
    }
    gone = record | {"post": {"no": 7, "state": "gone"}}
    batch = decode(
        [record, gone, {"site": "cooking"}],
        id_field=("site", "post.no"),
        tags_field=("post.topics[].name", "more"),
        hashtags_field="body",
        time_field="post.sent-at",
        deleted_field="post.state == 'gone'",
    )
    tags = ["bread", "rye", "spelt", "sourdough", "हिन्दी"]
    assert documents(batch) == [("cooking/7", tags), ("cooking/7", None)]
    assert batch.documents.times[0] == NOON
    assert reasons(batch) == {"@2": "there is no id at site, post.no"}


def test_a_path_that_fails_rejects_only_its_record():
    batch = decode([{"id": 1, "by": {"a": 1}}, {"id": 2, "by": 5}], tags_field="keys(by)")
    assert documents(batch) == [("1", ["a"])]
    assert "keys(by) failed" in reasons(batch)["@1"]


def test_a_malformed_path_is_reported_at_once():
    with pytest.raises(TagsimError, match="JMESPath"):
        Decoder(InputOptions(source="debezium", tags_field="tags[."))


def test_a_page_stands_or_falls_as_one_record():
    pages = [
        {"hits": [{"tags": ["a"]}, {"tags": ["b"]}]},
        {"hits": [GOOD, {"id": 1.5}, 7]},
        {"hits": []},
    ]
    batch = decode(pages, [b"k"] * 3, records_field="hits")
    assert documents(batch) == [("@0", ["a"]), ("@0#1", ["b"])]
    assert ([r.index for r in batch.rejections], batch.skipped) == ([1], 1)


@pytest.mark.parametrize("options", [{}, {"tags_field": "payload.tags"}])
def test_connect_envelopes_and_framed_json(options):
    envelope = {"schema": {"type": "struct"}, "payload": GOOD}
    records = [
        envelope,
        b"\0\0\0\0\7" + json.dumps(envelope).encode(),
        envelope | {"payload": None},
    ]
    batch = decode(records, [None, None, {"schema": None, "payload": "good"}], **options)
    assert documents(batch) == [("good", ["bread"]), ("good", ["bread"]), ("good", None)]


def test_aliases_and_ignored_tags():
    batch = decode(
        [{"tags": ["ToDo", "#JS", "web"]}, {"tags": ["later"]}, {"tags": ["ecma", "web"]}],
        aliases=("ecma=js", "js=JavaScript", "later=todo"),
        ignored_tags=("todo",),
    )
    expected = TagSets.of([["JavaScript", "web"], [], ["JavaScript", "web"]])
    tags = batch.documents.tags
    assert list(tags.spellings) == list(expected.spellings)
    assert (tags.entries.tolist(), tags.bounds.tolist()) == ([0, 1, 0, 1], [0, 2, 2, 4])


def test_untagged_documents_take_the_keywords_of_their_text():
    records = [GOOD | {"title": "guitars"}, {"id": 2, "title": "The guitars", "body": "strings"}]
    batch = decode(records, text_field=("title", "body"))
    assert documents(batch) == [("good", ["bread"]), ("2", ["guitar", "string"])]


def test_another_encoding():
    records = ['{"id": "ä"}'.encode("cp1252"), b'{"id": "\x81"}']
    batch = decode(records, encoding="cp1252")
    assert (batch.ids, list(reasons(batch))) == (["ä"], ["@1"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"source": "jetstream"},
        {"source": "debezium", "id_field": "no"},
        {"tags_field": "x[].y", "records_field": "tags", "time_field": "t", "encoding": "utf-16"},
    ],
)
def test_sent_records_are_not_mapped_again(options):
    records = [
        {"id": "ä", "tags": ["a b", "c,d"], "time": "9999-01-01"},
        {"id": "b", "time": NOON + 0.5},
        {"id": "ä", "deleted": True},
    ]
    batch = decode(records)
    sent = encode_records(batch)
    received = decode(sent, [id.encode() for id in batch.ids], **options)
    assert documents(received) == documents(batch)
    assert received.documents.times[:2].tolist() == batch.documents.times[:2].tolist()


@pytest.mark.parametrize(
    ("body", "ids", "rejected"),
    [
        (b'[{"id": 1}, 5, {"id": 2}]', ["1", "2"], [1]),
        (b'[\n{"id": 1},\n{"id": 2}\n]', ["1", "2"], []),
        (b'{"id": 1}\r\n\r\n{"id"\n{"id": 2}\n', ["1", "2"], [1]),
        (b'{"id"\n{"id"\n{"id": 2}\n', ["2"], [0, 1]),
        (b'\xef\xbb\xbf{\n "id": 1\n}', ["1"], []),
        (b'[{"id": 1}, {"id"', [], [0]),
        (b'[\n{"id": 1},\n{"id": 2}', [], [0]),
        (b"[]", [], []),
        (b"", [], []),
    ],
)
def test_http_bodies(body, ids, rejected):
    batch = Decoder(InputOptions()).decode_body(body, str)
    assert (batch.ids, [r.index for r in batch.rejections]) == (ids, rejected)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"data": [{"id": 1, "tags": ["x"]}], "next": null}', "--records-field data"),
        (b'{"data": {"id": 1, "tags": ["x"]}}', "--records-field data"),
        (b'{"id": 1}{"id": 2}', "--data-binary"),
        (b'[{"id": 1}, {"id": 2, "tags": NaN}]', "write null (byte 30)"),
        (b'{"a": {"b": [{"tags": ["x"]}]}}', "--records-field a.b"),
        ('{"id": 1}\n{"id": 2}\n'.encode("utf-16"), "--encoding"),
        ('[{"id": 1},\n{"id": 2}]'.encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_body_in_another_shape_is_refused_with_the_cause(body, reason):
    batch = Decoder(InputOptions()).decode_body(body, str)
    assert not batch.ids
    assert [reason in rejection.reason for rejection in batch.rejections] == [True]


def test_a_posted_record_with_nested_fields_is_no_wrapper():
    options = InputOptions(tags_field=("post.tags",))
    batch = Decoder(options).decode_body(b'{"post": {"tags": ["x"]}, "by": {"tags": ["y"]}}', str)
    assert documents(batch) == [("0", ["x"])]


@pytest.mark.parametrize("own", [{"id": "a"}, {"tags": ["y"]}])
def test_a_posted_document_may_hold_a_list_of_tagged_objects(own):
    body = json.dumps(own | {"replies": [{"id": 1, "tags": ["x"]}]}).encode()
    batch = Decoder(InputOptions()).decode_body(body, str)
    assert (len(batch.ids), batch.rejections) == (1, [])


@pytest.mark.parametrize(
    "options",
    [
        {"source": "myspace"},
        {"encoding": "hex"},
        {"aliases": ("js",)},
        {"aliases": ("a=b", "b=a")},
        {"text_field": "text", "language": "elvish"},
        {"schema_registry": "localhost:8081"},
        {"schema_registry": "http://me:hunter2@localhost"},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError) as error:
        InputOptions(**options)
    assert "hunter2" not in str(error.value)


def test_options_cross_to_another_process():
    options = InputOptions(tags_field=["a", "b"], aliases=("x=y",))
    assert pickle.loads(pickle.dumps(options)).tags_field == ("a", "b")


def test_heavy_libraries_load_only_when_needed(save):
    table = save("a.csv", "id,tags\n1,a|b\n")
    script = f"""
import sys, tagsim.commands.input_options
assert "numpy" not in sys.modules
from tagsim.inputs.files import InputOptions, read_files
list(read_files([{table!r}], InputOptions()))
assert not {{"numba", "scipy"}} & set(sys.modules)
list(read_files([{save("a.jsonl", json.dumps(GOOD))!r}], InputOptions()))
assert not {{"pyarrow", "fastavro", "regex"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_deferred_parts_of_numpy_are_not_imported_with_scipy_and_still_work():
    script = """
import sys
from tagsim.processes import defer_unused_imports
defer_unused_imports()
import numpy, scipy.sparse
assert not [name for name in sys.modules if name.startswith(("numpy.testing.", "numpy.f2py."))]
numpy.testing.assert_equal(1, 1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
