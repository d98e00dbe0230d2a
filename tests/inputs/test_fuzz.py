"""The readers against the libraries, on random and damaged input, with kernels' bounds checked.

`FUZZ_ROUNDS=20000 pytest tests/inputs/test_fuzz.py` is the long form.
"""

import csv
import json
import os
from contextlib import suppress
from html import escape
from io import BytesIO, StringIO
from random import Random
from xml.etree import ElementTree

import fastavro
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagsim.errors import TagsimError
from tagsim.inputs.decoding import json_fields
from tagsim.inputs.decoding.avro import avro_reader
from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.decoding.flat import flat_draft
from tagsim.inputs.formats.json_text import count_records, top_level_records
from tagsim.inputs.mapping.shapes import Fields, Flat
from tagsim.inputs.validation.tags import listed
from tests.inputs.reading import documents, read

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
PIECES = [*"\"\\/[],;|{}:<>&' \t\nau05cé日😀\u2028", "\r\n", '\\"', "\\u0022"]
BYTES = [
    *(bytes([byte]) for byte in b'"\\[]{},:<>&-+.e0\0\1\xff\xc3 \t\r\n'),
    b"\\ud800",
    b"\\u0000",
]


def seeds():
    return map(Random, range(ROUNDS))


def text(random):
    return "".join(random.choices(PIECES, k=random.randrange(8)))


def value(random, depth=2):
    kind = random.randrange(6 if depth else 4)
    if kind == 4:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind == 5:
        return {text(random): value(random, depth - 1) for _ in range(random.randrange(3))}
    return [
        text(random),
        text(random),
        None,
        random.choice([0, 10, -2.5, 1e-7, 3e30, True, False]),
    ][kind]


def dumped(random, value):
    form = {"ensure_ascii": random.random() < 0.5, "indent": random.choice([None, None, 0, "\t"])}
    return json.dumps(value, **form).encode()


