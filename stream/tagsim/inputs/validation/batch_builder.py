"""Checking a draft, whatever it was read from, and making a batch of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from tagsim.batch import Batch, Rejection
from tagsim.inputs.draft import Draft, attempt
from tagsim.inputs.limits import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TAGS
from tagsim.inputs.mapping.ids import ID_TYPES, id_text
from tagsim.inputs.options import UNSPLIT, InputOptions
from tagsim.inputs.reasons import unexpected
from tagsim.inputs.validation.cells import split_simple_cells
from tagsim.inputs.validation.kept import kept_jsons
from tagsim.inputs.validation.renaming import renaming
from tagsim.inputs.validation.tags import Tags, listed, tags_in
from tagsim.inputs.validation.times import epoch_seconds
from tagsim.terminal import printable
from tagsim_core.arrays import Flags
from tagsim_core.tagsets import TagSets, with_keywords
from tagsim_core.texts import Texts

if TYPE_CHECKING:
    from tagsim.text.keyword_sets import KeywordSets

Place = Callable[[int], str]

_MAX_REASON_LENGTH = 200
_NO_TAGS: Tags = ()
_YES = {"true", "t", "yes", "y", "1"}
_NO = {"false", "f", "no", "n", "0", ""}


@dataclass(frozen=True)
class Style:
    """How an input writes its values."""

    separator: str | None = None
    time_format: str | None = None
    time_is_optional: bool = False
    """Whether the time's field was only guessed, so that a bad time rejects no record."""


class BatchBuilder:
    """Checks each column as a whole, and value by value only if that check fails."""

    def __init__(self, inputs: InputOptions) -> None:
        self._inputs = inputs
        self.renaming = renaming(inputs.aliases, inputs.ignored_tags)

    def assemble(self, draft: Draft, place: Place, style: Style, made_up_id: Place) -> Batch:
        """`made_up_id` is called once for each record that needs an id, in order."""
        deleted = _deletions(draft)
        ids = _ids(draft, deleted, made_up_id)
        authors = self._authors(draft, deleted)
        bad_times = draft.bad_times if style.time_is_optional else draft.faults
        times = epoch_seconds(draft.times or [None] * draft.size, bad_times, style.time_format)
        sets = _numbered(draft, deleted)
        if sets is None:
            sets = _within_limits(self._tags(draft, deleted, style.separator), draft)
        sets, words = self._with_texts(sets, draft, deleted)
        kept = _kept(draft)
        if self._inputs.label_field:
            sets = TagSets.of(_only(list(map(_label, draft.labels or [None] * draft.size)), kept))
        else:
            sets = self.renaming.apply(sets)
        rejections = _rejections(draft, place, kept)
        rejected = {rejection.index for rejection in rejections}
        skipped = np.array([r for r in map(draft.origin, draft.skips) if r not in rejected], int)
        origins = np.array(draft.origins)[kept] if draft.origins else np.flatnonzero(kept)
        if not kept.all():
            ids, authors = ids.take(np.flatnonzero(kept)).packed(), authors and _only(authors, kept)
        fields = _kept_fields(draft, deleted, kept)
        columns = ids, sets, times[kept], deleted[kept]
        batch = Batch.of(*columns, rejections, len(skipped), authors, words, fields=fields)
        return replace(batch, origins=(origins, skipped))

    def _authors(self, draft: Draft, deleted: Flags) -> list[str] | None:
        """A deletion has an author only if it deletes all that author's documents."""
        if not (draft.authors or draft.deleted_authors):
            return None
        authors = list(draft.authors or [None] * draft.size)
        for row in np.flatnonzero(deleted).tolist():
            authors[row] = draft.deleted_authors[row] if draft.deleted_authors else None
        if authors.count(None) == draft.size:
            return None
        # An author that the user did not ask for is no reason to reject a record.
        faults = draft.faults if self._inputs.author_field else {}
        if set(map(type, authors)) != {str}:
            authors = attempt(_author, authors, faults, "")
        return authors if any(authors) else None

    def _tags(self, draft: Draft, deleted: Flags, separator: str | None) -> list[Tags]:
        tags: list[Any] = draft.tags or [None] * draft.size
        if draft.numbered:
            pairs = zip(tags, listed(draft.numbered), strict=True)
            tags = [numbered if other is None else other for other, numbered in pairs]
        for row in np.flatnonzero(deleted).tolist():
            tags[row] = ()
        tags = split_simple_cells(tags, separator)
        if set(map(type, tags)) == {tuple}:
            return tags
        return attempt(partial(tags_in, separator), tags, draft.faults, _NO_TAGS)

    def _with_texts(
        self, tags: TagSets, draft: Draft, deleted: Flags
    ) -> tuple[TagSets, TagSets | None]:
        """The tags and the words of the documents that remain."""
        words = None
        if draft.texts:
            tags, texts = _texts(tags, draft, deleted)
            tags, words = with_keywords(tags, self._keywords.of(texts))
        if draft.words:
            sent = _sent_words(draft, deleted)
            words = sent.filled_from(words) if words else sent
        return tags, self.renaming.for_words.apply(words) if words and len(words.entries) else None

    @cached_property
    def _keywords(self) -> "KeywordSets":
        from tagsim.text.keyword_sets import KeywordSets

        return KeywordSets(self._inputs.language)


