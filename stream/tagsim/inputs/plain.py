"""Our own record: the hot path for reading, and what `tagsim send` writes."""

from collections.abc import Sequence
from itertools import pairwise
from math import isnan
from typing import Any

import msgspec

from tagsim.batch import Batch
from tagsim.inputs.draft import Draft
from tagsim.inputs.limits import excessive

MARKER = b'{"tagsim":"plain"'
"""How a record from `encode_records` starts."""


class _Record(msgspec.Struct, gc=False):
    id: str | int | None = None
    tags: tuple[str, ...] | str | None = ()
    time: str | float | None = None
    deleted: bool | None = False
    schema: str | int = 0
    """Kafka Connect's envelope has an object or null here, which fails it as a plain record."""


class _Sent(msgspec.Struct, gc=False, omit_defaults=True, tag_field="tagsim", tag="plain"):
    id: str
    tags: list[str] | None = None
    time: float | None = None
    deleted: bool = False


_decode = msgspec.json.Decoder(_Record).decode


def plain_draft(values: Sequence[bytes | None]) -> tuple[Draft, list[int]]:
    """A draft of the records that are plain, and the rows of the others, which are left empty."""
    jsons: list[Any] = list(values)
    if not all(jsons):
        jsons = [json or b"" for json in jsons]
    for row in excessive(jsons):
        jsons[row] = b""
    records: list[_Record] = []
    others = []
    calls = map(_decode, jsons)
    while len(records) < len(jsons):
        try:
            records.extend(calls)
        except (ValueError, RecursionError):
            others.append(len(records))
            records.append(_Record())
    times = [record.time for record in records]
    draft = Draft(
        len(records),
        ids=[record.id for record in records],
        tags=[record.tags for record in records],
        times=times if times.count(None) < len(times) else None,
        deleted=[record.deleted for record in records],
    )
    return draft, others


def encode_records(batch: Batch) -> list[bytes]:
    """Each document as a plain record, marked so that no mapping is applied to it again."""
    documents = batch.documents
    tags = list(map(documents.tags.spellings.__getitem__, documents.tags.entries.tolist()))
    # A reader would take seconds past the year 5000 for milliseconds.
    times = [None if isnan(t) else t if t < 1e11 else t * 1e3 for t in documents.times.tolist()]
    spans = pairwise(documents.tags.bounds.tolist())
    rows = zip(batch.ids, spans, times, documents.deleted.tolist(), strict=True)
    records = [
        _Sent(id, None if deleted else tags[start:stop], time, deleted)
        for id, (start, stop), time, deleted in rows
    ]
    return list(map(msgspec.json.Encoder().encode, records))
