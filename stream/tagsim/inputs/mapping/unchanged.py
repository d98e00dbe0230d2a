"""Debezium's placeholder for a large column that an update did not change."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from hashlib import md5
from itertools import compress
from typing import Any
from uuid import UUID

from tagsim.inputs.draft import Draft, attempt
from tagsim.inputs.mapping.paths import Column, leading_paths, quoted_name
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.validation.batch_builder import is_deleted
from tagsim.inputs.validation.tags import tags_in

_TEXT = "__debezium_unavailable_value"
_BYTES = _TEXT.encode()
_UUID = UUID(bytes=md5(_BYTES, usedforsecurity=False).digest(), version=3)
# As the types of column are written in JSON and in Avro. An array holds one of these.
_SCALARS = {
    _TEXT,
    _BYTES,
    b64encode(_BYTES).decode(),
    f'{{"{_TEXT}":"{_TEXT}"}}',
    _UUID,
    str(_UUID),
}
_INTEGERS, _MAP = list(_BYTES), {_TEXT: _TEXT}
_REASON = (
    "Debezium left out the large column {}, so the tags cannot be known: "
    "set the table's REPLICA IDENTITY to FULL"
)


def handle_unchanged(
    draft: Draft,
    fields: Fields,
    column: Callable[[str], Column],
    has_field: Callable[[int, str], bool],
) -> None:
    """Settle the rows in which a source of tags is a placeholder.

    An update is skipped if its tags cannot have changed, and rejected if they may have: the
    document's tags are stored as one set, so the part from one column cannot be kept.
    """
    own, texts = _sources((*fields.tags, *fields.hashtags)), _sources(fields.text)
    missing: dict[int, list[tuple[str, ...]]] = {}
    for names in own + texts:
        # The column may be any step of the path, as in `after.meta.tags`.
        for step in range(1, len(names) + 1):
            path = ".".join(map(quoted_name, names[:step]))
            for row in compress(range(draft.size), map(_is_placeholder, column(path))):
                missing.setdefault(row, []).append(names)

    for row, lacking in missing.items():
        if draft.deleted and attempt(is_deleted, [draft.deleted[row]], {}, False)[0]:
            continue
        if draft.texts and set(lacking).intersection(texts):
            draft.texts[row] = None  # The placeholder has no words for a story.
        # A text is needed only by a document without tags, and a large column of tags has some.
        has_tags = any(_has_tags(column(path)[row]) for path in fields.tags)
        has_tags |= not set(lacking).intersection(own) and _has_tags(draft.tags and draft.tags[row])
        needed = [names for names in own + ([] if has_tags else texts) if has_field(row, names[0])]
        if not (unknown := [names for names in needed if names in lacking]):
            continue
        # A changed primary key arrives as a new row, whose document has no tags to keep.
        if unknown == needed and column("op || __op")[row] not in ("c", "r"):
            draft.skips.add(row)
        else:
            draft.faults.setdefault(row, _REASON.format(".".join(unknown[0])))


def _sources(paths: Iterable[str]) -> list[tuple[str, ...]]:
    return [names for path in paths for names in leading_paths(path)]


def _is_placeholder(value: Any) -> bool:
    if type(value) is list and len(value) == 1:
        value = value[0]
    return value in _SCALARS if type(value) in (str, bytes, UUID) else value in (_INTEGERS, _MAP)


def _has_tags(value: Any) -> bool:
    try:
        return _is_placeholder(value) or bool(tags_in(",", value))
    except ValueError:
        return True  # The record is rejected for that.
