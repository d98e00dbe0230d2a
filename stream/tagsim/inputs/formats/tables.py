"""Tables, whose rows are documents or single tags of documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.cells import holds_list
from tagsim.inputs.draft import Draft
from tagsim.inputs.formats import columns
from tagsim.inputs.formats.pieces import Piece, Wanted, regrouped, separator_in
from tagsim.inputs.options import UNSPLIT, InputOptions
from tagsim.inputs.shapes import Fields
from tagsim.inputs.tags import Several
from tagsim.inputs.times import epoch_seconds

Row: TypeAlias = tuple[Any, ...]
"""Its number in the file, the reason for rejecting it or None, and then the chosen cells."""

SKIP = "rightly no document"
"""In the place of a reason."""

_FIRST_CELL = 2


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
    return _TableReader(table, inputs).pieces(wanted)


class _TableReader:
    def __init__(self, table: Table, inputs: InputOptions) -> None:
        self._table, self._inputs = table, inputs
        self._fields = fields = columns.table_fields(table.name, table.header, inputs)
        self._separator = table.separator if inputs.tag_separator is None else None
        if self._separator is None:
            self._separator = inputs.separator
        if self._separator is None and fields.tags and all(map(columns.is_numbered, fields.tags)):
            self._separator = UNSPLIT
        self._ids = [] if fields.id else columns.id_candidates(table.header)
        guess_time = inputs.reads_times and not fields.time
        self._time = columns.time_candidate(table.header) if guess_time else None
        names = [*fields.id, *fields.tags, *fields.hashtags, *fields.text, *self._ids]
        optional = [fields.time, fields.deleted, fields.label, self._time]
        self._names = list(dict.fromkeys([*names, *filter(None, optional)]))

    def pieces(self, wanted: Wanted) -> Iterator[Piece | None]:
        blocks = self._table.read(self._names)
        rows, paused = _first_rows(blocks)
        self._choose_time(rows)
        if self._surely_holds_documents(rows):
            blocks = chain([rows] if rows else [], [[]] * paused, blocks)
            self._choose_document_id(rows)
        else:
            # A document's rows may lie anywhere, so neither its tags nor the layout are known
            # before the end.
            rows.extend(chain.from_iterable(blocks))
            if self._holds_single_tags(rows):
                rows = self._grouped(rows)
                self._separator = UNSPLIT if self._separator is None else self._separator
            else:
                self._choose_document_id(rows)
            blocks = iter([rows] if rows else [])
        if self._separator is None:
            self._separator = separator_in(self._draft(rows[:BATCH_SIZE]), self._table.name)
        header = list(self._table.header)
        for group in regrouped(blocks, wanted):
            place = partial(self._place, group)
            yield Piece(self._draft(group), place, self._separator, header.copy) if group else None

    def _place(self, rows: list[Row], index: int) -> str:
        return f"{self._table.name}{self._table.mark}{rows[index][0]}"

    def _column(self, rows: Iterable[Row], name: str) -> list[Any]:
        position = _FIRST_CELL + self._names.index(name)
        return [row[position] for row in rows]

    def _draft(self, rows: list[Row]) -> Draft:
        draft = Draft.of(len(rows), self._fields, partial(self._column, rows))
        reasons = {index: row[1] for index, row in enumerate(rows) if row[1]}
        draft.skips = {index for index, reason in reasons.items() if reason == SKIP}
        draft.faults = {index: reason for index, reason in reasons.items() if reason != SKIP}
        return draft

    def _choose_time(self, rows: list[Row]) -> None:
        """Nobody asked for a column such as `date`, so it counts only if it can be read."""
        if self._time:
            faults: dict[int, str] = {}
            epoch_seconds(self._column(rows, self._time), faults)
            if not faults:
                self._fields = replace(self._fields, time=self._time)

    def _choose_document_id(self, rows: list[Row]) -> None:
        """A column such as `user_id` is no id: its rows would pass for edits of each other."""
        for name in self._ids:
            leads = name == self._table.header[0] and not self._repeats(rows, (name,))
            if leads or columns.simplified(name) == "id" or columns.is_address(name):
                self._fields = replace(self._fields, id=(name,))
                return

    def _repeats(self, rows: list[Row], names: Sequence[str]) -> float:
        """The share of rows whose id an earlier row has too."""
        ids = Draft.of(len(rows), Fields(id=tuple(names)), partial(self._column, rows)).ids
        known = [id for id in ids or () if isinstance(id, str | int) and id != ""]
        return 1 - len(set(known)) / len(known) if known else 0

    def _lists(self, rows: list[Row]) -> float:
        """The share of the filled cells of tags that look like lists."""
        cells = list(filter(None, self._column(rows[:BATCH_SIZE], self._fields.tags[0])))
        lists = sum(holds_list(c) if type(c) is str else type(c) is list for c in cells)
        return lists / len(cells) if cells else 0

    def _surely_holds_documents(self, rows: list[Row]) -> bool:
        if self._inputs.layout:
            return self._inputs.layout == "row-per-document"
        if len(self._fields.tags) != 1 or self._table.separator:
            return True
        if columns.holds_one_tag(self._fields.tags[0]):
            return self._lists(rows) > 0.5
        return bool(self._separator) or self._lists(rows) > 0.2

    def _holds_single_tags(self, rows: list[Row]) -> bool:
        """Settles the id too, where they are single."""
        name, fields = self._table.name, self._fields
        candidates = [fields.id] if fields.id else [(column,) for column in self._ids]
        repeats = {names: self._repeats(rows, names) for names in candidates}
        repeating = [names for names in candidates if repeats[names]]
        declared = self._inputs.layout or columns.holds_one_tag(fields.tags[0])
        if not declared:
            # Under a header such as `tags`, only the document's own id can say otherwise.
            repeating = [names for names in candidates[:1] if repeats[names]]
            if not repeating:
                return False
            if repeats[repeating[0]] < 0.2:
                raise TagsimError(
                    f"In {name}, rows with the same {'/'.join(repeating[0])} may be edits or "
                    "further tags: pass --layout row-per-document or --layout row-per-tag."
                )
        if repeating[1:] and columns.simplified(repeating[0][0]) != "id":
            choices = " or ".join(names[0] for names in repeating)
            raise TagsimError(f"In {name}, the id may be {choices}: choose with --id-field.")
        if not candidates:
            raise TagsimError(
                f"{name} has one tag a row, so it needs an id: name its column with --id-field, "
                "or pass --layout row-per-document."
            )
        self._fields = replace(fields, id=(repeating or candidates)[0])
        return True

    def _grouped(self, rows: list[Row]) -> list[Row]:
        """One row a document, in the place of its first row, with the tags of all its rows."""
        draft = self._draft(rows)
        position = _FIRST_CELL + self._names.index(self._fields.tags[0])
        others = [_FIRST_CELL + self._names.index(name) for name in self._fields.tags[1:]]
        tags_of: dict[object, Several] = {}
        grouped = []
        for row, id in zip(rows, draft.ids or (), strict=True):
            if row[1] or not isinstance(id, str | int) or id == "":
                grouped.append((row[0], row[1] or "the row has no usable id", *row[_FIRST_CELL:]))
                continue
            if (tags := tags_of.get(id)) is None:
                tags = tags_of[id] = Several()
                grouped.append((*row[:position], tags, *row[position + 1 :]))
            else:
                tags += (row[other] for other in others)
            tags.append(row[position])
        return grouped


def _first_rows(blocks: Iterator[list[Row]]) -> tuple[list[Row], bool]:
    """Enough rows to judge a table by, and whether a pause ended them."""
    rows: list[Row] = []
    for block in blocks:
        rows += block
        if len(rows) >= BATCH_SIZE or (rows and not block):
            return rows, not block
    return rows, False
