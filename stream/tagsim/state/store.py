"""What a worker needs from the place that keeps its state: a folder, or Kafka."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from tagsim.outputs import Assigned, Update
from tagsim.state.format import UnusableState
from tagsim.state.schema import Blob, BlobKind, Cursor, Entry, Head, Offsets
from tagsim.story_outputs import StoryUpdate


class Trimmed(UnusableState):
    """What was asked for has been dropped, most likely because something newer replaces it."""


@dataclass(frozen=True)
class Rejected:
    """A Kafka record that is no document, as it came."""

    key: bytes | None
    value: bytes | None
    reason: str
    topic: str
    partition: int
    offset: int
    clipped: int = 0
    """The bytes that were cut off a key or a value that was too large to hold."""


@dataclass
class Commit:
    """What one step of a worker makes durable, all of it or none."""

    entry: Entry | None = None
    head: Head | None = None
    assigned: Assigned | None = None
    revised: Assigned | None = None
    updates: Sequence[Update] = ()
    story_updates: Sequence[StoryUpdate] = ()
    rejected: Sequence[Rejected] = ()
    offsets: Offsets = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.entry or self.head or self.offsets)


class Store(Protocol):
    """A journal of entries, two kinds of blobs and a head. Any call may wait or raise."""

    @property
    def behind(self) -> bool:
        """Whether the journal holds more than `entries` has had at hand."""

    async def head(self) -> Head | None:
        """The last head committed before this call."""

    async def put(self, kind: BlobKind, data: memoryview, time: float) -> Blob:
        """Store a blob. This may overlap other calls."""

    async def get(self, blob: Blob) -> bytes: ...

    def entries(self, cursor: Cursor, *, wait: bool) -> AsyncIterator[tuple[Entry | None, Cursor]]:
        """Entries past the cursor, each with the cursor past it. None only moves the cursor.

        With `wait` that is all committed before this call, and without it those at hand.
        """

    async def commit(self, commit: Commit, cursor: Cursor) -> Cursor:
        """Returns the cursor with the commit's own entry counted."""

    async def drop_blobs(self, before: Blob) -> None:
        """Free the earlier blobs of the same kind."""

    async def drop_entries(self, before: Cursor) -> None:
        """Free the journal before the cursor, and every head before the last one seen."""


class SharedStore(Store, Protocol):
    async def newer_head(self) -> Head | None:
        """After `head`: a later one, if one is at hand."""

    async def journal_start(self) -> Cursor: ...

    def second_reader(self) -> AbstractAsyncContextManager[Store]:
        """The same state for a second reader, which has its own place in the journal."""
