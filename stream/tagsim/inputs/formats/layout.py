"""Whether a table's row is a document or one tag of it, and which are its id and time."""

import re
from collections.abc import Callable, Iterator, Sequence
from shlex import quote
from typing import Any, TypeAlias

import numpy as np

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.draft import Draft
from tagsim.inputs.formats import columns
from tagsim.inputs.mapping.ids import ID_TYPES
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import DAY_FIRST, MONTH_FIRST
from tagsim.inputs.validation.cells import holds_list, says_nothing
from tagsim.inputs.validation.times import epoch_seconds

Id: TypeAlias = tuple[str, ...]

_PERSON = re.compile("user|owner|author|account|member|customer")
# Edits are a small part of a table, and further tags a large one.
_MANY_REPEATS = 0.2
_TIMES_JUDGED = 100
_FLAGS = {"", "none", "true", "false", "yes", "no", "0", "1", "-1"}


class RowLayout:
    """What some rows of a table, given by `column`, show about it."""

    def __init__(
        self, name: str, header: Sequence[str], fields: Fields, column: Callable[[str], list[Any]]
    ) -> None:
        self._name, self._header, self._fields, self._column = name, header, fields, column
        candidates = filter(self._holds_ids, [] if fields.id else columns.id_candidates(header))
        self._ids = [fields.id] if fields.id else [(name,) for name in candidates]

    def surely_holds_documents(self, has_separator: bool) -> bool:
        """Whether the first rows settle it, so that the rest can be streamed."""
        if len(self._fields.tags) != 1:
            return True
        if columns.holds_one_tag(self._fields.tags[0]):
            return self._share(_is_list) > 0.5
        return has_separator or bool(self._fields.deleted) or self._share(_is_list) > 0.2

    def document_id(self) -> Id:
        """A column such as `user_id` is no id: its rows would pass for edits of each other."""
        if self._fields.id:
            return self._fields.id
        for (name,) in self._ids:
            if columns.is_surely_id(name):
                return (name,)
            if is_likely_id(name, self._header) and self._repeats_are_copies(name):
                return (name,)
        numbers = filter(self._holds_ids, columns.catalogue_numbers(self._header))
        return next(((name,) for name in numbers if self._is_unique(name)), ())

    def time(self) -> str | None:
        """A column such as `date`, which no option named, counts if it mostly holds times."""
        for name in self._time_candidates():
            values = [value for value in self._column(name) if value][:_TIMES_JUDGED]
            # Which of the day and the month comes first is settled later.
            times = [epoch_seconds(values, {}, order) for order in (DAY_FIRST, MONTH_FIRST)]
            if 2 * np.isfinite(times).any(axis=0).sum() > len(values):
                return name
        return None

    def remarks(self, fields: Fields, guessed_time: bool, is_grouped: bool = False) -> list[str]:
        """What to tell the user where the id or the time might have been another column."""
        remarks = []
        is_guessed = fields.id and not self._fields.id and fields.id != ("id",)
        if is_guessed and not is_grouped and not self._repeats_are_copies(*fields.id):
            remarks.append(f"Rows that repeat their {fields.id[0]} are edits: see --id-field.")
        ids = [] if fields.id else [name for (name,) in self._ids]
        if name := next((name for name in ids if not _PERSON.search(name.lower())), None):
            remarks.append(f"If {name} is the id, pass --id-field {quote(name)}.")
        if guessed_time and not fields.time and (name := next(self._time_candidates(), None)):
            remarks.append(f"The times in {name} are unreadable: see --time-format.")
        return remarks

    def grouping_id(self, declared: bool) -> Id | None:
        """The id whose rows each hold one of its tags, or None. It takes all rows to tell."""
        singular = declared or columns.holds_one_tag(self._fields.tags[0])
        repeats = {id: self._repeats(id) for id in (self._ids if singular else self._ids[:1])}
        repeating = [id for id, share in repeats.items() if share]
        if not repeating:
            if declared and not self._ids:
                raise TagsimError(f"{self._name} has no id for its rows: pass --id-field.")
            return self._ids[0] if declared else None
        id = repeating[0]
        if repeating[1:] and columns.simplified(id[0]) != "id":
            choices = " or ".join(name for (name,) in repeating)
            raise TagsimError(f"In {self._name}, the id may be {choices}: choose with --id-field.")
        if not declared and self._may_be_edits(singular, repeats[id]):
            raise TagsimError(
                f"In {self._name}, rows with the same {'/'.join(id)} may be edits or further "
                "tags: pass --layout row-per-document or --layout row-per-tag."
            )
        return id

    def _time_candidates(self) -> Iterator[str]:
        """But not a column that is empty, or a flag, as `published` may be."""
        for name in columns.time_candidates(self._header):
            if any(str(value).lower() not in _FLAGS for value in self._column(name)):
                yield name

    def _holds_ids(self, name: str) -> bool:
        """Web of Science has a column `ID`, of keywords."""
        values = self._column(name)[:BATCH_SIZE]
        ids = list(filter(is_id, values))
        lists = sum("; " in str(id) for id in ids)
        usable = lists < len(ids) * (0.05 if name == "ID" else 0.5)
        # A column named `id` whose values are all bad is left to reject its rows.
        return usable or (name == "id" and not ids)

    def _is_unique(self, name: str) -> bool:
        """Whether no two rows with tags share a value. A product's variants have no tags."""
        ids = [id for id, _ in self._contents(name)]
        return len(ids) == len(set(ids))

    def _contents(self, name: str) -> list[tuple[str, str]]:
        """A column's values, each with its row's tags, where there are any."""
        content = (*self._fields.tags, *self._fields.hashtags, *self._fields.text)
        rows = zip(*map(self._column, (name, *content)), strict=True)
        return [
            (str(id), str(cells)) for id, *cells in rows if is_id(id) and (any(cells) or not cells)
        ]

    def _repeats_are_copies(self, name: str) -> bool:
        """Whether a column seldom repeats, or does so with the same tags, as in daily lists."""
        if self._repeats((name,)) < _MANY_REPEATS:
            return True
        filled = self._contents(name)
        ids, versions = len({id for id, _ in filled}), len(set(filled))
        # Where there are few sets of tags, other rows would have the same ones by chance.
        varied = 2 * len({cells for _, cells in filled}) > ids
        return varied and versions - ids <= (len(filled) - ids) / 4

    def _may_be_edits(self, singular: bool, repeats: float) -> bool:
        if singular:
            return repeats < _MANY_REPEATS and self._share(_is_list) > 0.05
        spaced = self._share(lambda cell: " " in str(cell))
        return repeats < _MANY_REPEATS or self._share(_is_list) > 0.05 or spaced > 0.5

    def _share(self, test: Callable[[Any], bool]) -> float:
        cells = self._column(self._fields.tags[0])[:BATCH_SIZE]
        cells = [cell for cell in cells if cell and not (type(cell) is str and says_nothing(cell))]
        return sum(map(test, cells)) / len(cells) if cells else 0

    def _repeats(self, id: Id) -> float:
        """The share of rows whose id an earlier row has too."""
        values = Draft.of(0, Fields(id=id), self._column).ids or ()
        known = [value for value in values if is_id(value)]
        return 1 - len(set(known)) / len(known) if known else 0


def is_likely_id(candidate: str, header: Sequence[str]) -> bool:
    leads = candidate == next(filter(None, header), None) and not _PERSON.search(candidate.lower())
    return leads or columns.is_surely_id(candidate)


def is_id(value: object) -> bool:
    return type(value) in ID_TYPES and value != ""


def _is_list(cell: Any) -> bool:
    return holds_list(cell) if type(cell) is str else type(cell) is list
