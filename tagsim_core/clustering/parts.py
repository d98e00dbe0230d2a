"""The clusters that someone has merged keep their own centres, as parts of the merged one."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tagsim_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Parts:
    """One row a part. A mean of two centres would lose documents of both to other clusters."""

    ids: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """The id that each had as a cluster."""
    owners: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """The live cluster that it is in, which is one of the parts too."""
    centres: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    released: dict[int, int] = field(default_factory=dict)
    """The former parts that this model has made clusters again, and their new ids."""

    @property
    def merged(self) -> dict[int, int]:
        """The live cluster that each merged one is in."""
        pairs = zip(self.ids.tolist(), self.owners.tolist(), strict=True)
        return {part: owner for part, owner in pairs if part != owner}

    def without_id(self, id: int) -> Self:
        """With the ids from this one on moved up, to leave it free."""
        return replace(
            self,
            ids=self.ids + (self.ids >= id),
            owners=self.owners + (self.owners >= id),
            released={old: new + (new >= id) for old, new in self.released.items()},
        )
