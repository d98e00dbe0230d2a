"""Documents in columns, as they were found and before anything is checked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from tagsim.inputs.mapping.hashtags import hashtags
from tagsim.inputs.mapping.ids import composite_id
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.validation.tags import Several
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts

Value = TypeVar("Value")
Result = TypeVar("Result")

_COLUMNS = (
    "ids",
    "tags",
    "times",
    "deleted",
    "texts",
    "words",
    "labels",
    "authors",
    "deleted_authors",
    "kept",
)


@dataclass
class Draft:
    """One row for each possible document. A column that is None is empty in every row."""

    size: int
    ids: list[Any] | None = None
    tags: list[Any] | None = None
    times: list[Any] | None = None
    deleted: list[Any] | None = None
    texts: list[Any] | None = None
    words: list[Any] | None = None
    """The keywords that `tagsim send` found in the texts."""
    labels: list[Any] | None = None
    authors: list[Any] | None = None
    deleted_authors: list[Any] | None = None
    kept: list[Any] | None = None
    """The kept fields of each row, by name."""
    named: Texts | None = None
    """The ids, in place of `ids`, if every row has one that needs no more work."""
    numbered: TagSets | None = None
    """Tags that were checked as they were decoded, for the rows that have none in `tags`."""
    faults: dict[int, str] = field(default_factory=dict)
    """Why rows are rejected."""
    bad_times: dict[int, str] = field(default_factory=dict)
    """Why rows that are not rejected have no time."""
    skips: set[int] = field(default_factory=set)
    blanks: set[int] = field(default_factory=set)
    """Rows that are blank lines."""
    has_own_ids: bool = True
    """False once all rows have been found to lack an id."""
    origins: list[int] | None = None
    """Each row's record, where a record may hold several rows."""

    @classmethod
    def of(cls, size: int, fields: Fields, column: Callable[[str], list[Any]]) -> Self:
        tags = [column(name) for name in fields.tags]
        tags += [list(map(hashtags, column(name))) for name in fields.hashtags]
        return cls(
            size,
            ids=_combined([column(name) for name in fields.id], composite_id),
            tags=_combined(tags, Several.of),
            times=column(fields.time) if fields.time else None,
            deleted=column(fields.deleted) if fields.deleted else None,
            texts=_combined([column(name) for name in fields.text], list),
            words=column(fields.words) if fields.words else None,
            labels=column(fields.label) if fields.label else None,
            authors=column(fields.author) if fields.author else None,
            deleted_authors=column(fields.deleted_author) if fields.deleted_author else None,
            kept=_objects(fields.kept_names, [column(name) for name in fields.kept]),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self], firsts: Sequence[int]) -> Self:
        """The rows of drafts of pages. `firsts` has the number of each part's first record."""
        whole, start = cls(sum(part.size for part in parts)), 0
        whole.origins = []
        for part, first in zip(parts, firsts, strict=True):
            whole.put(range(start, start := start + part.size), part)
            whole.origins += [first + origin for origin in part.origins or ()]
        return whole

    def put(self, rows: Sequence[int], other: "Draft") -> None:
        """Fill these rows, which are still empty, with all rows of `other`."""
        for name in _COLUMNS:
            if (values := getattr(other, name)) is None:
                continue
            if len(rows) == self.size:
                setattr(self, name, values)
                continue
            column = getattr(self, name) or [None] * self.size
            for row, value in zip(rows, values, strict=True):
                column[row] = value
            setattr(self, name, column)
        self.faults.update((rows[row], fault) for row, fault in other.faults.items())
        self.skips.update(map(rows.__getitem__, other.skips))

    def origin(self, row: int) -> int:
        return self.origins[row] if self.origins else row


def _combined(columns: list[list[Any]], combine: Callable[[Any], Any]) -> list[Any] | None:
    if len(columns) < 2:
        return columns[0] if columns else None
    return list(map(combine, zip(*columns, strict=True)))


def _objects(names: Sequence[str], columns: list[list[Any]]) -> list[Any] | None:
    if not names:
        return columns[0] if columns and any(columns[0]) else None
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def attempt(
    function: Callable[[Value], Result],
    values: Iterable[Value],
    faults: dict[int, str],
    stand_in: Result,
) -> list[Result]:
    """`map`, but a value that raises `ValueError` gives `stand_in` and is noted in `faults`."""
    results: list[Result] = []
    calls = map(function, values)
    while True:
        try:
            # `extend` keeps what came before a failure, and `calls` goes on after it.
            results.extend(calls)
        except ValueError as error:
            faults.setdefault(len(results), str(error))
            results.append(stand_in)
        else:
            return results
