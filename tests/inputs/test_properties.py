"""Whatever comes in, every record has exactly one outcome."""

import json
from contextlib import suppress

import jmespath
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tagsim.errors import TagsimError
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.mapping.paths import compile_path
from tagsim.inputs.mapping.presets import SOURCES
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tests.inputs.reading import decode, documents, read, reasons

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)

NAMES = "id tags time deleted schema payload event name op after before commit collection href"
WORDS = ["d", "u", "update", "delete", "app.bsky.feed.post", "a b", "['a']", "{a,b}", "\ud800", ""]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS)


def objects(values, names=NAMES):
    return st.dictionaries(st.sampled_from(names.split()), values, max_size=5)


values = st.recursive(
    scalars | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | objects(inner),
    max_leaves=6,
)
jsons = (objects(values) | values).map(lambda value: json.dumps(value).encode())
records = st.lists(st.none() | st.binary(max_size=20) | jsons, max_size=6)


@pytest.mark.parametrize("source", [None, *SOURCES])
@seeded
@given(records, st.none() | st.binary(max_size=8) | jsons)
def test_each_record_has_one_outcome(source, values, key):
    batch = decode(values, [key] * len(values), source=source)
    assert len(batch) + len(batch.rejections) + batch.skipped == len(values)
    assert documents(decode(encode_records(batch), source=source)) == documents(batch)


@seeded
@given(records)
def test_the_typed_path_agrees_with_the_general_one(values):
    typed, general = decode(values), decode(values, tags_field="@.tags")
    # The typed path does not look into the fields that it ignores.
    if not any("JSON" in reason for reason in reasons(general).values()):
        assert (documents(typed), reasons(typed)) == (documents(general), reasons(general))
    assert reasons(typed).keys() <= reasons(general).keys()


@seeded
@given(st.binary(max_size=40) | jsons | st.lists(jsons).map(b"\n".join))
def test_any_body_is_answered(body):
    batch = Decoder(InputOptions()).decode_body(body, str)
    assert len(batch) or batch.rejections or body.strip() in (b"", b"[]")


EXPRESSIONS = [
    "a.b",
    "a[].b",
    "a[*].b",
    "a[].b[].a",
    "a[][]",
    "a[*].b[*]",
    "a || b.a",
    "a && !b",
    "a == 'd'",
    "a[].b | @",
    "a[0]",
]


@settings(seeded, max_examples=300)
@given(
    st.lists(
        st.recursive(
            st.sampled_from([None, 0, 1, False, True, "", "d"]),
            lambda inner: st.lists(inner, max_size=2) | objects(inner, "a b"),
        ).map(lambda value: {"a": value, "b": [value]}),
        max_size=3,
    )
)
def test_paths_mean_what_they_do_in_the_library(values):
    for expression in EXPRESSIONS:
        expected = [jmespath.search(expression, value) for value in values]
        assert json.dumps(compile_path(expression)(values)) == json.dumps(expected), expression


STARTS = [
    b"",
    b"id,tags\n",
    b"id\ttag\n",
    b"[",
    b'{"id": 1, "tags": ["a"]}\n',
    b"\x1f\x8b",
    b"PAR1",
    b"<posts>",
    b"<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>",
]
PARTS = [*(bytes([byte]) for byte in b'",\t\n\r[]{}<>a1 \0\xff'), b'<a tags="a">', b"<![", b"</dl>"]


@settings(seeded, max_examples=400)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PARTS), max_size=20).map(b"".join))
def test_any_file_is_read_or_refused_with_a_message(save, start, rest):
    with suppress(TagsimError):
        for batch in read(save("file", start + rest)):
            assert len(batch.ids) == len(batch.documents.tags) == len(batch.documents.times)
