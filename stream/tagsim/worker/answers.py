"""What the questions in `queries.py` answer with. The docstrings go into the API's description."""

from dataclasses import dataclass
from datetime import datetime

from tagsim_core.queries.documents import StoredDocument
from tagsim_core.queries.related import Suggestion, TagReport
from tagsim_core.queries.summary import Cluster


@dataclass(frozen=True)
class ClusterDetail(Cluster):
    """A cluster, and its newest documents."""

    recent: list[StoredDocument]


@dataclass(frozen=True)
class Point:
    time: datetime
    documents: int


@dataclass(frozen=True)
class Periods:
    """The periods that have documents, oldest first."""

    step: str
    points: list[Point]


@dataclass(frozen=True)
class Timeline(Periods):
    """The periods that have documents, oldest first, and a closer look at a burst."""

    burst: Periods | None
    """If no step was given and most documents came in a short time: that time, in shorter steps."""


@dataclass(frozen=True)
class ClusterHistory(Timeline):
    """The periods in which a cluster got documents, oldest first."""

    cluster: int


@dataclass(frozen=True)
class Overview:
    documents: int
    unassigned: int
    """The documents that are in no cluster."""
    remembered: int | None
    """The newest documents, whose tags are still known. Null on a follower."""
    tags: int
    last_arrival: datetime | None
    """When the last document came, by the wall clock."""
    document_time: datetime | None
    """How far the documents' own times have come. Null on a follower."""


@dataclass(frozen=True)
class FoundTag:
    tag: str
    count: float
    """Its documents, faded by the half-life."""
    documents: int | None
    """The remembered documents that hold it. A follower counts them only for a single tag."""
    cluster: int | None
    """Where a document with only this tag would go."""


@dataclass(frozen=True)
class FoundTags:
    tags: list[FoundTag]


@dataclass(frozen=True)
class TagDetail(FoundTag, TagReport):
    """A tag, and those that go with it."""


@dataclass(frozen=True)
class Riser:
    """A cluster or a tag that has `documents` from `since` on, where `expected` would be usual."""

    since: datetime | None
    cluster: int | None
    tag: str | None
    label: str
    trend: float
    documents: int
    expected: float


@dataclass(frozen=True)
class Suggestions:
    """Where a tag set would go, and the tags that it lacks."""

    cluster: int | None
    similarity: float
    confidence: float
    suggestions: list[Suggestion]
    unknown: list[str]
    """The given tags that no document holds, or that are ignored."""
