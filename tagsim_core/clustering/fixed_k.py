"""Keeps a given number of clusters well placed."""

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.clustering.kmeans import (
    SAME,
    WeightedPoints,
    divided,
    halved,
    seeded,
    settled,
)
from tagsim_core.tuning import Effort, KMeans

# Bounds points times clusters times fresh starts. Larger problems need fewer starts.
STARTS_BUDGET = 250_000


def fit_fixed(
    cloud: WeightedPoints,
    before: Ints,
    k: int,
    effort: Effort,
    tuning: KMeans,
    random: np.random.Generator,
) -> Ints:
    """Improve the partition `before`, unless a fresh one is clearly better."""
    carried = bool(0 <= before.max() < k)
    starts = max(min(effort.starts, STARTS_BUDGET // (len(cloud) * k)), not carried)
    beginnings = [before] * carried + [seeded(cloud, k, random) for _ in range(starts)]
    results = [_repaired(cloud, groups, k, effort, tuning, random) for groups in beginnings]
    if len(results) == 1:
        return results[0]
    losses = [cloud.loss(groups) + SAME * cloud.best_worth for groups in results]
    losses[0] *= 1 - tuning.fresh_margin * carried
    return results[np.argmin(losses)]


def _repaired(
    cloud: WeightedPoints,
    groups: Ints,
    k: int,
    effort: Effort,
    tuning: KMeans,
    random: np.random.Generator,
) -> Ints:
    """Split the loosest groups, into free places or those that cheap merges make."""
    groups = settled(cloud, groups, effort.rounds)
    for _ in range(tuning.max_steps):
        halves, gains = halved(cloud, groups, random)
        totals = cloud.totals(groups)
        gains[gains < SAME * cloud.worths(*totals)] = 0
        splits, into = _moves(gains, effort.margin * cloud.merge_costs(*totals), k - len(gains))
        if not len(splits):
            break
        groups = settled(cloud, divided(into[groups], halves, splits), effort.rounds)
    return groups


def _moves(gains: Floats, costs: Floats, free: int) -> tuple[Ints, Ints]:
    """The groups to split, and the group that each group goes into. None moves twice."""
    splits: list[int] = []
    into = np.arange(len(gains))
    for group in np.argsort(-gains):
        if gains[group] <= 0:
            continue
        costs[group] = costs[:, group] = np.inf
        if len(splits) >= free:
            pair = list(np.unravel_index(costs.argmin(), costs.shape))
            if gains[group] <= costs[*pair]:
                break
            into[pair[0]] = pair[1]
            gains[pair] = 0
            costs[pair] = costs[:, pair] = np.inf
        splits.append(group)
    return np.array(splits, int), into
