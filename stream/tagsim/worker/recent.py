"""The documents that this worker assigned last, to show what a cluster holds."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from tagsim.batch import Batch
from tagsim_core.arrays import padded
from tagsim_core.model import Assignments, Model

MAX_DOCUMENTS = 20_000
MAX_BATCHES = 1000


@dataclass(frozen=True)
class RecentDocument:
    id: str
    tags: list[str]
    similarity: float


class Recent:
    def __init__(self) -> None:
        self._batches: deque[tuple[Batch, Assignments]] = deque()
        self._documents = 0

    def add(self, batch: Batch, assignments: Assignments) -> None:
        while self._documents > MAX_DOCUMENTS or len(self._batches) >= MAX_BATCHES:
            self._documents -= len(self._batches.popleft()[0])
        self._batches.append((batch, assignments))
        self._documents += len(batch)

    def of(self, cluster: int, model: Model, limit: int) -> list[RecentDocument]:
        """Newest first, without versions that were since edited or deleted."""
        if not self._batches:
            return []
        newest_first = list(reversed(self._batches))
        keys = np.concatenate([batch.documents.keys[::-1] for batch, _ in newest_first])
        named = np.concatenate([found.clusters[::-1] for _, found in newest_first])
        latest = np.sort(np.unique(keys, return_index=True)[1])
        successors = padded(model.successors, max(named.max(), len(model.successors)) + 2, -1)
        ends = np.cumsum([len(batch) for batch, _ in newest_first])
        documents = []
        for place in latest[successors[named[latest]] == cluster][:limit]:
            part = int(np.searchsorted(ends, place, "right"))
            (batch, found), row = newest_first[part], ends[part] - 1 - place
            similarity = round(float(found.similarities[row]), 4)
            documents.append(RecentDocument(batch.ids[row], batch.documents.tags[row], similarity))
        return documents
