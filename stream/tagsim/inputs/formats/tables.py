"""Tables, whose rows are documents or single tags of documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, count
from operator import itemgetter
from typing import Any, TypeAlias

from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.draft import Draft, attempt
from tagsim.inputs.formats import columns
from tagsim.inputs.formats.layout import RowLayout, is_id, is_likely_id
from tagsim.inputs.formats.pieces import Piece, Wanted, regrouped, separator_in
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import UNSPLIT, InputOptions
from tagsim.inputs.validation.batch_builder import is_deleted
from tagsim.inputs.validation.tags import Several
from tagsim.inputs.validation.times import epoch_seconds

Row: TypeAlias = tuple[Any, ...]
"""Its number in the file, the reason for rejecting it or None, and then the chosen cells."""

SKIP = "skipped"
"""In the place of a reason, for a row that is valid but holds no document."""
DIGEST = "\0digest"
"""Read as the last column, it gives a hash that covers the whole row, where the format has one."""

_FIRST_CELL = 2
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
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


def read_table(table: Table, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    fields = columns.table_fields(table.name, table.header, inputs)
    separator = _separator(table, fields, inputs)
    guessed_time = None if fields.time else columns.time_candidate(table.header)
    candidates = columns.id_candidates(table.header)
    has_ids = fields.id or any(is_likely_id(name, table.header) for name in candidates)
    cells = _Cells(fields, [*candidates, guessed_time, None if has_ids else DIGEST])
    blocks = table.read(cells.names)
    rows, paused = _first_rows(blocks)
    if guessed_time and inputs.reads_times and _are_times(cells.column(rows, guessed_time)):
        fields = replace(fields, time=guessed_time)

    layout = RowLayout(table.name, table.header, fields, partial(cells.column, rows))
    declared = inputs.layout == "row-per-tag"
    streams = inputs.layout or table.separator or layout.surely_holds_documents(bool(separator))
    grouping_id = None
    if fields.tags and (declared or not streams):
        # A document's rows may lie anywhere, so nothing is known before the end.
        rows.extend(chain.from_iterable(blocks))
        grouping_id = layout.grouping_id(declared)
    fields = replace(fields, id=grouping_id or layout.document_id())
    if grouping_id:
        rows, separator = cells.grouped(rows, fields), separator or UNSPLIT
    elif separator is None:
        separator = separator_in(cells.draft(rows[:BATCH_SIZE], fields), table.name)

    for group in regrouped(chain([rows] if rows else [], [[]] * paused, blocks), wanted):
        draft = cells.draft(group, fields)
        _check_ids(draft, required=bool(inputs.id_field))
        place = partial(_place, table, group)
        content = partial(_content, group, not has_ids)
        yield Piece(draft, place, separator, lambda: table.header, content) if group else None


def _separator(table: Table, fields: Fields, inputs: InputOptions) -> str | None:
    if table.separator and inputs.tag_separator is None:
        return table.separator
    if inputs.separator is None and fields.tags and all(map(columns.is_numbered, fields.tags)):
        return UNSPLIT
    return inputs.separator


def _are_times(values: list[Any]) -> bool:
    """A column such as `date`, which no option named, is used only if it holds valid times."""
    faults: dict[int, str] = {}
    epoch_seconds(values, faults)
    return not faults


def _check_ids(draft: Draft, required: bool) -> None:
    for row, id in enumerate(draft.ids or ()):
        if required and id in (None, "") and row not in draft.skips:
            draft.faults.setdefault(row, _NO_ID)
        elif type(id) is str and "E+" in id and _ROUNDED.fullmatch(id):
            # Distinct ids have become one, and would pass for edits of each other.
            draft.faults.setdefault(row, "a spreadsheet has rounded the id: save the ids as text")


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
