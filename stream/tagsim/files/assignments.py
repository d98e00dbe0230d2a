"""Assignments written to a file or a terminal, with their labels and their kept fields."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import msgspec

from tagsim.files.output_files import is_terminal
from tagsim.files.table_files import TABLES, Columns, form_of, open_table, open_text
from tagsim.outputs import Assigned, Assignment, json_lines
from tagsim.terminal import printable
from tagsim_core.model import Model
from tagsim_core.texts import Texts

COLUMNS: dict[str, type] = {
    "id": str,
    "cluster": int,
    "label": str,
    "similarity": float,
    "confidence": float,
    "story": int,
    "model": int,
    "deleted": bool,
}


@dataclass(frozen=True)
class Answers:
    """The assignments of a batch, and what else their rows show."""

    records: list[Assignment]
    labels: Mapping[int | None, str]
    fields: Texts | None

    @classmethod
    def of(cls, assigned: Assigned, model: Model, fields: Texts | None) -> Self:
        labels = dict(zip(model.ids.tolist(), model.labels, strict=True))
        return cls(assigned.records(), labels, fields)


@contextmanager
def open_assignments(
    path: Path, keep_fields: Sequence[str], *, stories: bool, live: bool
) -> Iterator[Callable[[Answers], None]]:
    """A function that writes in the form of the file's name. See `open_output` for `live`."""
    if form_of(path) not in TABLES:
        kept = _Kept(keep_fields, Assignment.__struct_fields__)
        lines = _readable if is_terminal(path) else kept.added_to_lines
        with open_text(path, live=live) as write:
            yield lambda answers: write(lines(answers))
        return
    own = {name: kind for name, kind in COLUMNS.items() if stories or name != "story"}
    kept = _Kept(keep_fields, COLUMNS)
    with open_table(path, own | dict.fromkeys(kept.names), live=live) as add:
        yield lambda answers: add({**_columns(answers), **kept.columns(answers)})


class _Kept:
    """The kept fields. One whose name is taken gets `input_` before it."""

    def __init__(self, fields: Sequence[str], taken: Collection[str]) -> None:
        fields = list(dict.fromkeys(fields))
        self.names: list[str] = []
        for name in fields:
            if name in taken:
                while name in (*taken, *fields, *self.names):
                    name = f"input_{name}"
            self.names.append(name)
        self._fields = fields

    def columns(self, answers: Answers) -> Columns:
        if not self.names:
            return {}
        rows = self._rows(answers)
        pairs = zip(self.names, self._fields, strict=True)
        return {name: [row.get(field) for row in rows] for name, field in pairs}

    def added_to_lines(self, answers: Answers) -> bytes:
        lines = json_lines(answers.records)
        if not self.names:
            return lines
        columns = self.columns(answers).values()
        keys = (msgspec.json.encode(name).replace(b"%", b"%%") for name in self.names)
        template = b"%%b,%b}\n" % b",".join(key + b":%b" for key in keys)
        cells = (json_lines(column).splitlines() for column in columns)
        return b"".join(map(template.__mod__, zip(lines.split(b"}\n")[:-1], *cells, strict=True)))

    def _rows(self, answers: Answers) -> list[dict[str, Any]]:
        fields = answers.fields or Texts.empty(len(answers.records))
        filled = fields.lengths > 0
        found = iter(msgspec.json.Decoder().decode_lines(fields.packed().data))
        return list(found) if filled.all() else [next(found) if one else {} for one in filled]


def _columns(answers: Answers) -> Columns:
    names = Assignment.__struct_fields__
    columns = {name: list(map(attrgetter(name), answers.records)) for name in names}
    return columns | {"label": list(map(answers.labels.get, columns["cluster"]))}


def _readable(answers: Answers) -> bytes:
    lines = (
        f"{record.id:<24} {record.cluster:>4} {record.similarity:.2f} {label}"
        if record.cluster is not None
        else f"{record.id:<24}    - {'deleted' if record.deleted else 'fits nothing'}"
        for record in answers.records
        for label in [answers.labels.get(record.cluster, "")]
    )
    return "".join(f"{printable(line)}\n" for line in lines).encode()
