"""What the loop and the routes need from a worker, whether it learns or follows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from tagsim.batch import Batch
from tagsim.outputs import Assigned
from tagsim.state.schema import Entry, Head
from tagsim.state.store import Commit
from tagsim_core.arrays import Ints
from tagsim_core.curation.edits import Edit
from tagsim_core.documents import Documents
from tagsim_core.engine.engine import dated
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.queries.related import Neighbours
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.summary import Cluster
from tagsim_core.queries.trends import Trend
from tagsim_core.tagsets import TagSets


class Role(Protocol):
    """A `Leader` or a `Follower`. Coroutines may wait on the store and raise what it raises."""

    name: str
    head: Head
    model: Model
    """Both as last committed, so that no route shows an id that a crash could take back."""
    uncommitted: int
    """How many of the learner's last documents a crash could still take back."""

    @property
    def documents(self) -> int: ...

    @property
    def pair_share(self) -> float | None:
        """For the learner, the share of documents whose pairs it has the capacity to count."""

    async def refresh(self, *, fully: bool) -> int:
        """Take in what other workers have committed: what is at hand, or `fully` all of it.

        Returns how many documents were learned.
        """

    async def caught_up(self) -> None:
        """For a reader: wait until `learner` has what the other workers have committed by now."""

    async def assign(self, documents: Documents) -> Assignments: ...

    async def commit(self, commit: Commit) -> None:
        """Add the role's own head and updates, and make it all durable."""

    async def submit(self, edit: Edit) -> None:
        """Pass an edit to the learner. A later `head` has its receipt."""

    async def maintain(self) -> None:
        """Start or adopt background work, after a commit."""

    async def finish(self) -> None:
        """The last commit before a clean stop."""

    def close(self) -> None:
        """End any background work."""

    def predict(self, tags: TagSets) -> Assignments: ...

    def choose_stories(self, documents: Documents) -> Ints | None:
        """The story that each would join, or -1. None if stories are off."""

    def stories(self) -> StoryList: ...

    @property
    def next_story(self) -> int:
        """Above every story id that this worker knows to be committed."""

    def clusters(self) -> list[Cluster]: ...

    def trends(self) -> Sequence[Trend]: ...

    async def learner(self) -> Learner:
        """To read its remembered documents. A follower may wait, or raise `Unavailable`."""

    def neighbours(self) -> Neighbours: ...


def predict(role: Role, batch: Batch) -> Assigned:
    """Assign a batch, and learn nothing."""
    documents = batch.documents
    if (stories := role.choose_stories(role.model.rules.apply_to(documents))) is not None:
        stories = np.where(stories < role.next_story, stories, -1)
    found = replace(role.predict(documents.content), stories=stories)
    return Assigned.of(documents, found)


async def assign(role: Role, batch: Batch, commit: Commit, now: float) -> None:
    """Assign a batch, and add it to the commit."""
    documents = dated(batch.documents, now)
    found = await role.assign(documents)
    commit.entry = Entry(
        documents,
        found.clusters,
        commit.offsets,
        found.stories,
        found.story_changes,
        model=found.model,
    )
    commit.assigned = Assigned.of(documents, found)
