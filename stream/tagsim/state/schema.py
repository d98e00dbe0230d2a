"""The values that a store keeps. `tagsim_core.storage.records` says which of their fields."""

from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

import numpy as np

from tagsim.outputs import Update
from tagsim_core.arrays import Ints
from tagsim_core.clustering.young import Young
from tagsim_core.curation.curation import Curation
from tagsim_core.curation.edits import Edit
from tagsim_core.documents import Documents
from tagsim_core.learner_state import LearnerState
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.queries.related import TagCounts
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.summary import Cluster
from tagsim_core.queries.trends import Trend
from tagsim_core.revisions import Moves
from tagsim_core.stories.changes import StoryChanges

BlobKind: TypeAlias = Literal["snapshot", "model"]
Offsets: TypeAlias = dict[int, int]
"""By partition of the input topic: the next record to read."""


@dataclass(frozen=True)
class Blob:
    """Where a store put something large. It is part of the state once a head names it."""

    kind: BlobKind
    name: str
    time: float
    start: int = 0
    end: int = 0
    """In Kafka, its chunks lie between these two offsets."""


@dataclass(frozen=True)
class Cursor:
    """How much of the journal has been counted: all before `position`, and the entries `ahead`."""

    position: int = 0
    ahead: dict[str, int] = field(default_factory=dict)
    """By an entry's name, the position where it ends."""


@dataclass(frozen=True)
class Entry:
    """One batch in the journal: its documents, and the cluster and story that each was given."""

    documents: Documents
    clusters: Ints
    offsets: Offsets
    stories: Ints | None = None
    story_changes: StoryChanges | None = None
    late_as_new: bool = False
    """In format 2, a document that was older than the clock weighed as much as a new one."""
    model: int = 0
    """The one that assigned the documents."""
    partitions: list[int] = field(default_factory=list)
    """Of the input. No later entry from their owner has an earlier model."""
    moves: Moves | None = None
    """Revisions, which come after the documents."""
    edit: Edit | None = None
    """A change to the curation, on its way from a follower to the leader."""

    @classmethod
    def empty(cls) -> Self:
        return cls(Documents.numbered([], 0), np.zeros(0, np.int32), {})


@dataclass(frozen=True)
class Snapshot(LearnerState):
    cursor: Cursor
    offsets: Offsets


@dataclass(frozen=True)
class Publication:
    """A model, with counts for the read routes of the other workers if there are any."""

    model: Model
    tags: TagCounts | None = None


@dataclass(frozen=True)
class Head:
    """The root of the state. The last one committed says what everything else is."""

    options: Options
    snapshot: Blob | None = None
    model: Blob | None = None
    model_number: int = 0
    offsets: Offsets = field(default_factory=dict)
    documents: int = 0
    clusters: list[Cluster] = field(default_factory=list)
    """As last announced."""
    events: list[Update] = field(default_factory=list)
    """The latest births, merges, splits and retirements, oldest first."""
    young: list[Young] = field(default_factory=list)
    """The clusters founded since the model's refit began, which its blob may lack."""
    trends: list[Trend] = field(default_factory=list)
    last_arrival: float = 0.0
    """When the stream last flowed, by the wall clock. Trends fade from then on."""
    stories: StoryList | None = None
    """As last announced."""
    cursor: Cursor | None = None
    """The stories are as of this much of the journal, or more."""
    last_document: float = 0.0
    """When the last document came, by the wall clock, even if it was a lone one."""
    curation: Curation = field(default_factory=Curation)
