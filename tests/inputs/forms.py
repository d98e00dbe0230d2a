"""One made-up corpus, and every form in which a user might hold it."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random

import pyarrow as pa
import pyarrow.parquet as pq

from tests.inputs.reading import json_lines


def corpus(count):
    rng = random.Random(0)
    topics = [[f"{topic} {n}" for n in range(12)] for topic in ("Brot", "c#", "吉他")]
    return [
        {"id": f"d{n}", "tags": rng.sample(rng.choice(topics), rng.randint(1, 4))}
        for n in range(count)
    ]


def _table(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def _cells(cell, **dialect):
    return lambda records: _table(
        ["ID", "Tags"], ([record["id"], cell(record["tags"])] for record in records), **dialect
    )


def _row_per_tag(records):
    rows = [(n, record["id"], tag) for record in records for n, tag in enumerate(record["tags"])]
    rows.sort(key=lambda row: row[0])
    return _table(["position", "post_id", "tag"], rows)


def _parquet(records):
    pq.write_table(pa.Table.from_pylist(records), file := io.BytesIO(), row_group_size=700)
    return file.getvalue()


def _bookmarks(records):
    links = (f'<DT><A HREF="{r["id"]}" TAGS="{",".join(r["tags"])}">A page</A>\n' for r in records)
    return f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n{''.join(links)}</DL>"


def _each(change):
    return lambda records: json_lines(map(change, records))


def _pages(records):
    starts = range(0, len(records), 70)
    return json_lines({"page": n, "data": {"posts": records[n : n + 70]}} for n in starts)


def _littered(records):
    litter = ["\n", "junk\n", '{"id": 1.5, "tags": ["never"]}\n']
    lines = json_lines(records).splitlines(keepends=True)
    return "".join(line + (litter[n % 3] if n % 50 == 0 else "") for n, line in enumerate(lines))


def _status(record):
    status = {"id": record["id"], "tags": [{"name": tag} for tag in record["tags"]]}
    return {"event": "update", "payload": json.dumps(status)}


FORMS = {
    "gzip": (lambda records: gzip.compress(json_lines(records).encode()), {}),
    "bzip2": (lambda records: bz2.compress(json_lines(records).encode()), {}),
    "xz": (lambda records: lzma.compress(_cells("|".join)(records).encode(), preset=0), {}),
    "utf-16": (lambda records: json_lines(records).encode("utf-16"), {"encoding": "utf-16"}),
    "littered": (_littered, {}),
    "array": (json.dumps, {}),
    "indented": (lambda records: "\n".join(json.dumps(r, indent=2) for r in records), {}),
    "wrapped": (lambda records: json.dumps({"count": 1, "results": records}, indent=1), {}),
    "wrapped in a line": (lambda records: json.dumps({"results": records}), {}),
    "pages": (_pages, {}),
    "texts": (_each(lambda record: record | {"tags": ", ".join(record["tags"])}), {}),
    "connect": (_each(lambda record: {"schema": {}, "payload": record}), {}),
    "nested": (_each(lambda r: {"a": r}), {"id_field": "a.id", "tags_field": "a.tags"}),
    "mastodon": (_each(_status), {"source": "mastodon"}),
    "debezium": (_each(lambda record: {"op": "c", "after": record}), {"source": "debezium"}),
    "commas": (_cells(", ".join), {}),
    "semicolons": (_cells("|".join, delimiter=";"), {}),
    "python lists": (_cells(repr, delimiter="\t"), {}),
    "row per tag": (_row_per_tag, {}),
    "parquet": (_parquet, {}),
    "bookmarks": (_bookmarks, {}),
}
