"""The records that tagsim emits: assignments and cluster updates."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.model import Assignments, Model
from tagsim_core.queries.summary import Cluster, WeightedTag

# Records are made this many at a time, so that they are written and freed while in cache.
SLICE = 1000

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

    ids: list[str]
    deleted: Flags
    found: Assignments

    def records(self, rows: slice = slice(None)) -> list[Assignment]:
        named, model = _or_none(self.found.clusters[rows]), self.found.model
        similarities, deleted = _rounded(self.found.similarities[rows]), self.deleted[rows].tolist()
        confidences = _rounded(self.found.confidences[rows])
        columns = self.ids[rows], named, similarities, repeat(model), confidences, deleted
        stories = [] if self.found.stories is None else [_or_none(self.found.stories[rows])]
        return list(map(Assignment, *columns, *stories))

    def lines(self) -> bytes:
        slices = (slice(start, start + SLICE) for start in range(0, len(self.ids), SLICE))
        return b"".join(map(json_lines, map(self.records, slices)))


def _rounded(numbers: Floats) -> list[float]:
    listed: list[float] = np.round(numbers.astype(float), 4).tolist()
    return listed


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
