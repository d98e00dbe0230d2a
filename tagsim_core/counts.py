"""How many documents hold each tag and each pair of tags."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, boundaries, padded
from tagsim_core.incidence import incidence

# A count below this has faded, or is what rounding left of a deletion.
FADED = 1e-3

# Changes wait, so that one product adds up many batches. These bound what waits.
MAX_WAITING_PAIRS = 100_000_000
MAX_WAITING_ENTRIES = 4_000_000
MAX_WAITING_CHANGES = 10_000
# One product may yield this many entries before the cap on pairs is applied again.
MAX_PRODUCT_PAIRS = 25_000_000


@dataclass(frozen=True)
class _Change:
    documents: csr_array
    weights: Floats
    now: float


class Pairs:
    """The pair counts at one moment: frozen, and added up by whichever thread first asks."""

    def __init__(
        self, earlier: "Pairs | None", changes: list[_Change], now: float, width: int, cap: int
    ) -> None:
        self._earlier, self._changes = earlier, changes
        self._now, self._width, self._cap = now, width, cap
        self._matrix = csr_array((width, width))
        self._lock = Lock()

    @classmethod
    def of(cls, matrix: csr_array, now: float) -> "Pairs":
        pairs = cls(None, [], now, matrix.shape[0], matrix.nnz)
        pairs._matrix = matrix
        return pairs

    @property
    def known_size(self) -> int:
        """The number of pairs when they were last added up."""
        earlier = self._earlier
        if earlier is not None:
            return earlier.known_size
        return max(0, self._matrix.nnz - int(np.count_nonzero(np.diff(self._matrix.indptr)))) // 2

    def matrix(self) -> csr_array:
        """Symmetric, with unsorted rows. Ignore its diagonal, and never change it."""
        with self._lock:
            if self._earlier is not None:
                self._matrix = self._add_up(self._earlier)
                self._earlier, self._changes = None, []
            return self._matrix

    def _add_up(self, earlier: "Pairs") -> csr_array:
        old = earlier.matrix()
        faded = old.data * 2 ** (earlier._now - self._now)
        bounds = padded(old.indptr, self._width + 1, old.nnz)
        total = csr_array((faded, old.indices, bounds), (self._width, self._width))
        if not self._changes:
            return _strongest(total, self._cap)
        lengths = np.concatenate([np.diff(change.documents.indptr) for change in self._changes])
        tags = np.concatenate([change.documents.indices for change in self._changes])
        weights = np.concatenate([c.weights * 2 ** (c.now - self._now) for c in self._changes])
        documents = incidence(tags, boundaries(lengths), self._width)
        part = np.cumsum(lengths.astype(np.int64) ** 2) // MAX_PRODUCT_PAIRS
        ends = [*(np.flatnonzero(np.diff(part)) + 1), len(part)]
        for start, end in zip([0, *ends], ends, strict=False):
            product = _co_occurrences(documents[start:end], weights[start:end])
            total = _strongest(total + product, self._cap)
        return total


class Counts:
    """Weighted counts as of `now`, which is in half-lives. A negative weight takes back."""

    def __init__(self, tags: Floats, pairs: csr_array, now: float, max_pairs: int) -> None:
        self.tags = tags
        """Replaced on each change, never written to, so a reference is a frozen copy."""
        self._now, self._max_pairs = now, max_pairs
        self._pairs = Pairs.of(pairs, now)
        self._changes: list[_Change] = []
        self._waiting_pairs = self._waiting_entries = 0

    @property
    def pair_total(self) -> int:
        return self._pairs.known_size

    def fade_to(self, now: float) -> None:
        self.tags = self.tags * 2 ** (self._now - now)
        self._now = now

    def add(self, documents: csr_array, weights: Floats, pair_factors: Floats) -> None:
        """Count each row's tags by its weight, and its pairs by that times its factor."""
        self.tags = np.maximum(padded(self.tags, documents.shape[1]) + weights @ documents, 0)
        paired = pair_factors > 0
        if not paired.all():
            documents = documents[paired]
        self._changes.append(_Change(documents, (weights * pair_factors)[paired], self._now))
        self._waiting_pairs += int(np.square(np.diff(documents.indptr), dtype=np.int64).sum())
        self._waiting_entries += documents.nnz + documents.shape[0]
        if self.backlog >= 1:
            self.pairs().matrix()

    @property
    def backlog(self) -> float:
        """At 1, `add` stops to add up the pairs. Call `pairs` before that to do it elsewhere."""
        return max(
            self._waiting_pairs / MAX_WAITING_PAIRS,
            self._waiting_entries / MAX_WAITING_ENTRIES,
            len(self._changes) / MAX_WAITING_CHANGES,
        )

    def pairs(self) -> Pairs:
        """Freeze the pair counts. This is quick: the work is in `Pairs.matrix`."""
        if self._changes:
            width = len(self.tags)
            self._pairs = Pairs(self._pairs, self._changes, self._now, width, self._max_pairs)
            self._changes, self._waiting_pairs, self._waiting_entries = [], 0, 0
        return self._pairs

    def keep(self, tags: Ints) -> None:
        """Drop all other tags, and number these from 0."""
        self._pairs = Pairs.of(self.pairs().matrix()[tags][:, tags], self._now)
        self.tags = self.tags[tags]


def jaccard_of(both: Floats, left: Floats | float, right: Floats) -> Floats:
    # A sampled pair count is an estimate, which can pass the count of one of its tags.
    both = np.minimum(both, np.minimum(left, right))
    similarity: Floats = both / np.maximum(left + right - both, FADED)
    return similarity


def jaccard(tags: Floats, pairs: csr_array) -> csr_array:
    """The paper's matrix: c_ij = f_ij / (f_i + f_j - f_ij), with ones on the diagonal."""
    rows = np.repeat(np.arange(len(tags), dtype=np.int32), np.diff(pairs.indptr))
    similarity = jaccard_of(pairs.data, tags[rows], tags[pairs.indices])
    similarity[rows == pairs.indices] = 0
    each = np.arange(len(tags) + 1, dtype=np.int32)
    identity = incidence(each[:-1], each, len(tags))
    return csr_array((similarity, pairs.indices, pairs.indptr), pairs.shape) + identity


def _co_occurrences(documents: csr_array, weights: Floats) -> csr_array:
    by_tag = documents.T.tocsr()
    by_tag.data = weights[by_tag.indices]
    return by_tag @ documents


def _strongest(pairs: csr_array, cap: int) -> csr_array:
    """Without faded pairs, and without the weakest ones past the cap."""
    kept = pairs.data >= FADED
    if np.count_nonzero(kept) > 2 * cap:
        rows = np.repeat(np.arange(pairs.shape[0]), np.diff(pairs.indptr))
        # Among equal counts the pairs of newer tags stay. Both halves of a pair agree.
        newer, older = np.maximum(rows, pairs.indices), np.minimum(rows, pairs.indices)
        worth = pairs.data * (1 + 1e-9 * (newer + older / pairs.shape[0]))
        worth[newer == older] = 0
        kept &= worth > np.partition(worth, -2 * cap - 1)[-2 * cap - 1]
    if kept.all():
        return pairs
    bounds = boundaries(kept.view(np.int8))[pairs.indptr]
    return csr_array((pairs.data[kept], pairs.indices[kept], bounds), pairs.shape)
