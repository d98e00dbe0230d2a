"""The documents that this worker assigned last, to show what a cluster holds."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from tagsim.batch import Batch
from tagsim_core.arrays import padded
from tagsim_core.model import Assignments, Model

MAX_DOCUMENTS = 20_000
MAX_BATCHES = 1000
MAX_BYTES = 2**25


@dataclass(frozen=True)
class RecentDocument:
    id: str
    tags: list[str]
    similarity: float
    confidence: float


class Recent:
    """The last batches with their assignments, up to a cap on documents, batches and bytes."""

    def __init__(self) -> None:
        self._batches: deque[tuple[Batch, Assignments]] = deque()
        self._shares: deque[float] = deque()
        """Each batch's share of the cap that it comes nearest to."""

    def add(self, batch: Batch, assignments: Assignments) -> None:
        while sum(self._shares) >= 1:
            self._batches.popleft()
            self._shares.popleft()
        size = batch.documents.size + sum(map(len, batch.ids))
        self._batches.append((batch.part(0, len(batch)), assignments))
        self._shares.append(max(len(batch) / MAX_DOCUMENTS, size / MAX_BYTES, 1 / MAX_BATCHES))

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
            confidence, tags = round(float(found.confidences[row]), 4), batch.documents.tags[row]
            documents.append(RecentDocument(batch.ids[row], tags, similarity, confidence))
        return documents
