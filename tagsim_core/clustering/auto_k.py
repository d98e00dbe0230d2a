"""Finds how many clusters there are, by founding, splitting, merging and dissolving them.

Each test is stricter for making a cluster than for keeping one, so that none flaps.
"""

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, looked_up
from tagsim_core.clustering.kmeans import WeightedPoints, compact, divided, halved, settled
from tagsim_core.clustering.split_test import significance, tag_cosines
from tagsim_core.kernels import hashing
from tagsim_core.kernels.geometry import nearest, tally, unit
from tagsim_core.kernels.sums import products
from tagsim_core.tuning import Effort, Separation, Tuning

# So many candidates are tried as the seed of a new group.
MAX_SEEDS = 1000


def fit_auto(
    cloud: WeightedPoints,
    documents: csr_array,
    before: Ints,
    news: Flags,
    newest: Flags,
    effort: Effort,
    tuning: Tuning,
    random: np.random.Generator,
) -> Ints:
    """Improve the partition `before`. `documents` holds the tags of each point."""
    search = _Search(cloud, documents, newest, effort, tuning, random)
    # News gets its groups first, or it would pull a small old one away. That may pass
    # the cap, and then the lightest groups are dropped.
    groups = search.settled(search.with_newcomers(before, news, 2 * tuning.auto_k.max_clusters))
    for _ in range(tuning.kmeans.max_steps):
        count = groups.max()
        grown = search.with_newcomers(groups, search.misfits(groups), tuning.auto_k.max_clusters)
        grown = search.with_splits(grown)
        if grown.max() > count:
            grown = search.settled(grown)
        groups = search.without_weak(grown)
        while (merged := search.with_merges(groups)).max() < groups.max():
            groups = merged
        if groups.max() != grown.max():
            groups = search.settled(groups)
        if abs(groups.max() - count) <= effort.slack * (count + 1):
            break
    return search.without_weak(groups)