def _texts(tags: TagSets, draft: Draft, deleted: Flags) -> tuple[TagSets, list[str]]:
    """The tags and texts of the documents that remain. A bad text rejects one without tags."""
    kept, faults = _kept(draft), dict[int, str]()
    rows, texts = np.flatnonzero(kept), list(_only(draft.texts or [], kept))
    for at in np.flatnonzero(deleted[kept]).tolist():
        texts[at] = ""
    if set(map(type, texts)) != {str}:
        texts = attempt(_text, texts, faults, "")
    lengths = tags.lengths
    if not (fatal := {int(rows[at]): fault for at, fault in faults.items() if not lengths[at]}):
        return tags, texts
    draft.faults |= fatal
    remaining = _kept(draft)[kept]
    return tags.take(np.flatnonzero(remaining)), _only(texts, remaining)


def _sent_words(draft: Draft, deleted: Flags) -> TagSets:
    def words(row: tuple[object, bool]) -> Tags:
        return () if row[1] else _clipped(tags_in(UNSPLIT, row[0]))

    rows = list(zip(draft.words or (), deleted.tolist(), strict=True))
    return TagSets.of(attempt(words, _only(rows, _kept(draft)), {}, _NO_TAGS))


def _kept_fields(draft: Draft, deleted: Flags, kept: Flags) -> Texts | None:
    if draft.kept is None:
        return None
    from tagsim_core.kernels.lines import side_by_side  # Other readers need not wait for Numba.

    jsons = kept_jsons(draft.kept)
    stops = np.where(deleted, jsons.starts, jsons.stops)
    return side_by_side([Texts(jsons.data, jsons.starts[kept], stops[kept])], int(kept.sum()))


def _clipped(words: Iterable[str]) -> Tags:
    """A text is no fault of its record, so what passes the limits is left out."""
    return tuple(word for word in words if len(word) <= MAX_TAG_LENGTH)[:MAX_TAGS]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return "\n".join(_text(part) for part in value if part is not None)
    if not isinstance(value, str):
        raise unexpected("a text", value)
    return value


def _author(value: object) -> str:
    if value is None or type(value) in ID_TYPES:
        return id_text(value)
    raise unexpected("a string or an integer as the author", value)


def _label(value: object) -> Tags:
    first = value[0] if isinstance(value, list) and value else value
    label = str(first).strip() if isinstance(first, str | int | float) else ""
    return (label,) if label else ()


def _deletions(draft: Draft) -> Flags:
    if not draft.deleted or not any(draft.deleted):
        return np.zeros(draft.size, bool)
    if set(map(type, draft.deleted)) == {bool}:
        return np.array(draft.deleted)
    return np.array(attempt(is_deleted, draft.deleted, draft.faults, False))


