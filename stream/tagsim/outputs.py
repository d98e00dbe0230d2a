"""The records that tagsim emits: assignments and cluster updates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import repeat
from typing import Any, Literal, Self

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.documents import Documents
from tagsim_core.kernels.lines import side_by_side
from tagsim_core.model import Assignments, Model
from tagsim_core.queries.summary import Cluster, WeightedTag
from tagsim_core.texts import Texts

# Similarities and confidences are rounded to so many steps between 0 and 1.
STEPS = 10_000
_UNESCAPED = bytes(set(range(0x20, 256)) - set(b'"\\'))

Event = Literal["created", "updated", "merged", "split", "retired"]


class Assignment(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    cluster: int | None
    similarity: float
    model: int
    confidence: float
    deleted: bool = False
    story: int | UnsetType | None = UNSET
    """It is absent if stories are off."""


class Update(msgspec.Struct, omit_defaults=True, rename={"parent": "from"}):
    event: Event
    cluster: int
    label: str
    size: int
    weight: float
    trend: float
    tags: list[WeightedTag]
    name: str | None
    pinned: bool
    model: int
    time: datetime
    document_time: datetime | None
    into: int | None = None
    parent: int | None = None


json_lines = msgspec.json.Encoder().encode_lines


@dataclass(frozen=True)
class Assigned:
    """Assignments in columns."""

    ids: Texts
    deleted: Flags
    found: Assignments

    @classmethod
    def of(cls, documents: Documents, found: Assignments) -> Self:
        return cls(documents.ids or Texts.empty(len(documents)), documents.deleted, found)

    def records(self, rows: slice = slice(None)) -> list[Assignment]:
        named, model = _or_none(self.found.clusters[rows]), self.found.model
        similarities, deleted = _rounded(self.found.similarities[rows]), self.deleted[rows].tolist()
        confidences, ids = _rounded(self.found.confidences[rows]), self.ids.take(rows)
        columns = ids, named, similarities, repeat(model), confidences, deleted
        stories = [] if self.found.stories is None else [_or_none(self.found.stories[rows])]
        return list(map(Assignment, *columns, *stories))

    def numbers(self, null: bytes) -> dict[str, Texts | bytes]:
        """The numeric fields as text, for `side_by_side`."""
        found = self.found
        numbers: dict[str, Texts | bytes] = {
            "cluster": _ids_as_text(found.clusters, null),
            "similarity": _fractions().take(_steps(found.similarities)),
            "model": b"%d" % found.model,
            "confidence": _fractions().take(_steps(found.confidences)),
        }
        if found.stories is not None:
            numbers["story"] = _ids_as_text(found.stories, null)
        return numbers

    def lines(self, more: Sequence[Texts | bytes] = ()) -> Texts:
        """The JSON Lines of `records`, in a fifth of the time. `more` ends each object."""
        ids, numbers = self.ids, self.numbers(b"null")
        if ids.data.translate(None, _UNESCAPED):
            quoted = Texts.split(json_lines(list(ids)), b"\n")
            ids = Texts(quoted.data, quoted.starts + 1, quoted.stops - 1)
        columns: list[Texts | bytes] = [b'{"id":"', ids, b'"']
        for name in Assignment.__struct_fields__:
            if name in numbers:
                columns += b',"%b":' % name.encode(), numbers[name]
            elif name == "deleted" and self.deleted.any():
                columns.append(Texts.of(["", ',"deleted":true']).take(self.deleted.astype(int)))
        return side_by_side([*columns, *more, b"}\n"], len(ids))


def _steps(fractions: Floats) -> Ints:
    steps: Ints = np.rint(fractions.astype(float) * STEPS).astype(int).clip(0, STEPS)
    return steps


def _rounded(fractions: Floats) -> list[float]:
    listed: list[float] = (_steps(fractions) / STEPS).tolist()
    return listed


@cache
def _fractions() -> Texts:
    return Texts.split(json_lines((np.arange(STEPS + 1) / STEPS).tolist()), b"\n")


def _ids_as_text(ids: Ints, null: bytes) -> Texts:
    """Where they are few, each is written once."""
    few = (last := int(ids.max(initial=-1))) < len(ids)
    written = json_lines(range(-1, last + 1) if few else ids.tolist())
    texts = Texts.split(written.replace(b"-1", null), b"\n")
    return texts.take(ids + 1) if few else texts


def _or_none(ids: Ints) -> list[int | None]:
    listed: list[int | None] = np.where(ids < 0, np.array(None), ids).tolist()
    return listed


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds // 1, UTC)


def cluster_updates(
    before: Sequence[Cluster],
    after: Sequence[Cluster],
    model: Model,
    time: float,
    document_time: float | None,
) -> list[Update]:
    """What to tell someone who knows `before`. No update names an id ahead of its birth."""
    reached = None if document_time is None else utc(document_time)
    parents = {
        change.cluster: change.other for change in model.clusters.changes if change.event == "split"
    }
    old, new = {c.cluster: c for c in before}, {c.cluster: c for c in after}

    def update(event: Event, cluster: Cluster, **links: Any) -> Update:
        fields = vars(cluster) | links
        return Update(event, **fields, model=model.number, time=utc(time), document_time=reached)

    def successor(id: int) -> int | None:
        return int(model.successors[id]) if model.successors[id] >= 0 else None

    births = [
        update("split" if id in parents else "created", new[id], parent=parents.get(id))
        for id in sorted(new.keys() - old.keys())
    ]
    ends = [
        update("retired" if successor(id) is None else "merged", old[id], into=successor(id))
        for id in sorted(old.keys() - new.keys())
    ]
    changed = [id for id in new if id in old and _gist(new[id]) != _gist(old[id])]
    return births + ends + [update("updated", new[id]) for id in changed]


def _gist(cluster: Cluster) -> object:
    """Every document moves every weight and trend a little, which is not worth an update."""
    rounded = f"{cluster.weight:.2g} {cluster.trend:.1f}"
    curated = cluster.name, cluster.pinned
    return cluster.size, cluster.label, cluster.tags, rounded, cluster.trend == 1, curated
