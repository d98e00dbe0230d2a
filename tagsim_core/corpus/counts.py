"""How many documents hold each tag and each pair of tags."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Lock

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, boundaries, entry_rows, padded
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.kernels.incidence import incidence, runs
from tagsim_core.kernels.pair_matrix import among, between, whole_rows, with_documents

# A count below this has faded, or is what rounding left of a deletion.
FADED = 1e-3
# A count below this is surely what rounding left.
DELETED = 1e-9

# Pairs cost the square of a document's length, so only so many of its tags make them.
MAX_PAIRED_TAGS = 128

# Changes wait, so that one product adds up many batches. These bound what waits.
MAX_WAITING_PAIRS = 160_000_000
MAX_WAITING_ENTRIES = 8_000_000
MAX_WAITING_CHANGES = 10_000
MAX_WAITING_EVICTIONS = 8
# The share of those bounds at which a caller does well to have them added up in a thread.
EARLY_BACKLOG = 0.25
FEW_TAGS = 100
# One product may yield this many entries before the cap on pairs is applied again.
MAX_PRODUCT_PAIRS = 15_000_000


@dataclass(frozen=True)
class _Change:
    tags: Ints
    lengths: Ints
    weights: Floats
    now: float


class Pairs:
    """The pair counts at one moment: frozen, and worked out by whichever thread first asks."""

    def __init__(self, triangle: csr_array) -> None:
        self._triangle = triangle
        self._earlier: Pairs | None = None
        self._step: Callable[[csr_array], csr_array] | None = None
        self._lock = Lock()

    def then(self, step: Callable[[csr_array], csr_array]) -> "Pairs":
        """These counts after one more step, which is not taken yet."""
        later = Pairs(csr_array((0, 0)))
        later._earlier, later._step = self, step
        return later

    @property
    def known_size(self) -> int:
        """The number of pairs when they were last worked out."""
        earlier = self._earlier
        return earlier.known_size if earlier else int(self._triangle.nnz)

    def between(self, rows: Ints, columns: Ints | None = None) -> csr_array:
        """The counts of these tags with those, or with all. No tag pairs with itself."""
        triangle = self.triangle()
        if columns is None and len(rows) <= FEW_TAGS:
            return whole_rows(triangle, rows)
        return between(triangle, rows, np.arange(triangle.shape[1]) if columns is None else columns)

    def triangle(self) -> csr_array:
        """Each pair once. Never change it."""
        with self._lock:
            if self._earlier and self._step:
                self._triangle = self._step(self._earlier.triangle())
                self._earlier = self._step = None
            return self._triangle


@dataclass(frozen=True)
class FrozenCounts:
    """The counts at one moment, by tag id."""

    spellings: Spellings
    tags: Floats
    pairs: Pairs


class Counts:
    """Weighted counts as of `now`, which is in half-lives. A negative weight takes back."""

    def __init__(self, tags: Floats, pairs: csr_array, now: float, max_pairs: int) -> None:
        self.tags = tags
        """Replaced on each change, never written to, so a reference is a frozen copy."""
        self._backlog = 0.0
        """The changes that wait, as a share of their bounds. At 1, `add_pairs` sums them."""
        self._now, self._max_pairs = now, max_pairs
        self._pairs, self._pairs_at = Pairs(pairs), now
        self._changes: list[_Change] = []

    @property
    def pair_total(self) -> int:
        return self._pairs.known_size

    @property
    def should_be_summed(self) -> bool:
        """Whether it is time to run `pairs().triangle` in another thread."""
        return self._backlog >= EARLY_BACKLOG

    def fade_to(self, now: float) -> None:
        self.tags = self.tags * 2 ** (self._now - now)
        self._now = now

    def add_tags(self, documents: csr_array, weights: Floats) -> None:
        each = np.repeat(weights, np.diff(documents.indptr))
        tags = np.bincount(documents.indices, each, documents.shape[1]).astype(float, copy=False)
        tags[: len(self.tags)] += self.tags
        self.tags = np.maximum(tags, 0, out=tags)

    def add_pairs(self, tags: Ints, bounds: Ints, weights: Floats) -> None:
        """Document `i` holds `tags[bounds[i]:bounds[i + 1]]`, with -1 for an evicted one."""
        self.queue_pairs(tags, bounds, weights)
        if self._backlog >= 1:
            self.pairs().triangle()

    def queue_pairs(self, tags: Ints, bounds: Ints, weights: Floats) -> None:
        """Like `add_pairs`, but it never stops to sum them."""
        lengths = np.diff(bounds)
        self._changes.append(_Change(tags, lengths, weights, self._now))
        self._backlog += max(
            int(_work(lengths, weights).sum()) / MAX_WAITING_PAIRS,
            (len(tags) + len(lengths)) / MAX_WAITING_ENTRIES,
            1 / MAX_WAITING_CHANGES,
        )

    def widen(self, tags: int) -> None:
        """Make room for tags that no document has brought."""
        if len(self.tags) < tags:
            self.tags = padded(self.tags, tags)
            self.queue_pairs(np.zeros(0, np.int32), np.zeros(1, np.int32), np.zeros(0))

    def branch(self) -> "Counts":
        """A copy, which shares the work of summing the pairs so far."""
        branch = Counts(self.tags, csr_array((0, 0)), self._now, self._max_pairs)
        branch._pairs, branch._pairs_at = self.pairs(), self._pairs_at
        return branch

    def pairs(self) -> Pairs:
        """Freeze the pair counts. This is quick: the work is in `Pairs.triangle`."""
        self._seal()
        self._backlog = 0.0
        return self._pairs

    def keep(self, tags: Ints) -> None:
        """Drop all other tags, and number these from 0."""
        self._seal()
        self._pairs = self._pairs.then(lambda pairs: among(pairs, tags))
        self.tags = self.tags[tags]
        self._backlog += 1 / MAX_WAITING_EVICTIONS

    def _seal(self) -> None:
        if self._changes:
            fading, width = 2 ** (self._pairs_at - self._now), len(self.tags)
            step = partial(_added_up, self._changes, self._now, fading, width, self._max_pairs)
            self._pairs, self._pairs_at, self._changes = self._pairs.then(step), self._now, []


def jaccard_of(both: Floats, left: Floats | float, right: Floats) -> Floats:
    # A sampled pair count is an estimate, which can pass the count of one of its tags.
    both = np.minimum(both, np.minimum(left, right))
    similarity: Floats = both / np.maximum(left + right - both, FADED)
    return similarity


def jaccard(tags: Floats, pairs: csr_array) -> csr_array:
    """The paper's matrix: c_ij = f_ij / (f_i + f_j - f_ij), with ones on the diagonal."""
    rows = entry_rows(pairs.indptr)
    similarity = jaccard_of(pairs.data, tags[rows], tags[pairs.indices])
    each = np.arange(len(tags) + 1, dtype=np.int32)
    identity = incidence(each[:-1], each, len(tags))
    return csr_array((similarity, pairs.indices, pairs.indptr), pairs.shape) + identity


