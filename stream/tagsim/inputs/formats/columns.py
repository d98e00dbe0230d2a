"""Which columns of a table hold what, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tagsim.errors import TagsimError
from tagsim.inputs.mapping.mapper import named_fields
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import listing

_KINDS = ("tag", "hashtag", "keyword", "label", "topic", "category", "genre")
_ONE_TAG = re.compile(rf"(?:{'|'.join(_KINDS)})(?:name|id)?")
# The earliest pattern that any column matches wins.
_TAGS = [
    re.compile(pattern)
    for pattern in (
        "tags",
        "tag|taglist|tagnames?",
        r"tag\d+",
        "hashtags|keywords|labels|topics|categories|genres",
        _ONE_TAG.pattern,
    )
]
_NUMBERED_TAGS = 2
_ADDRESSES = ("url", "href", "link", "uri")
_TIMES = ("timestamp", "createdat", "created", "creationdate", "adddate", "publishedat", "date")
_KEY_NAME = re.compile(r"(?i:(?:^|[\W_])id)|[a-z]I[dD]|^(?i:(?:movie|item|post|doc|user)id)")


def simplified(name: str) -> str:
    """What `Created At`, `created_at` and `createdAt` have in common."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def find(header: Sequence[str], name: str) -> str | None:
    """The column that a user means by `name`."""
    if name in header:
        return name
    return next((column for column in header if simplified(column) == simplified(name)), None)


def header_rank(cells: Sequence[str], inputs: InputOptions) -> int | None:
    """How surely a row is the header, from 0 for surest. None if it cannot be."""
    named = (*inputs.tags_field, *inputs.hashtags_field, *inputs.text_field)
    if named and any(find(cells, name) for name in named):
        return 0
    return None if inputs.tags_field else _tag_columns(cells)[0]


def holds_one_tag(column: str) -> bool:
    return bool(_ONE_TAG.fullmatch(simplified(column)))


def is_numbered(column: str) -> bool:
    return bool(_TAGS[_NUMBERED_TAGS].fullmatch(simplified(column)))


def table_fields(name: str, header: Sequence[str], inputs: InputOptions) -> Fields:
    """The columns that their names alone settle. The id and time may need a look at the rows."""

    def fail(problem: str) -> TagsimError:
        return TagsimError(f"{name} {problem}.\n{listing('Columns seen', header)}")

    def column(wanted: str) -> str:
        if (found := find(header, wanted)) is None:
            raise fail(f"has no column {wanted!r}")
        if header.count(found) > 1:
            raise fail(f"has several columns {wanted!r}: rename all but one")
        return found

    rank, tags = _tag_columns(header)
    from_text = inputs.hashtags_field or inputs.text_field
    if from_text and rank not in range(_NUMBERED_TAGS + 1):
        tags = []
    if not inputs.tags_field and not tags and not from_text:
        raise fail("has no column of tags: name it with --tags-field")
    if not inputs.tags_field and len(set(tags)) > 1 and rank != _NUMBERED_TAGS:
        raise fail(f"may have its tags in {' or '.join(tags)}: choose with --tags-field")
    defaults = Fields(
        tags=tuple(tags),
        time=find(header, "time"),
        deleted=find(header, "deleted"),
        author=find(header, "OwnerUserId"),
    )
    fields = named_fields(inputs, defaults)
    return replace(
        fields,
        id=tuple(map(column, fields.id)),
        tags=tuple(map(column, fields.tags)),
        hashtags=tuple(map(column, fields.hashtags)),
        text=tuple(map(column, fields.text)),
        time=fields.time and column(fields.time),
        deleted=fields.deleted and column(fields.deleted),
        label=fields.label and column(fields.label),
        author=fields.author and column(fields.author),
        kept=tuple(map(column, fields.kept)),
    )


def id_candidates(header: Sequence[str]) -> list[str]:
    """Columns that may identify a document, the likeliest first."""
    keys = [c for c in header if _is_key(c) and not holds_one_tag(c)]
    named = [find(header, name) for name in ("id", *_ADDRESSES)]
    return list(dict.fromkeys(filter(None, [named[0], *keys, *named[1:]])))


def is_surely_id(column: str) -> bool:
    return simplified(column) in ("id", *_ADDRESSES)


def time_candidate(header: Sequence[str]) -> str | None:
    return next(filter(None, (find(header, name) for name in _TIMES)), None)


def _is_key(column: str) -> bool:
    return simplified(column).endswith("id") and bool(_KEY_NAME.search(column.strip()))


def _tag_columns(header: Sequence[str]) -> tuple[int | None, list[str]]:
    names = list(map(simplified, header))
    for rank, pattern in enumerate(_TAGS):
        if found := [c for c, name in zip(header, names, strict=True) if pattern.fullmatch(name)]:
            # In a join, the tag's name says more than its number.
            return rank, [c for c in found if not _is_key(c)] or found
    return None, []
