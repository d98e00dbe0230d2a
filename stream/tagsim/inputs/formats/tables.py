"""Tables, whose rows are documents or single tags of documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, count
from operator import itemgetter
from typing import Any, Self, TypeAlias

from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.draft import Draft, attempt
from tagsim.inputs.formats import columns
from tagsim.inputs.formats.layout import RowLayout, is_id, is_likely_id
from tagsim.inputs.formats.pieces import Piece, Reading, Wanted, regrouped, separator_in
from tagsim.inputs.formats.variant_rows import VariantRows
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import UNSPLIT, InputOptions
from tagsim.inputs.validation.batch_builder import Style, is_deleted
from tagsim.inputs.validation.tags import Several

Row: TypeAlias = tuple[Any, ...]
"""Its number in the file, the reason for rejecting it or None, and then the chosen cells."""
Record: TypeAlias = tuple[int, str | None, dict[str, Any]]
"""The same, with all its cells by name."""

SKIP = "skipped"
"""In the place of a reason, for a row that is valid but holds no document."""
DIGEST = "\0digest"
"""Read as the last column, it gives a hash that covers the whole row, where the format has one."""
ALL = "\0all"
"""After a name that several columns have, it asks for the cells of them all."""

_FIRST_CELL = 2
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
_FORMULA_ERRORS = ("#NAME?", "#VALUE!")
_NO_ID = "the row has no usable id"
_DELETED_TAG = "a row that is one tag cannot be a deletion"


@dataclass(frozen=True)
class Table:
    name: str
    header: Sequence[str]
    read: Callable[[Sequence[str]], Iterator[list[Row]]]
    """Blocks of rows with the cells of these columns. An empty block is a pause."""
    separator: str | None = None
    """Between tags, where the format fixes it."""
    mark: str = ":"
    """What stands before a row's number in its place."""
    remarks: Sequence[str] = ()

    @classmethod
    def of_records(
        cls, name: str, records: Sequence[Record], separator: str | None, mark: str = ":"
    ) -> Self:
        """A table with a column for each field that any record has."""

        def read(names: Sequence[str]) -> Iterator[list[Row]]:
            yield [
                (
                    number,
                    reason,
                    *(repr(cells).encode() if n == DIGEST else cells.get(n) for n in names),
                )
                for number, reason, cells in records
            ]

        header = list(dict.fromkeys(name for _, _, cells in records for name in cells))
        return cls(name, header, read, separator, mark)


