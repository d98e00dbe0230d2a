"""Which columns of a table or fields of a record hold what, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from shlex import quote

from tagsim.errors import TagsimError
from tagsim.inputs.formats.exports import EXPORTS, Export
from tagsim.inputs.mapping.mapper import named_fields
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import listing
from tagsim.terminal import printable

_KINDS = ("tag", "hashtag", "keyword", "label", "topic", "category", "genre")
_ONE_TAG = re.compile(rf"(?:{'|'.join(_KINDS)})(?:name|id)?")
_COUNT_OR_FLAG = "(?:n[obr]?|has|show|max)(?:of)?(?:tags|hashtags|keywords)$|num|count(?!r)|total"
# The earliest pattern that any column matches wins.
_TAGS = [
    re.compile(pattern)
    for pattern in (
        "tags",
        "tag|taglist|tagnames?",
        r"tag\d+",
        "hashtags|keywords|labels|topics|categories|genres",
        rf"(?!{_COUNT_OR_FLAG}).+(?:tags|keywords)",
        _ONE_TAG.pattern,
    )
]
_NUMBERED_TAGS, _QUALIFIED_TAGS = 2, 4
_ADDRESSES = ("url", "href", "link", "uri")
_CATALOGUE_NUMBERS = (
    *("idstr", "uuid", "guid", "slug", "handle", "urlhandle", "issuekey"),
    *("eid", "ut", "utuniquewosid", "pmid", "doi"),
)
_TIMES = (
    *("timestamp", "createdat", "created", "creationdate", "adddate", "publishedat", "date"),
    *("timeadded", "dateadded", "datecreated", "createdutc", "createdtime", "createdon"),
    *("published", "publishtime", "publishdate", "publicationdate", "pubdate", "datetime"),
)
_KEY_NAME = re.compile(r"(?i:(?:^|[\W_])id)|[a-z]I[dD]|^(?i:(?:movie|item|post|doc|user)id)")


def simplified(name: str) -> str:
    """What `Created At`, `created_at` and `createdAt` have in common."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def find(header: Sequence[str], name: str) -> str | None:
    """The column that a user means by `name`."""
    if name in header:
        return name
    return next((column for column in header if simplified(column) == simplified(name)), None)


def export_of(header: Sequence[str]) -> Export:
    names = set(map(simplified, header))
    return next((e for e in EXPORTS.values() if names.issuperset(e.recognised_by)), Export())


def header_rank(cells: Sequence[str], inputs: InputOptions) -> int | None:
    """How surely a row is the header, from 0 for surest. None if it cannot be."""
    named = (*inputs.tags_field, *inputs.hashtags_field, *inputs.text_field)
    if named and any(find(cells, name) for name in named):
        return 0
    rank = None if inputs.tags_field else _tag_columns(cells)[0]
    # Alone in its row, `My tags` is a title.
    return None if rank == _QUALIFIED_TAGS and sum(map(bool, cells)) < 2 else rank


def holds_one_tag(column: str) -> bool:
    return bool(_ONE_TAG.fullmatch(simplified(column)))


def is_numbered(column: str) -> bool:
    return bool(_TAGS[_NUMBERED_TAGS].fullmatch(simplified(column)))


def tag_columns(name: str, header: Sequence[str], inputs: InputOptions) -> tuple[str, ...]:
    """Those that hold the tags, unless options name others. Raises if that is in doubt."""
    rank, tags = _tag_columns(header)
    if inputs.tags_field or passed_over(header, inputs):
        return ()
    if len(set(tags)) > 1 and rank not in (_NUMBERED_TAGS, _QUALIFIED_TAGS):
        choices = printable(" or ".join(tags))
        raise TagsimError(f"{name} may have its tags in {choices}: choose with --tags-field.")
    return tuple(dict.fromkeys(tags))


def passed_over(header: Sequence[str], inputs: InputOptions) -> list[str]:
    """Remarks on columns that are left out. Beside a text, `labels` may be the right answers."""
    if inputs.tags_field or not (inputs.hashtags_field or inputs.text_field):
        return []
    rank, tags = _tag_columns(header)
    are_keywords = rank == _QUALIFIED_TAGS or list(map(simplified, tags)) == ["keywords"]
    are_texts = inputs.hashtags_field or any(find(tags, name) for name in inputs.text_field)
    if rank in range(_NUMBERED_TAGS + 1) or (are_keywords and not are_texts):
        return []
    return [f"If {column} holds tags, pass --tags-field {quote(column)}." for column in tags]


def table_fields(name: str, header: Sequence[str], inputs: InputOptions) -> Fields:
    """The columns that their names alone settle. The id and time may need a look at the rows."""

    def fail(problem: str) -> TagsimError:
        return TagsimError(f"{name} {problem}.\n{listing('Columns seen', header)}")

    def column(wanted: str, may_repeat: bool = False) -> str:
        if (found := find(header, wanted)) is None:
            raise fail(f"has no column {wanted!r}")
        if header.count(found) > 1 and not may_repeat:
            raise fail(f"has several columns {wanted!r}: rename all but one")
        return found

    tags = tag_columns(name, header, inputs)
    if not (tags or inputs.tags_field or inputs.hashtags_field or inputs.text_field):
        raise fail("has no column of tags: name it with --tags-field")
    id = export_of(header).id
    defaults = Fields(
        id=(id,) if id else (),
        tags=tags,
        time=find(header, "time"),
        deleted=find(header, "deleted"),
        author=find(header, "OwnerUserId"),
    )
    fields = named_fields(inputs, defaults)
    return replace(
        fields,
        id=tuple(map(column, fields.id)),
        tags=tuple(column(name, may_repeat=True) for name in fields.tags),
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


def catalogue_numbers(header: Sequence[str]) -> list[str]:
    """Columns that identify a document if no better one does, and if they never repeat."""
    return list(filter(None, (find(header, name) for name in _CATALOGUE_NUMBERS)))


def time_candidates(header: Sequence[str]) -> list[str]:
    return list(filter(None, (find(header, name) for name in _TIMES)))


def _is_key(column: str) -> bool:
    return simplified(column).endswith("id") and bool(_KEY_NAME.search(column.strip()))


def _tag_columns(header: Sequence[str]) -> tuple[int | None, list[str]]:
    if known := [column for name in export_of(header).tags if (column := find(header, name))]:
        return _NUMBERED_TAGS, known  # As sure as those, and likewise all read together.
    names = list(map(simplified, header))
    for rank, pattern in enumerate(_TAGS):
        if found := [c for c, name in zip(header, names, strict=True) if pattern.fullmatch(name)]:
            # In a join, the tag's name says more than its number.
            return rank, [c for c in found if not _is_key(c)] or found
    return None, []
