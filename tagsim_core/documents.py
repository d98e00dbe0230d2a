"""A batch of documents as the learner sees it."""

from dataclasses import dataclass

from tagsim_core.arrays import Flags, Floats, Keys
from tagsim_core.tagsets import TagSets


@dataclass(frozen=True)
class Documents:
    """One row a document. A key that comes again replaces or deletes the earlier document."""

    keys: Keys
    """Evenly spread 64-bit hashes of the ids."""
    tags: TagSets
    times: Floats
    """Seconds since the epoch, or NaN."""
    deleted: Flags

    def __len__(self) -> int:
        return len(self.keys)
