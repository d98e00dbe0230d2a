"""Weighted k-means. A partition is an array of groups numbered from 0, with -1 for none."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.kernels.geometry import TINY, lengths, nearest, tally
from tagsim_core.kernels.sums import group_sums, make_unit, products

# Lloyd's rounds stop once fewer than this share of the points move.
SETTLED = 0.005
# Points whose squared distance is below this share of their squared length are one point.
SAME = 1e-5
# Seeds are picked among this many points, each as the best of a few trials.
SEEDING_POINTS = 1500
SEEDING_TRIALS = 5
HALVING_ROUNDS = 4


@dataclass(frozen=True)
class WeightedPoints:
    """Documents as weighted points, which are of unit length under the cosine metric."""

    points: Floats
    weights: Floats
    metric: str

    @classmethod
    def of(cls, points: Floats, weights: Floats, metric: str) -> Self:
        """It takes the points over, and may change them."""
        return cls(make_unit(points) if metric == "cosine" else points, weights, metric)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def squares(self) -> Floats:
        squares: Floats = np.vecdot(self.points, self.points)
        return squares

    @cached_property
    def lengths(self) -> Floats:
        return np.maximum(np.sqrt(self.squares), TINY)

    def totals(self, groups: Ints, count: int | None = None) -> tuple[Floats, Floats]:
        """Each group's weighted sum of points, and its weight."""
        count = groups.max() + 1 if count is None else count
        sums = group_sums(self.points, groups, self.weights, count)
        return sums, tally(groups, count, self.weights)

    def centres(self, groups: Ints, count: int | None = None) -> Floats:
        return _means(*self.totals(groups, count))

    def worth(self, squared_sums: Floats, masses: Floats) -> Floats:
        """What k-means maximises, for groups with these squared lengths of their sums."""
        if self.metric == "cosine":
            return np.sqrt(np.maximum(squared_sums, 0))
        return squared_sums / np.maximum(masses, TINY)

    def worths(self, sums: Floats, masses: Floats) -> Floats:
        """That of each group, from its `totals`."""
        return self.worth(np.square(sums, dtype=np.float64).sum(axis=1), masses)

    @cached_property
    def best_worth(self) -> float:
        """The worth if every point were its own group."""
        return float(self.weights @ self.squares)

    def loss(self, groups: Ints) -> float:
        return self.best_worth - float(self.worths(*self.totals(groups)).sum())

    def merge_costs(self, sums: Floats, masses: Floats) -> Floats:
        """The worth that merging each two groups would lose. The diagonal is infinite."""
        overlaps = sums.astype(np.float64) @ sums.T
        own = overlaps.diagonal()
        apart = self.worth(own, masses)
        together = self.worth(own + own[:, None] + 2 * overlaps, masses + masses[:, None])
        costs: Floats = apart + apart[:, None] - together
        np.fill_diagonal(costs, np.inf)
        return costs


def _means(sums: Floats, masses: Floats) -> Floats:
    return sums / np.maximum(masses, TINY).astype(np.float32)[:, None]


def compact(groups: Ints) -> Ints:
    """The same partition, without empty groups."""
    used = np.bincount(groups + 1, minlength=1) > 0
    used[0] = True
    numbers: Ints = np.cumsum(used) - 2
    return numbers[groups + 1]


def settled(cloud: WeightedPoints, groups: Ints, rounds: int, min_cosine: float = -np.inf) -> Ints:
    """Lloyd's algorithm. A point below `min_cosine` with its nearest centre joins no group."""
    groups = compact(groups)
    for _ in range(rounds if groups.max() >= 0 else 0):
        moved, along = nearest(cloud.points, cloud.centres(groups), cloud.metric)
        moved[along < min_cosine * cloud.lengths] = -1
        share, groups = np.mean(moved != groups), compact(moved)
        if share < SETTLED or groups.max() < 0:
            break
    return groups


def seeded(cloud: WeightedPoints, k: int, random: np.random.Generator) -> Ints:
    """A start by greedy k-means++, with fewer groups if there are fewer distinct points."""
    chosen = np.arange(len(cloud))
    weights = cloud.weights
    if len(cloud) > (size := max(SEEDING_POINTS, 4 * k)):
        chosen, weights = random.choice(chosen, size, p=weights / weights.sum()), np.ones(size)
    points, squares = cloud.points[chosen], cloud.squares[chosen]
    seeds: list[int] = []
    # BLAS would otherwise copy all the points for each seed.
    doubled, rounding = np.multiply(points.T, 2, order="C"), SAME * squares
    distances = np.full(len(points), 4 * squares.max())
    while len(seeds) < k and (cumulative := np.cumsum(weights * distances))[-1] > 0:
        trials = np.searchsorted(cumulative, (1 - random.random(SEEDING_TRIALS)) * cumulative[-1])
        after = squares + squares[trials, None] - points[trials] @ doubled
        after = np.minimum(after * (after > rounding), distances)
        best = (after @ weights).argmin()
        seeds.append(trials[best])
        distances = after[best]
    return compact(nearest(cloud.points, points[seeds], cloud.metric)[0])


def halved(cloud: WeightedPoints, groups: Ints, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Run 2-means within every group at once.

    Returns a partition where group `g` has become `2g` and `2g + 1`, and the gain of each split.
    """
    count, inside = groups.max() + 1, groups >= 0
    whole = cloud.totals(groups)
    first = _means(*whole)
    along = products(cloud.points, first, groups)
    distances = np.maximum(cloud.squares - 2 * along + lengths(first)[groups] ** 2, 0)
    # Pick one member of each group, with a chance in proportion to its weight and distance.
    priorities = cloud.weights * distances / random.exponential(size=len(cloud))
    highest, far = np.zeros(count + 1), np.zeros(count, int)
    np.maximum.at(highest, groups, priorities)
    picked = np.flatnonzero((priorities == highest[groups]) & inside)
    far[groups[picked]] = picked
    # From nearer the centre, the second half starts with more than that one member.
    second = first + (cloud.points[far] - first) / 4
    for _ in range(HALVING_ROUNDS):
        direction = second - first
        middle = np.vecdot(direction, first + second) / 2
        beyond = products(cloud.points, direction, groups) > middle[groups]
        halves = np.where(inside, 2 * groups + beyond, -1)
        parts = cloud.totals(halves, 2 * count)
        centres = _means(*parts)
        first, second = centres[::2], centres[1::2]
    return halves, cloud.worths(*parts).reshape(-1, 2).sum(axis=1) - cloud.worths(*whole)


def divided(groups: Ints, halves: Ints, chosen: Ints) -> Ints:
    """Give the second half of each chosen group a new number."""
    moving = np.isin(halves, 2 * chosen + 1)
    return compact(np.where(moving, groups + groups.max() + 1, groups))
