"""Our own record: the hot path for reading, and what `tagsim send` writes."""

from collections.abc import Callable, Sequence
from functools import cache
from math import isnan
from typing import Any

import msgspec

from tagsim.batch import Batch
from tagsim.inputs.draft import Draft
from tagsim.inputs.limits import excessive
from tagsim.inputs.validation.tags import Tags, listed
from tagsim.inputs.validation.times import written_time

MARKER = b'{"tagsim":"plain"'
"""How a record from `encode_records` starts."""

BLOCK = 1000
"""Records decoded at a time. Freeing them while they are in cache saves up to half the time."""


class _Record(msgspec.Struct, gc=False):
    id: str | int | None = None
    tags: msgspec.Raw = msgspec.Raw(b"[]")
    time: str | float | None = None
    deleted: bool | None = False
    tagsim_author: str | None = None
    tagsim_words: Tags | None = None
    tagsim_fields: dict[str, object] | None = None
    schema: str | int = 0
    """Kafka Connect's envelope has an object or null here, which fails it as a plain record."""


class _Sent(msgspec.Struct, gc=False, omit_defaults=True, tag_field="tagsim", tag="plain"):
    id: str
    tags: Tags | None = None
    time: float | str | None = None
    deleted: bool = False
    tagsim_author: str = ""
    """Not `author`, which in users' own plain records is ignored."""
    tagsim_words: Tags = ()
    tagsim_fields: msgspec.Raw | None = None


_UNREAD = _Record(tags=msgspec.Raw())
_NAMES = ("id", "tags", "time", "deleted")
RESERVED = frozenset(_Record.__struct_fields__)
"""A text under one of these names is not read here."""


@cache
def _decoder(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    if names == _NAMES:
        return msgspec.json.Decoder(_Record).decode
    fields = [(field.name, field.type, field.default) for field in msgspec.structs.fields(_Record)]
    rename = dict(zip((*_NAMES, "text"), names, strict=False))
    if "text" in rename:
        fields.append(("text", str | None, None))
    # A record that has a plain name after all must fail, and be read on its own.
    replaced = {f"plain_{name}": name for name in _NAMES if name not in names}
    fields += [(field, None, None) for field in replaced]
    rename |= replaced
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, rename=rename, gc=False)).decode


def plain_draft(
    values: Sequence[bytes | None], names: tuple[str, ...] = _NAMES
) -> tuple[Draft, list[int]]:
    """A draft of the records that are plain, and the rows of the others, which are left empty.

    `names` are those of the id, the tags, the time, the deletion and perhaps a text.
    """
    from tagsim.inputs.decoding.tag_arrays import (
        TagArrays,  # Other readers need not wait for Numba.
    )

    ids: list[object] = []
    times: list[object] = []
    deleted: list[object] = []
    authors: list[object] = []
    words: list[object] = []
    kept: list[object] = []
    texts: list[object] = []
    others: list[int] = []
    tags = TagArrays()
    for start in range(0, len(values), BLOCK):
        records = _decoded(values[start : start + BLOCK], names)
        for row in tags.add([record.tags for record in records]):
            records[row] = _UNREAD
            others.append(start + row)
        ids += [record.id for record in records]
        times += [record.time for record in records]
        deleted += [record.deleted for record in records]
        authors += [record.tagsim_author for record in records]
        words += [record.tagsim_words for record in records]
        kept += [record.tagsim_fields for record in records]
        if len(names) > len(_NAMES):
            texts += [getattr(record, "text", "") for record in records]
    draft = Draft(len(ids), ids, times=times, deleted=deleted, numbered=tags.sets())
    draft.texts = texts or None
    if any(authors):
        draft.authors, draft.deleted_authors = authors, authors.copy()
    if any(words):
        draft.words = words
    if any(kept):
        draft.kept = kept
    return draft, others


def _decoded(values: Sequence[bytes | None], names: tuple[str, ...]) -> list[_Record]:
    jsons = [json or b"" for json in values]
    for row in excessive(jsons):
        jsons[row] = b""
    records: list[_Record] = []
    calls = map(_decoder(names), jsons)
    while len(records) < len(jsons):
        try:
            records.extend(calls)
        except (ValueError, RecursionError):
            records.append(_UNREAD)
    return records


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