def damaged(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        cut = random.choice([0, 0, 1, 1, 2, 5, random.randrange(len(data) + 1)])
        data[at : at + cut] = random.choice([b"", random.randbytes(1), *random.choices(BYTES, k=3)])
    return bytes(data)


def test_the_kernel_s_bounds_are_checked():
    with pytest.raises(IndexError):
        json_fields._scalar_end(np.frombuffer(b"12", np.uint8), 0, 0, 3)


@pytest.mark.parametrize("at", ["", "in."])
def test_the_kernel_finds_fields_as_json_does_and_reads_nothing_else(at):
    flat = Flat(Fields(id=(f"{at}id",), tags=(f"{at}tags",), time=f"{at}u"), ())
    read_by_kernel = 0
    for random in seeds():
        records, intact = [], set()
        for row in range(random.randrange(30)):
            tags = [text(random) for _ in range(random.randrange(5))]
            fields = {"id": random.choice([str(row), row, value(random)]), "u": value(random)}
            fields |= {"tags": tags if random.random() < 0.7 else value(random), "a": value(random)}
            fields = dict(random.sample(list(fields.items()), random.randrange(5)))
            record = dumped(random, {"id": value(random), "in": fields} if at else fields)
            records.append(record if random.random() < 0.6 else damaged(random, record))
            intact |= {row} if record == records[-1] else set()
        draft, others, _ = flat_draft(ByteStrings.of(records), flat)
        assert intact.isdisjoint(others)
        for row in set(range(len(records))).difference(others):
            # Fields that are not read are not checked for UTF-8.
            expected = json.loads(records[row].decode(errors="replace"))
            expected = expected.get("in", {}) if at else expected
            tags = draft.tags[row] if draft.tags else None
            if tags is None and expected.get("tags") is not None:
                tags = draft.numbered[row]
            id = list(draft.named)[row] if draft.named else draft.ids[row]
            assert id in (expected.get("id"), str(expected.get("id"))), records[row]
            assert tags == expected.get("tags"), records[row]
            assert (draft.times and draft.times[row]) == expected.get("u"), records[row]
            read_by_kernel += 1
    assert read_by_kernel > 5 * ROUNDS


def test_a_body_has_no_more_records_than_were_counted():
    for random in seeds():
        body = b" ".join(dumped(random, value(random, 3)) for _ in range(3))
        for attempt in [body, *(damaged(random, body) for _ in range(10))]:
            count = count_records(attempt)
            with suppress(msgspec.DecodeError):
                assert len(top_level_records(attempt)) <= count, attempt


def table(random):
    """Cells have no space at their ends, which the readers trim."""
    rows = range(random.randint(1, 12))
    return [
        {"id": f"{n}{text(random)}.", "x": text(random), "tags": f"a{text(random)}z"} for n in rows
    ]


def as_csv(random, rows):
    delimiter, quoting = random.choice(",;\t|"), random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    end = random.choice(["\n", "\r\n"])
    writer = csv.DictWriter(
        file := StringIO(), rows[0], delimiter=delimiter, quoting=quoting, lineterminator=end
    )
    writer.writeheader()
    writer.writerows(rows)
    content = file.getvalue()
    return content.encode(), list(
        csv.DictReader(StringIO(content, newline=""), delimiter=delimiter)
    )


def as_xml(_, rows):
    posts = ElementTree.Element("posts")
    posts.extend([ElementTree.Element("row", row) for row in rows])
    content = ElementTree.tostring(posts, "utf-8")
    return content, [row.attrib for row in ElementTree.fromstring(content)]


def as_parquet(random, rows):
    codec, size = random.choice(["none", "snappy"]), random.randint(1, 12)
    pq.write_table(pa.Table.from_pylist(rows), file := BytesIO(), size, compression=codec)
    return file.getvalue(), pq.read_table(file).to_pylist()


def as_bookmarks(_, rows):
    link = '<DT><A HREF="{}" TAGS="{}">{}</A>\n'
    links = (link.format(*(escape(row[name]) for name in ("id", "tags", "x"))) for row in rows)
    return ("<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL>" + "".join(links)).encode(), rows


@pytest.mark.parametrize("write", [as_csv, as_xml, as_parquet, as_bookmarks])
def test_tables_are_read_as_the_libraries_read_them(save, monkeypatch, write):
    options = {"tag_separator": "none", "layout": "row-per-document"}
    for random in seeds():
        monkeypatch.setattr("tagsim.inputs.formats.stream._CHUNK_BYTES", random.randint(10, 300))
        monkeypatch.setattr("tagsim.inputs.formats.stream._HEAD_BYTES", random.randint(200, 600))
        content, rows = write(random, table(random))
        expected = [(row["id"], [row["tags"]]) for row in rows]
        assert documents(*read(save("file", content), **options)) == expected, content
        for chosen in (options, {}):
            with suppress(TagsimError):
                for batch in read(save("file", damaged(random, content)), **chosen):
                    assert len(batch) == len(listed(batch.documents.tags))


def test_avro_is_read_as_the_library_reads_it():
    fields = [
        {"name": "tags", "type": {"type": "array", "items": "string"}},
        {"name": "more", "type": {"type": "map", "values": ["null", "Post"]}},
    ]
    schema = {"type": "record", "name": "Post", "fields": fields}
    ours, parsed = avro_reader([json.dumps(schema)]), fastavro.parse_schema(schema)
    for random in seeds():
        inner = {"tags": [text(random)], "more": {text(random): None}}
        post = {"tags": [text(random), text(random)], "more": {"a": inner}}
        fastavro.schemaless_writer(file := BytesIO(), parsed, post)
        assert ours(file.getvalue()) == post
        for body in (damaged(random, file.getvalue()) for _ in range(5)):
            try:
                found = ours(body)
            except ValueError:
                continue
            assert found == fastavro.schemaless_reader(BytesIO(body), parsed)
