"""Assignments written to a file or a terminal, with their labels and their kept fields."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from tagsim.files.csv_text import cells, text_cells
from tagsim.files.output_files import is_terminal
from tagsim.files.table_files import DELIMITERS, TABLES, Columns, form_of, open_table, open_text
from tagsim.outputs import Assigned, Assignment, json_lines
from tagsim.tables import CLUSTER_NAME
from tagsim.terminal import printable
from tagsim_core.learner import Learner
from tagsim_core.texts import Texts

COLUMNS: dict[str, type] = {
    "id": str,
    "cluster": int,
    "label": str,
    CLUSTER_NAME: str,
    "similarity": float,
    "confidence": float,
    "story": int,
    "model": int,
    "deleted": bool,
}


@dataclass(frozen=True)
class Answers:
    """The assignments of a batch, and what else their rows show."""

    assigned: Assigned
    labels: Mapping[int | None, str]
    fields: Texts | None
    names: Mapping[Any, str] = field(default_factory=dict)

    @classmethod
    def of(cls, assigned: Assigned, learner: Learner, fields: Texts | None) -> Self:
        model = learner.model
        labels = dict(zip(model.ids.tolist(), model.labels, strict=True))
        return cls(assigned, labels, fields, learner.curation.names)


@contextmanager
def open_assignments(
    path: Path, keep_fields: Sequence[str], *, stories: bool, live: bool, named: bool = False
) -> Iterator[Callable[[Answers], None]]:
    """A function that writes in the form of the file's name. See `open_output` for `live`."""
    if form_of(path) not in TABLES:
        kept = _Kept(keep_fields, Assignment.__struct_fields__)
        lines = _readable if is_terminal(path) else kept.added_to_lines
        with open_text(path, live=live) as write:
            yield lambda answers: write(lines(answers))
        return
    shown = {"story": stories, CLUSTER_NAME: named}
    own = {name: kind for name, kind in COLUMNS.items() if shown.get(name, True)}
    kept = _Kept(keep_fields, COLUMNS)
    columns = _cells if form_of(path) in DELIMITERS else _columns
    with open_table(path, own | dict.fromkeys(kept.names), live=live) as add:
        yield lambda answers: add({**columns(answers), **kept.columns(answers)})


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

    def columns(self, answers: Answers) -> dict[str, list[Any]]:
        if not self.names:
            return {}
        rows = self._rows(answers)
        pairs = zip(self.names, self._fields, strict=True)
        return {name: [row.get(field) for row in rows] for name, field in pairs}

    def added_to_lines(self, answers: Answers) -> bytes:
        more: list[Texts | bytes] = []
        for name, column in self.columns(answers).items():
            more += b",%b:" % msgspec.json.encode(name), Texts.split(json_lines(column), b"\n")
        return answers.assigned.lines(more).data

    def _rows(self, answers: Answers) -> list[dict[str, Any]]:
        fields = answers.fields or Texts.empty(len(answers.assigned.ids))
        filled = fields.lengths > 0
        found = iter(msgspec.json.Decoder().decode_lines(fields.packed().data))
        return list(found) if filled.all() else [next(found) if one else {} for one in filled]


def _columns(answers: Answers) -> Columns:
    names, records = Assignment.__struct_fields__, answers.assigned.records()
    columns = {name: list(map(attrgetter(name), records)) for name in names}
    return columns | _titles(answers, columns["cluster"])


def _cells(answers: Answers) -> Columns:
    """The same as cells of CSV, of which each distinct one is made once."""
    assigned = answers.assigned
    clusters, places = np.unique(assigned.found.clusters, return_inverse=True)
    titles = _titles(answers, clusters.tolist())
    return {
        "id": text_cells(assigned.ids),
        **{name: cells(column).take(places) for name, column in titles.items()},
        "deleted": cells([False, True]).take(assigned.deleted.astype(int)),
        "story": b"",
    } | assigned.numbers(b"")


def _titles(answers: Answers, clusters: list[int | None]) -> dict[str, list[str | None]]:
    labels, names = (list(map(by.get, clusters)) for by in (answers.labels, answers.names))
    return {"label": labels, CLUSTER_NAME: names}


def _readable(answers: Answers) -> bytes:
    lines = (
        f"{record.id:<24} {record.cluster:>4} {record.similarity:.2f} {label}"
        if record.cluster is not None
        else f"{record.id:<24}    - {'deleted' if record.deleted else 'fits nothing'}"
        for record in answers.assigned.records()
        for label in [answers.names.get(record.cluster) or answers.labels.get(record.cluster, "")]
    )
    return "".join(f"{printable(line)}\n" for line in lines).encode()
