import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagsim.inputs.decoder import Decoder
from tagsim.inputs.limits import MAX_KEPT_BYTES
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tests.inputs.reading import decode, json_lines, read

RECORDS = [
    {"id": "a", "tags": "rye,bread", "title": 'Süß "rye"'},
    {"id": "b", "tags": "oat,bread", "title": None},
]
KEPT = ['{"Title":"Süß \\"rye\\""}', ""]


def kept(batch):
    return list(batch.documents.fields)


def test_every_table_keeps_a_field_under_the_name_that_the_user_gave(save):
    pq.write_table(pa.Table.from_pylist(RECORDS), "a.parquet")
    paths = [
        save("a.csv", 'id,tags,title\na,rye,"Süß ""rye"""\nb,oat,\n'),
        "a.parquet",
        save("a.html", '<DL><A HREF="a" TAGS="rye">Süß "rye"</A><A HREF="b" TAGS="oat"></A>'),
        save("a.xml", """<posts><row Id="a" Tags="rye" Title='Süß "rye"'/><row Id="b"/></posts>"""),
    ]
    for path in paths:
        assert kept(*read(path, keep_fields="Title")) == KEPT, path


def test_records_keep_paths_with_their_types_wherever_they_come_from(save):
    records = [
        {"id": 1, "tags": ["a"], "post": {"votes": 0, "by": ["x"]}},
        {"id": 2, "tags": 1.5, "post": {"votes": 1}},
        {"id": 3, "deleted": True, "post": {"votes": 2}},
    ]
    options = {"keep_fields": ("post.votes", "post.by")}
    body = Decoder(InputOptions(**options)).decode_body(json.dumps(records).encode(), str)
    file = read(save("a.jsonl", json_lines(records)), **options)
    for batch in (decode(records, **options), body, *file):
        assert kept(batch) == ['{"post.votes":0,"post.by":["x"]}', ""]


@pytest.mark.parametrize("service", [{}, {"source": "mastodon"}, {"keep_fields": "other"}])
def test_what_is_sent_arrives_whatever_the_service_maps(service):
    batch = decode(RECORDS, keep_fields="title")
    assert kept(decode(encode_records(batch), **service)) == kept(batch)


def test_without_the_option_there_is_no_column():
    assert decode(encode_records(decode(RECORDS))).documents.fields is None


@pytest.mark.parametrize("long", ["a" * 9000, '語\n"\x01' * 9000, list(range(9000))], ids=len)
def test_long_values_are_cut_and_short_ones_stay_whole(long):
    record = {"id": 1, "tags": ["a"], "body": long, "copy": long, "link": "l" * 900}
    (text,) = kept(decode([record], keep_fields=("body", "copy", "link")))
    assert 0.9 * MAX_KEPT_BYTES < len(text.encode()) <= MAX_KEPT_BYTES
    fields = json.loads(text)
    assert list(fields) == ["body", "copy", "link"]
    assert fields["link"] == record["link"]
    assert fields["body"].endswith("…")
