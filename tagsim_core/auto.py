"""Finds how many clusters there are, by founding, splitting, merging and dissolving them.

Each test is stricter for making a cluster than for keeping one, so that none flaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.geometry import nearest, unit
from tagsim_core.kmeans import Cloud, compact, divided, halved, settled
from tagsim_core.model import MIN_SIMILARITY

MAX_CLUSTERS = 256
MAX_SUPPORT = 100
# A cluster lives on while it has this share of the support that it needed at birth.
SURVIVAL = 0.4
# Fewer sampled documents than this could stand for much weight by chance.
MIN_WITNESSES = 12
# A document whose cosine with its centre is below this may help to found a cluster.
MISFIT = 0.45
MAX_MISFITS = 1000
ALIKE = 0.5
MAX_STEPS = 8
MIN_TESTED = 60


@dataclass(frozen=True)
class Bar:
    """Two groups are two topics if they point apart, or if their difference is large and real."""

    cosine: float
    gain: float
    """As a share of the loss of putting all documents in one group."""
    significance: float


TO_SPLIT = Bar(cosine=0.25, gain=0.008, significance=4)
TO_STAY_APART = Bar(cosine=0.55, gain=0.002, significance=1.5)


def fit_auto(
    cloud: Cloud, documents: csr_array, before: Ints, rounds: int, random: np.random.Generator
) -> Ints:
    """Improve the partition `before`. `documents` holds the tags of each point."""
    search = _Search(cloud, documents, random)
    groups = search.settled(before, rounds)
    for _ in range(MAX_STEPS):
        count = groups.max()
        grown = search.with_splits(search.with_newcomers(groups))
        if grown.max() > count:
            grown = search.settled(grown, rounds)
        groups = search.with_merges(search.without_weak(grown))
        if groups.max() != grown.max():
            groups = search.settled(groups, rounds)
        if groups.max() == count:
            break
    return search.without_weak(groups)


class _Search:
    def __init__(self, cloud: Cloud, documents: csr_array, random: np.random.Generator) -> None:
        # The sample leans to new documents and small clusters, and so should the search.
        self._cloud = Cloud(cloud.points, np.minimum(cloud.weights, 1), cloud.metric)
        self._weights, self._documents, self._random = cloud.weights, documents, random
        self._paired = np.diff(documents.indptr) > 1
        self._loss = self._cloud.loss(np.zeros(len(cloud), int))
        total = cloud.weights.sum()
        # Half a document of slack, because even the newest have faded a little.
        self._support = min(max(min(2, total / 3), np.sqrt(total) / 4), MAX_SUPPORT) - 0.25

    def settled(self, groups: Ints, rounds: int) -> Ints:
        return settled(self._cloud, groups, rounds, MIN_SIMILARITY)

    def with_newcomers(self, groups: Ints) -> Ints:
        """Found a group wherever enough documents that fit badly are alike."""
        cloud, count = self._cloud, groups.max() + 1
        misfits = np.arange(len(cloud))
        if count:
            misfits = misfits[nearest(cloud.points, cloud.centres(groups), "cosine")[1] < MISFIT]
        points = unit(cloud.points[misfits])
        leaders = points[self._random.permutation(len(points))[:MAX_MISFITS]]
        alike = leaders @ points.T > ALIKE
        groups, free = groups.copy(), np.ones(len(points), bool)
        following = np.count_nonzero(alike, axis=1)
        for leader in np.argsort(-following, kind="stable"):
            if following[leader] < min(MIN_WITNESSES, self._support) or count >= MAX_CLUSTERS:
                break
            members = misfits[alike[leader] & free]
            supported = self._enough(len(members), self._weights[members].sum())
            if supported and 2 * len(members) > following[leader]:
                groups[members], count = count, count + 1
                free &= ~alike[leader]
        return compact(groups)

    def with_splits(self, groups: Ints) -> Ints:
        count = groups.max() + 1
        if not count:
            return groups
        halves, gains = halved(self._cloud, groups, self._random)
        supported = self._enough(*self._sizes(halves, 2 * count)).reshape(-1, 2).all(axis=1)
        chosen = np.flatnonzero(supported & self._apart(halves, gains, TO_SPLIT))
        return divided(groups, halves, chosen[np.argsort(-gains[chosen])][: MAX_CLUSTERS - count])

    def with_merges(self, groups: Ints) -> Ints:
        """Pair each group with its most similar one, and merge the pairs that are one topic."""
        count = groups.max() + 1
        if count < 2:
            return groups
        directions = unit(self._cloud.centres(groups))
        cosines = directions @ directions.T - 2 * np.eye(count)
        partners = cosines.argmax(axis=1)
        sides, pairs = np.full(count + 1, -1), list[tuple[int, int]]()
        for group in np.argsort(-cosines.max(axis=1)):
            if sides[group] < 0 and sides[partners[group]] < 0:
                sides[[group, partners[group]]] = 2 * len(pairs), 2 * len(pairs) + 1
                pairs.append((group, partners[group]))
        first, second = np.transpose(pairs)
        costs = self._cloud.merge_costs(groups)[first, second]
        same = ~self._apart(sides[groups], costs, TO_STAY_APART)
        into = np.append(np.arange(count), -1)
        into[second[same]] = first[same]
        return compact(into[groups])

    def without_weak(self, groups: Ints) -> Ints:
        _, weights = self._sizes(groups, groups.max() + 1)
        strong = np.append(weights >= SURVIVAL * (self._support + 1), False)
        return compact(np.where(strong[groups], groups, -1))

    def _sizes(self, groups: Ints, count: int) -> tuple[Ints, Floats]:
        witnesses = np.bincount(groups + 1, minlength=count + 1)[1:]
        return witnesses, np.bincount(groups + 1, self._weights, count + 1)[1:]

    def _enough(self, witnesses: Ints | int, weights: Floats) -> Flags:
        return (weights >= self._support) & (witnesses >= min(MIN_WITNESSES, self._support))

    def _apart(self, sides: Ints, gains: Floats, bar: Bar) -> Flags:
        """Whether groups `2p` and `2p + 1` are two topics, for each pair `p`."""
        directions = unit(self._cloud.centres(sides, 2 * len(gains)))
        distinct = np.vecdot(directions[::2], directions[1::2]) < bar.cosine
        candidates = distinct | (gains > bar.gain * self._loss)
        tested = np.flatnonzero((sides >= 0) & candidates[sides // 2] & self._paired)
        real = significance(self._documents[tested], sides[tested], len(gains)) > bar.significance
        untestable = np.bincount(sides[tested] // 2, minlength=len(gains)) < MIN_TESTED
        apart: Flags = (candidates & real) | (distinct & untestable)
        return apart


def significance(documents: csr_array, sides: Ints, pairs: int) -> Floats:
    """For each pair of sides `2p` and `2p + 1`: do a document's tags lean the same way?

    Any group can be cut in two by its tags. But if it is one topic, one tag of a document says
    nothing about the next, and this z-score is near or below zero.
    """
    rows = np.repeat(np.arange(len(sides)), np.diff(documents.indptr))
    pair, side = sides[rows] // 2, sides[rows] % 2
    _, cell = np.unique(pair * documents.shape[1] + documents.indices, return_inverse=True)
    side = side - _means(pair, side)[pair]
    # A tag's lean is the mean side of the other documents that hold it.
    lean = (np.bincount(cell, side)[cell] - side) / np.bincount(cell)[cell]
    lean -= _means(pair, lean)[pair]
    agreement = np.bincount(rows, lean, len(sides)) ** 2 - np.bincount(rows, lean**2, len(sides))
    total = np.bincount(sides // 2, agreement, pairs)
    scores: Floats = total / np.sqrt(np.bincount(sides // 2, agreement**2, pairs) + 1e-12)
    return scores


def _means(groups: Ints, values: Floats | Ints) -> Floats:
    return np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