def is_deleted(value: object) -> bool:
    if not value or value is True:
        return bool(value)
    if isinstance(value, str | int) and (word := str(value).strip().lower()) in _YES | _NO:
        return word in _YES
    raise unexpected("true or false as deleted", value)


def _ids(draft: Draft, deleted: Flags, made_up_id: Place) -> Texts:
    ids = draft.named or Texts.of(_all_ids(draft, deleted, made_up_id))
    for row in ids.longer(MAX_ID_LENGTH):
        draft.faults.setdefault(row, f"the id is longer than {MAX_ID_LENGTH} characters")
    return ids


def _all_ids(draft: Draft, deleted: Flags, made_up_id: Place) -> list[str]:
    ids = draft.ids or [""] * draft.size
    try:
        "".join(ids)  # The quickest proof that all are strings.
    except TypeError:
        ids = attempt(id_text, ids, draft.faults, "")
    if not all(ids):
        draft.has_own_ids = any(ids)
        _make_up_ids(ids, draft, deleted, made_up_id)
    return ids


def _make_up_ids(ids: list[str], draft: Draft, deleted: Flags, made_up_id: Place) -> None:
    last_record, first_row, name = -1, 0, ""
    for row, id in enumerate(ids):
        if (record := draft.origin(row)) != last_record:
            last_record, first_row, name = record, row, ""
        if id or row in draft.faults or row in draft.skips or row in draft.blanks:
            continue
        if deleted[row]:
            draft.faults[row] = "the deletion has no id"
        else:
            name = name or made_up_id(record)
            ids[row] = name + item_suffix(row - first_row)


def item_suffix(item: int) -> str:
    """What tells apart the made-up ids of a page's items."""
    return f"#{item}" if item else ""


def _numbered(draft: Draft, deleted: Flags) -> TagSets | None:
    """The documents' tags as they were decoded, unless they need more work."""
    sets = draft.numbered
    if sets is None or _past_limits(sets) or any(tags is not None for tags in draft.tags or ()):
        return None
    kept = _kept(draft)
    if sets.lengths[deleted | ~kept].any():
        return None
    return replace(sets, bounds=sets.bounds[np.append(kept, True)])


def _within_limits(tags: list[Tags], draft: Draft) -> TagSets:
    sets = TagSets.of(_only(tags, _kept(draft)))
    if not _past_limits(sets):
        return sets
    attempt(_check_limits, tags, draft.faults, None)
    return TagSets.of(_only(tags, _kept(draft)))


def _past_limits(sets: TagSets) -> bool:
    return bool(sets.spellings.longer(MAX_TAG_LENGTH) or sets.lengths.max(initial=0) > MAX_TAGS)


def _check_limits(tags: Tags) -> None:
    if len(tags) > MAX_TAGS:
        raise ValueError(f"the document has more than {MAX_TAGS} tags")
    if len("".join(tags)) > MAX_TAG_LENGTH and max(map(len, tags)) > MAX_TAG_LENGTH:
        raise ValueError(f"a tag is longer than {MAX_TAG_LENGTH} characters")


def _kept(draft: Draft) -> Flags:
    """The rows that are documents. A fault in one row rejects all rows of its record."""
    kept = np.ones(draft.size, bool)
    if draft.origins and draft.faults:
        kept = ~np.isin(draft.origins, list(map(draft.origin, draft.faults)))
    kept[[*draft.faults, *draft.skips, *draft.blanks]] = False
    return kept


def _only(values: list[Any], kept: Flags) -> list[Any]:
    return values if kept.all() else list(compress(values, kept.tolist()))


def _rejections(draft: Draft, place: Place, kept: Flags) -> list[Rejection]:
    if not draft.faults:
        return []
    rows, found = sorted(draft.faults), dict[int, Rejection]()
    for row, before in zip(rows, np.cumsum(kept)[rows].tolist(), strict=True):
        if (record := draft.origin(row)) not in found:
            reason = printable(draft.faults[row][:_MAX_REASON_LENGTH])
            found[record] = Rejection(record, place(record), reason, before)
    return list(found.values())