def read_table(table: Table, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    fields = columns.table_fields(table.name, table.header, inputs)
    separator = _separator(table, fields, inputs)
    guesses_time = inputs.reads_times and not fields.time
    times = columns.time_candidates(table.header)
    candidates = columns.id_candidates(table.header)
    numbers = [] if fields.id else columns.catalogue_numbers(table.header)
    has_ids = fields.id or any(is_likely_id(name, table.header) for name in candidates)
    cells = _Cells(fields, [*candidates, *numbers, *times, None if has_ids else DIGEST])
    repeated = {name for name in fields.tags if table.header.count(name) > 1}
    blocks = table.read([name + ALL if name in repeated else name for name in cells.names])
    rows, paused = _first_rows(blocks)

    layout = RowLayout(table.name, table.header, fields, partial(cells.column, rows))
    declared = inputs.layout == "row-per-tag"
    usual = "," if repeated else columns.export_of(table.header).separator
    is_settled = inputs.layout or table.separator or repeated
    streams = is_settled or layout.surely_holds_documents(bool(separator or usual))
    grouping_id = None
    if fields.tags and (declared or not streams):
        # A document's rows may lie anywhere, so nothing is known before the end.
        rows.extend(chain.from_iterable(blocks))
        grouping_id = layout.grouping_id(declared)
    fields = replace(fields, id=grouping_id or layout.document_id())
    if guesses_time:
        fields = replace(fields, time=layout.time())
    remarks = [*table.remarks, *columns.passed_over(table.header, inputs)]
    remarks += layout.remarks(fields, guesses_time, bool(grouping_id))
    if grouping_id:
        rows, separator = cells.grouped(rows, fields), separator or UNSPLIT
    elif separator is None:
        separator = separator_in(cells.draft(rows[:BATCH_SIZE], fields), table.name, usual)

    reading = Reading(Style(separator, None, guesses_time), fields, True, remarks=remarks)
    # A table with deletions is a log of changes, in which an edit may well remove all tags.
    variants = VariantRows() if fields.id and not (grouping_id or fields.deleted) else None
    for group in regrouped(chain([rows] if rows else [], [[]] * paused, blocks), wanted):
        draft = cells.draft(group, fields)
        _check_ids(draft, required=bool(inputs.id_field))
        if variants:
            variants.skip(draft)
        place = partial(_place, table, group)
        content = partial(_content, group, not has_ids)
        yield Piece(draft, place, reading, lambda: table.header, content) if group else None


def _separator(table: Table, fields: Fields, inputs: InputOptions) -> str | None:
    if table.separator and inputs.tag_separator is None:
        return table.separator
    if inputs.separator is None and fields.tags and all(map(columns.is_numbered, fields.tags)):
        return UNSPLIT
    return inputs.separator


def _check_ids(draft: Draft, required: bool) -> None:
    with suppress(TypeError):
        # Texts can be searched all at once.
        joined = "\n".join(ids := draft.ids or [])
        if all(ids) and "E+" not in joined and not any(e in joined for e in _FORMULA_ERRORS):
            return
    for row, id in enumerate(draft.ids or ()):
        if required and id in (None, "") and row not in draft.skips:
            draft.faults.setdefault(row, _NO_ID)
        elif type(id) is str and "E+" in id and _ROUNDED.fullmatch(id):
            # Distinct ids have become one, and would pass for edits of each other.
            draft.faults.setdefault(row, "a spreadsheet has rounded the id: save the ids as text")
        elif id in _FORMULA_ERRORS:
            draft.faults.setdefault(row, f"a spreadsheet has replaced the id with {id}")


def _place(table: Table, rows: list[Row], index: int) -> str:
    return f"{table.name}{table.mark}{rows[index][0]}"


def _content(rows: list[Row], has_digest: bool, index: int) -> bytes:
    row = rows[index]
    return (has_digest and row[-1]) or repr(row[_FIRST_CELL:]).encode()


class _Cells:
    """The columns that are read, and where each is in a `Row`."""

    def __init__(self, fields: Fields, others: Sequence[str | None]) -> None:
        named = (*fields.id, *fields.tags, *fields.hashtags, *fields.text, *fields.kept)
        names = filter(
            None, (*named, fields.time, fields.deleted, fields.label, fields.author, *others)
        )
        self.names = list(dict.fromkeys(names))
        self._positions = {name: index for index, name in enumerate(self.names, _FIRST_CELL)}

    def column(self, rows: Iterable[Row], name: str) -> list[Any]:
        return list(map(itemgetter(self._positions[name]), rows))

    def draft(self, rows: list[Row], fields: Fields) -> Draft:
        draft = Draft.of(len(rows), fields, partial(self.column, rows))
        reasons = {index: row[1] for index, row in enumerate(rows) if row[1]}
        draft.skips = {index for index, reason in reasons.items() if reason == SKIP}
        draft.faults = {index: reason for index, reason in reasons.items() if reason != SKIP}
        return draft

    def grouped(self, rows: list[Row], fields: Fields) -> list[Row]:
        """One row a document, in the place of its first row, with the tags of all its rows."""
        draft = self.draft(rows, Fields(id=fields.id, deleted=fields.deleted))
        marks = attempt(is_deleted, draft.deleted or (), draft.faults, False)
        draft.faults |= dict.fromkeys(compress(count(), marks), _DELETED_TAG)
        first, *others = map(self._positions.__getitem__, fields.tags)
        tags_of: dict[object, Several] = {}
        grouped = []
        for index, (row, id) in enumerate(zip(rows, draft.ids or (), strict=True)):
            if row[1] or index in draft.faults or not is_id(id):
                reason = row[1] or draft.faults.get(index, _NO_ID)
                grouped.append((row[0], reason, *row[_FIRST_CELL:]))
            elif (tags := tags_of.get(id)) is None:
                tags_of[id] = Several([row[first]])
                grouped.append((*row[:first], tags_of[id], *row[first + 1 :]))
            else:
                tags.append(row[first])
                tags += map(row.__getitem__, others)
        return grouped


def _first_rows(blocks: Iterator[list[Row]]) -> tuple[list[Row], bool]:
    """Enough rows to judge a table by, and whether a pause ended them."""
    rows: list[Row] = []
    for block in blocks:
        rows += block
        if len(rows) >= BATCH_SIZE or (rows and not block):
            return rows, not block
    return rows, False
