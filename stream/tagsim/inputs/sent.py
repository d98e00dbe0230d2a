"""The record that `tagsim send` writes."""

from math import isnan

import msgspec

from tagsim.batch import Batch
from tagsim.inputs.validation.tags import Tags, listed
from tagsim.inputs.validation.times import written_time

MARKER = b'{"tagsim":"plain"'
"""How a record from `encode_records` starts."""


class _Sent(msgspec.Struct, gc=False, omit_defaults=True, tag_field="tagsim", tag="plain"):
    id: str
    tags: Tags | None = None
    time: float | str | None = None
    deleted: bool = False
    tagsim_author: str = ""
    """Not `author`, which in users' own plain records is ignored."""
    tagsim_words: Tags = ()
    tagsim_fields: msgspec.Raw | None = None


def encode_records(batch: Batch) -> list[bytes]:
    """Each document as a plain record, marked so that no mapping is applied to it again."""
    documents = batch.documents
    seconds = documents.times.tolist()
    times = [None if isnan(time) else written_time(time) for time in seconds]
    deleted, authors = documents.deleted.tolist(), batch.authors or [""] * len(batch)
    tags = [
        None if gone else own for own, gone in zip(listed(documents.tags), deleted, strict=True)
    ]
    words = listed(documents.words) if documents.words else [()] * len(batch)
    kept = [msgspec.Raw(json) if json else None for json in documents.fields or [""] * len(batch)]
    records = map(_Sent, batch.ids, tags, times, deleted, authors, words, kept)
    return list(map(msgspec.json.Encoder().encode, records))