def _work(lengths: Ints, weights: Floats) -> Ints:
    return np.where(weights, np.minimum(lengths, MAX_PAIRED_TAGS) ** 2, 0)


def _added_up(
    changes: list[_Change], now: float, fading: float, width: int, cap: int, total: csr_array
) -> csr_array:
    lengths = np.concatenate([change.lengths for change in changes])
    tags, bounds = np.concatenate([change.tags for change in changes]), boundaries(lengths)
    weights = np.concatenate([change.weights * 2 ** (change.now - now) for change in changes])
    counted = np.flatnonzero(weights)
    part = np.cumsum(_work(lengths, weights)[counted]) // MAX_PRODUCT_PAIRS
    for rows in np.split(counted, np.flatnonzero(np.diff(part)) + 1):
        documents = incidence(*runs(tags, bounds, rows, MAX_PAIRED_TAGS), width)
        total = with_documents(total, fading, documents, weights[rows], FADED)
        fading = 1.0
        _prune(total, cap)
    return total


def _prune(pairs: csr_array, cap: int) -> None:
    """Drop the weakest pairs past the cap."""
    counts = pairs.data
    if (excess := len(counts) - cap) <= 0:
        return
    level = np.partition(counts, excess - 1)[excess - 1]
    # Among equal counts the pairs of older tags go, which come first.
    counts[np.flatnonzero(counts == level)[: excess - np.count_nonzero(counts < level)]] = 0
    counts[counts < level] = 0
    pairs.eliminate_zeros()