class _Search:
    def __init__(
        self,
        cloud: WeightedPoints,
        documents: csr_array,
        newest: Flags,
        effort: Effort,
        tuning: Tuning,
        random: np.random.Generator,
    ) -> None:
        # Capped weights keep the sample's bias to new documents and small clusters.
        self._cloud = WeightedPoints(cloud.points, np.minimum(cloud.weights, 1), cloud.metric)
        self._weights, self._documents, self._random = cloud.weights, documents, random
        self._effort, self._tuning = effort, tuning.auto_k
        self._min_similarity = tuning.kmeans.min_similarity
        self._paired = np.diff(documents.indptr) > 1
        self._newest = newest
        # The bars rise with the size and the variety of the corpus, but not with copies.
        shares = _without_copies(documents)
        varied = WeightedPoints(cloud.points, self._cloud.weights * shares, cloud.metric)
        self._loss, total = varied.loss(np.zeros(len(cloud), int)), float(cloud.weights @ shares)
        # In a tiny corpus one or two documents are enough, even if they have faded a little.
        self._support = (
            min(max(min(2, total / 3), np.sqrt(total) / 4), self._tuning.max_support) - 0.25
        )

    def settled(self, groups: Ints) -> Ints:
        return settled(self._cloud, groups, self._effort.rounds, self._min_similarity)

    def misfits(self, groups: Ints) -> Flags:
        if groups.max() < 0:
            return groups < 0
        points, centres = self._cloud.points, self._cloud.centres(groups)
        bars = self._tuning.misfit * self._cloud.lengths
        # Only a point that is far from its own centre can be far from all.
        far: Flags = products(points, unit(centres), groups) <= bars
        far[far] = nearest(points[far], centres, "cosine")[1] < bars[far]
        return far

    def with_newcomers(self, groups: Ints, candidates: Flags, limit: int) -> Ints:
        """Found a group wherever enough of the candidates are alike."""
        founders, count = np.flatnonzero(candidates), groups.max() + 1
        points = unit(self._cloud.points[founders])
        seeds = points[self._random.permutation(len(points))[:MAX_SEEDS]]
        alike = seeds @ points.T > self._tuning.alike
        groups, free = groups.copy(), np.ones(len(points), bool)
        near = np.count_nonzero(alike, axis=1)
        for seed in np.argsort(-near, kind="stable"):
            if near[seed] < min(self._tuning.min_sampled, self._support) or count >= limit:
                break
            members = founders[alike[seed] & free]
            mostly_free = 2 * len(members) > near[seed]
            if mostly_free and self._enough(len(members), self._weights[members].sum()):
                groups[members], count = count, count + 1
                free &= ~alike[seed]
        return compact(groups)

    def with_splits(self, groups: Ints) -> Ints:
        count = groups.max() + 1
        if not count:
            return groups
        halves, gains = halved(self._cloud, groups, self._random)
        sizes = tally(halves, 2 * count), tally(halves, 2 * count, self._weights)
        supported = self._enough(*sizes).reshape(-1, 2).all(axis=1)
        apart = self._apart(halves, gains, self._tuning.to_split, self._effort.margin)
        chosen = np.flatnonzero(supported & apart)
        room = max(self._tuning.max_clusters - count, 0)
        return divided(groups, halves, chosen[np.argsort(-gains[chosen])][:room])

    def with_merges(self, groups: Ints) -> Ints:
        """Pair each group with its most similar one, and merge the pairs that are one topic."""
        count = groups.max() + 1
        if count < 2:
            return groups
        sums, masses = self._cloud.totals(groups)
        directions = unit(sums)
        cosines = directions @ directions.T - 2 * np.eye(count)
        partners, pairs, paired = cosines.argmax(axis=1).tolist(), [], set[int]()
        for group in np.argsort(-cosines.max(axis=1)).tolist():
            if paired.isdisjoint(pair := (group, partners[group])):
                paired.update(pair)
                pairs.append(pair)
        first, second = np.transpose(pairs)
        sides = np.full(count + 1, -1)
        sides[np.ravel(pairs)] = np.arange(2 * len(pairs))
        costs = self._cloud.merge_costs(sums, masses)[first, second]
        same = ~self._apart(
            sides[groups], costs, self._tuning.to_stay_apart, 1 / self._effort.margin
        )
        # The test of significance sees nothing where each document repeats only one tag.
        if same.any():
            same &= tag_cosines(self._documents, _only(same, sides[groups]), len(same)) > 0
        into = np.arange(count)
        into[second[same]] = first[same]
        return compact(looked_up(into, groups))

    def without_weak(self, groups: Ints) -> Ints:
        count = groups.max() + 1
        strong = tally(groups, count, self._weights) >= self._tuning.survival * (self._support + 1)
        strong |= tally(groups[self._newest], count) >= self._tuning.min_newest
        strong[
            np.argsort(-tally(groups, count, self._cloud.weights))[self._tuning.max_clusters :]
        ] = False
        return compact(np.where(looked_up(strong, groups, False), groups, -1))

    def _enough(self, sampled: Floats | int, weights: Floats) -> Flags:
        return (weights >= self._support) & (
            sampled >= min(self._tuning.min_sampled, self._support)
        )

    def _apart(self, sides: Ints, gains: Floats, bar: Separation, margin: float) -> Flags:
        """Whether groups `2p` and `2p + 1` are two topics, for each pair `p`.

        `gains` has what keeping each pair apart is worth. It must pass its bars by `margin`.
        """
        cloud, pairs, count = self._cloud, sides // 2, len(gains)
        sums, masses = cloud.totals(sides, 2 * count)
        directions = unit(sums)
        distinct = np.vecdot(directions[::2], directions[1::2]) < bar.cosine
        whole = cloud.worths(sums[::2] + sums[1::2], masses[::2] + masses[1::2])
        own = tally(pairs, count, cloud.weights * cloud.squares) - whole
        large = (gains > margin * bar.gain * self._loss) & (gains > bar.min_own_gain * own)
        clear = gains > margin * bar.own_gain * own
        if (doubtful := clear & ~large & ~distinct).any():
            clear &= tag_cosines(self._documents, _only(doubtful, sides), count) < bar.tag_cosine
        if not (candidates := distinct | large | clear).any():
            return np.zeros(count, bool)
        tested = np.where(self._paired, _only(candidates, sides), -1)
        real = significance(self._documents, tested, count) > bar.significance
        sizes = tally(tested, 2 * count).reshape(-1, 2)
        untestable = sizes.sum(axis=1) < self._tuning.min_tested
        untestable |= sizes.min(axis=1) < self._tuning.min_tested_each
        apart: Flags = (candidates & real) | (distinct & untestable)
        return apart


def _only(pairs: Flags, sides: Ints) -> Ints:
    """The sides of these pairs, and -1 for the others."""
    return np.where(looked_up(pairs, sides // 2, False), sides, -1)


def _without_copies(documents: csr_array) -> Floats:
    """How much each document counts, if a tag set that is copied very often counts once."""
    marks = documents @ np.floor(2**32 * hashing.uniform(np.arange(documents.shape[1])))
    _, sets, copies = np.unique(marks, return_inverse=True, return_counts=True)
    shares: Floats = np.where(copies**2 > len(copies), 1 / copies, 1)[sets]
    return shares
