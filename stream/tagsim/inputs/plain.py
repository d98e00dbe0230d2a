"""Our own record: the hot path for reading, and what `tagsim send` writes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from math import isnan

import msgspec
import numpy as np

from tagsim.batch import Batch
from tagsim.inputs.draft import Draft
from tagsim.inputs.limits import excessive
from tagsim.inputs.tags import Tags, listed
from tagsim.inputs.times import epoch_number
from tagsim_core.arrays import boundaries
from tagsim_core.tagsets import TagSets

MARKER = b'{"tagsim":"plain"'
"""How a record from `encode_records` starts."""

BLOCK = 250
"""Records decoded at a time. Freeing them while they are in cache saves up to half the time."""


class _Record(msgspec.Struct, gc=False):
    id: str | int | None = None
    tags: tuple[str, ...] | None = None
    time: str | float | None = None
    deleted: bool | None = False
    schema: str | int = 0
    """Kafka Connect's envelope has an object or null here, which fails it as a plain record."""


class _Sent(msgspec.Struct, gc=False, omit_defaults=True, tag_field="tagsim", tag="plain"):
    id: str
    tags: Tags | None = None
    time: float | None = None
    deleted: bool = False


_decode = msgspec.json.Decoder(_Record).decode


def plain_draft(values: Sequence[bytes | None]) -> tuple[Draft, list[int]]:
    """A draft of the records that are plain, and the rows of the others, which are left empty."""
    jsons = [json or b"" for json in values]
    for row in excessive(jsons):
        jsons[row] = b""
    ids: list[object] = []
    times: list[object] = []
    deleted: list[object] = []
    others: list[int] = []
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    lengths, entries = np.empty(len(jsons), np.int32), [np.empty(0, np.int32)]
    for start in range(0, len(jsons), BLOCK):
        rows = slice(start, start + BLOCK)
        records, failed = _decoded(jsons[rows])
        others += [start + row for row in failed]
        ids += [record.id for record in records]
        times += [record.time for record in records]
        deleted += [record.deleted for record in records]
        tags = [record.tags or () for record in records]
        lengths[rows] = np.fromiter(map(len, tags), np.int32, len(tags))
        numbered = map(numbers.__getitem__, chain.from_iterable(tags))
        entries.append(np.fromiter(numbered, np.int32, lengths[rows].sum()))
    sets = TagSets(list(numbers), np.concatenate(entries), boundaries(lengths))
    return Draft(len(ids), ids, times=times, deleted=deleted, numbered=sets), others


def _decoded(jsons: list[bytes]) -> tuple[list[_Record], list[int]]:
    records: list[_Record] = []
    failed = []
    calls = map(_decode, jsons)
    while len(records) < len(jsons):
        try:
            records.extend(calls)
        except (ValueError, RecursionError):
            failed.append(len(records))
            records.append(_Record())
    return records, failed


def encode_records(batch: Batch) -> list[bytes]:
    """Each document as a plain record, marked so that no mapping is applied to it again."""
    documents = batch.documents
    seconds = documents.times.tolist()
    times = [None if isnan(time) else epoch_number(time) for time in seconds]
    rows = zip(batch.ids, listed(documents.tags), times, documents.deleted.tolist(), strict=True)
    records = [_Sent(id, None if gone else tags, time, gone) for id, tags, time, gone in rows]
    return list(map(msgspec.json.Encoder().encode, records))
