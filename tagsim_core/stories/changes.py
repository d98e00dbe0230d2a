"""What the journal keeps of the stories, besides each document's."""

from dataclasses import dataclass

import numpy as np

from tagsim_core.arrays import Ints, looked_up
from tagsim_core.kernels.id_table import find_ids

NO_STORY = -1


@dataclass(frozen=True)
class StoryChanges:
    """The stories that a batch founded, and those that were closed since the batch before."""

    first_new: int
    """The batch's story ids from this one up are new."""
    closed: Ints
    into: Ints
    """For each closed story, the one that it was merged into, or `NO_STORY` if it ended."""

    @classmethod
    def founding(cls, first_new: int) -> "StoryChanges":
        """With nothing closed."""
        return cls(first_new, np.zeros(0, np.int64), np.zeros(0, np.int64))


def followed(ids: Ints, merged: Ints, into: Ints) -> Ints:
    """These ids, with each merged story's successor in its place."""
    places = find_ids(merged, ids)
    return np.where(places < 0, ids, looked_up(into, places))
