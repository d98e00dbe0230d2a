"""Flat records are read by a kernel, and must give what decoding them whole gives."""

import json

import pytest

from tagsim.inputs.decoder import Decoder
from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.decoding.flat import flat_draft
from tagsim.inputs.options import InputOptions
from tests.inputs.reading import decode, documents, reasons

GOOD = b'{"id": "a", "tags": ["x"], "title": "Rye"}'
ODD = [
    *(b'{"id": %b, "tags": ["x"]}' % id for id in (b"7", b"-0", b"1.0", b"1e3", b'""', b"null")),
    *(b'{"id": %b, "tags": ["x"]}' % id for id in (b"9" * 30, rb'"\u00e9\n"', b"[1]")),
    b'{"id": "\xff", "tags": ["x"], "title": "\xff"}',
    *(b'{"id": "b", "tags": %b}' % tags for tags in (b'"x, y"', b"[1]", b'[["x"]]', b"{}", b"[]")),
    *(b'{"id": "b", "n": %b}' % n for n in (b"01", b"1.", b"-", b"1e", b"tru", b"nulll", b"[1,]")),
    *(b'{"id": "b", "title": %b}' % title for title in (b'""', b"null", b'{"a": null}', b"0")),
    b'{"id": "b", "id": "c", "tags": ["x"], "tags": ["y"]}',
    rb'{"\u0069d": "b", "tags": ["x"]}',
    b'{"id": "b", "tags": ["x"], "deep": %b}' % (b"[" * 70 + b"]" * 70),
    b'{"id": "b", "tags": ["x"], "inner": {"id": "c", "tags": ["y"]}}',
    b'{"id": "b", "tags": ["x"], "time": 1e999}',
    b'{"id": "b", "tags": ["x"], "deleted": true, "title": "gone"}',
    b'{"id": "b", "tags": ["a\tb"]}',
    b'{"id": "b", "tags": ["x"]} {}',
    b'{"id": "b", "tags": ["x"]]',
    b'{"id": "b", "tags": ["x"],}',
    b'{"id": "b", "tags": ["x',
    b'{"schema": null, "payload": {"id": "b", "tags": ["x"]}}',
    b'{"tagsim":"plain","id":"b","tags":["x"],"tagsim_fields":{"link":"l"}}',
    json.dumps({"id": "b", "tags": ["x"] * 10_001}).encode(),
    json.dumps({"id": "b" * 5000, "title": "é" * 5000}).encode(),
    b"",
    None,
]


def assert_read_as_if_decoded_whole(options, good, odd):
    quick, whole = (Decoder(InputOptions(**options)) for _ in range(2))
    assert not flat_draft(ByteStrings.of([good]), quick.mapping.flat)[1]
    whole.mapping.flat = None
    for records in [*([good, one, good] for one in odd), odd]:
        one, other = (d.decode(records, [b"key"] * len(records), str) for d in (quick, whole))
        assert documents(one) == documents(other), records
        assert reasons(one) == reasons(other), records
        fields = [list(b.documents.fields or [""] * len(b)) for b in (one, other)]
        assert fields[0] == fields[1], records


@pytest.mark.parametrize(
    "options", [{}, {"keep_fields": ("title", "tags")}, {"id_field": ("title",)}], ids=str
)
def test_odd_records_give_what_decoding_them_whole_gives(options):
    assert_read_as_if_decoded_whole(options, GOOD, ODD)


@pytest.mark.parametrize(
    "options",
    [
        {"id_field": ("a.b.id",), "tags_field": ("a.b.tags",), "keep_fields": ("a.b.title",)},
        {"tags_field": ("a.b.tags",), "keep_fields": ("a", "a.b", "c.d")},
        {"id_field": ("a.b.id",), "keep_fields": ("tags.x",)},
    ],
    ids=str,
)
def test_nested_fields_give_what_decoding_them_whole_gives(options):
    def nested(record):
        return b'{"a": {"tags": ["z"], "b": %b}, "id": "outer"}' % record

    no_objects = [b"null", b'["x"]', b'"x"', b"7", b"[%b]" % GOOD]
    # The kernel does not check the range of a number that nothing reads.
    inner = [record for record in ODD if record and b"1e999" not in record]
    odd = [*map(nested, inner + no_objects), *(b'{"a": %b}' % one for one in no_objects)]
    odd += [GOOD, b'{"a.b.id": 1, "a.b.tags": ["x"]}', b'{"a": {}, "c": {"d": 1}}', None]
    assert_read_as_if_decoded_whole(options, nested(GOOD), odd)


@pytest.mark.parametrize(
    "tag", [b"a\xff", b"caf\xe9", b"\xed\xa0\x80", rb"\ud800", rb"\udc00", rb"\ud800\u0041", rb"\x"]
)
def test_a_tag_that_is_no_text_rejects_its_record_alone(tag):
    batch = decode([{"id": 1, "tags": ["a"]}, b'{"tags": ["%s"]}' % tag, {"id": 3, "tags": ["é"]}])
    assert documents(batch) == [("1", ["a"]), ("3", ["é"])]
    assert list(reasons(batch)) == ["@1"]
