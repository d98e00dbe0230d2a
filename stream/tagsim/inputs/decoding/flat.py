"""The hot path for reading: records whose documents lie in plainly named fields."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.decoding.json_fields import find_fields
from tagsim.inputs.draft import Draft, attempt
from tagsim.inputs.mapping.shapes import Flat
from tagsim_core.arrays import Ints, boundaries, rows_of
from tagsim_core.kernels.lines import side_by_side
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts

_OPTIONAL = ("time", "deleted", "words", "author", "deleted_author")
_MAX_DIGITS = 18
# A table makes room for all the strings that it is given, though most are repeats.
_TAGS_AT_ONCE = 2**15
_NULL = Texts.of(["null"])
_decoder = msgspec.json.Decoder()


def flat_draft(records: ByteStrings, flat: Flat) -> tuple[Draft, list[int], Collection[str]]:
    """A draft, the rows that must be decoded one by one, and the names that the others have."""
    fields, found = flat.fields, find_fields(records, flat.names, flat.barred)
    values, size, faults = dict(found.values), len(records), dict[int, str]()
    absent: dict[str, Any] = {
        role: None for role in _OPTIONAL if getattr(fields, role) not in values
    }
    fields, numbered, named = replace(fields, **absent), None, None

    def column(name: str) -> list[Any]:
        return decoded(values[name], faults) if name in values else [None] * size

    if len(fields.id) == 1 and (named := _plain_ids(values.get(fields.id[0]))):
        fields = replace(fields, id=())
    if len(fields.tags) == 1 and not fields.hashtags and fields.tags[0] in values:
        fields, tags = replace(fields, tags=()), values[fields.tags[0]]
        numbered = _tag_sets(found.strings, boundaries(found.lengths.clip(0)), faults)
        others = Texts(tags.data, tags.starts, np.where(found.lengths < 0, tags.stops, tags.starts))
    draft = Draft.of(size, fields, column)
    draft.named, draft.numbered = named, numbered
    if numbered and others.lengths.any():
        draft.tags = decoded(others, faults)
    unread = sorted({*np.flatnonzero(~found.read).tolist(), *faults})
    if named and unread:
        draft.named, draft.ids = None, list(named)
    return draft, unread, values.keys()


def decoded(values: Texts, faults: dict[int, str]) -> list[Any]:
    """Each JSON value. An empty one gives None, and so does one that is noted in `faults`."""
    if len(missing := np.flatnonzero(values.lengths == 0)):
        values = values.replaced(missing, _NULL)
    return _decoded(side_by_side([values, b"\n"], len(values)), faults)


def _decoded(lines: Texts, faults: dict[int, str]) -> list[Any]:
    try:
        return _decoder.decode_lines(lines.data)
    except ValueError:
        jsons = (
            lines.data[start:stop] for start, stop in zip(lines.starts, lines.stops, strict=True)
        )
        return attempt(_decoder.decode, jsons, faults, None)


def _plain_ids(values: Texts | None) -> Texts | None:
    """If every record has one, and each reads as it is written."""
    if not values or not values.lengths.all():
        return None
    quoted = np.frombuffer(values.data, np.uint8)[values.starts] == ord('"')
    ids = side_by_side(
        [Texts(values.data, values.starts + quoted, values.stops - quoted)], len(values)
    )
    if quoted.all():
        return ids if ids.lengths.all() and _is_plain(ids.data) else None
    return (
        ids
        if ids.data.isdigit() and 0 < ids.lengths.min() <= ids.lengths.max() <= _MAX_DIGITS
        else None
    )


def _tag_sets(strings: Texts, bounds: Ints, faults: dict[int, str]) -> TagSets:
    table, entries = StringTable(), np.empty(len(strings), np.int32)
    for first in range(0, len(strings), _TAGS_AT_ONCE):
        part = slice(first, first + _TAGS_AT_ONCE)
        entries[part] = table.number(strings.take(part))
    spellings = table.texts()
    if not _is_plain(spellings.data.replace(b"\xff", b" ")):
        written = side_by_side([b'"', spellings, b'"\n'], len(spellings))
        invalid: dict[int, str] = {}
        spellings = Texts.of([tag or "" for tag in _decoded(written, invalid)])
        holders = rows_of(np.flatnonzero(np.isin(entries, list(invalid))), bounds)
        faults |= dict.fromkeys(holders.tolist(), "a tag is no text")
    return TagSets(spellings, entries, bounds)


def _is_plain(json: bytes) -> bool:
    """Whether it is UTF-8 with no escapes."""
    try:
        return "\\" not in json.decode()
    except UnicodeDecodeError:
        return False
