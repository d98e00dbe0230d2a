"""Batches of one fixed size, since their boundaries decide the clustering."""

from collections.abc import Iterator
from dataclasses import replace

from tagsim.batch import Batch

BATCH_SIZE = 5000
# Asking for fewer records than this costs more than cutting the surplus off.
_SMALLEST_READ = 200


class Batcher:
    """Readers ask how much is wanted, so that most batches need no cutting and no joining."""

    def __init__(self) -> None:
        self._parts: list[Batch] = []
        self._documents = self._rejections = 0

    def wanted(self) -> int:
        return max(BATCH_SIZE - self._documents, _SMALLEST_READ)

    def add(self, part: Batch) -> Iterator[Batch]:
        """The batches that `part` completes."""
        start = 0
        while (stop := start + BATCH_SIZE - self._documents) < len(part):
            self._keep(_cut(part, start, stop))
            yield from self.flush()
            start = stop
        self._keep(_cut(part, start, len(part)) if start else part)
        if self._documents == BATCH_SIZE:
            yield from self.flush()
        elif self._rejections >= BATCH_SIZE:
            # A long run of bad records is reported as it comes, while the documents wait.
            (waiting,) = self.flush()
            yield _cut(waiting, 0, 0)
            self._keep(waiting.part(0, len(waiting)))

    def flush(self) -> Iterator[Batch]:
        parts = self._parts
        self._parts, self._documents, self._rejections = [], 0, 0
        if parts:
            yield Batch.joined(parts)

    def _keep(self, part: Batch) -> None:
        if len(part) or part.rejections or part.skipped:
            self._parts.append(part)
            self._documents += len(part)
            self._rejections += len(part.rejections)


def _cut(batch: Batch, start: int, stop: int) -> Batch:
    """Some of the documents. The rejections and skips go with the first cut."""
    cut = batch.part(start, stop)
    return cut if start else replace(cut, rejections=batch.rejections, skipped=batch.skipped)
