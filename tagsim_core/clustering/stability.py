"""Keeps documents in the cluster where they were, unless the evidence against it is clear.

Each smoothing moves the tags a little. Left alone, that would change the id of a tenth of the
documents for no gain.
"""

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.clustering.kmeans import WeightedPoints
from tagsim_core.kernels.geometry import lengths, nearest, row_maxima, tally, unit
from tagsim_core.kernels.sums import group_sums
from tagsim_core.tuning import Stability


def held_centres(cloud: WeightedPoints, centres: Floats, homes: Ints, tuning: Stability) -> Floats:
    """Move the centres so that points keep their clusters, by learning vector quantisation.

    `homes` has each point's old cluster as a row of `centres`, or -1. A new cluster keeps
    all the points that are nearest to it.
    """
    count, margin = len(centres), tuning.margin
    sizes = tally(homes, count)
    if np.count_nonzero(sizes) < 2:
        return centres
    cosines = cloud.points @ unit(centres).T
    if cloud.metric == "cosine":
        best = row_maxima(cosines)[0]
    else:
        best = nearest(cloud.points, centres, cloud.metric)[0]
        cosines /= cloud.lengths[:, None]
    each = np.arange(len(cloud))
    stays = (homes >= 0) & (sizes[best] > 0) & (cosines[each, homes] > cosines[each, best] - margin)
    wanted = np.where(stays, homes, best)
    own, cosines[each, wanted] = cosines[each, wanted], -np.inf
    contested = row_maxima(cosines)[1] > own - margin / 2
    points, wanted, found = cloud.points[contested], wanted[contested], best[contested]
    inertia = np.maximum(tally(best, count), tuning.min_inertia)[:, None]
    best_centres, fewest = centres, np.count_nonzero(found != wanted)
    for step in np.linspace(*tuning.steps):
        if not fewest:
            break
        strays = np.flatnonzero(found != wanted)
        pulls = _offsets(points[strays], centres, wanted[strays])
        pushes = _offsets(points[strays], centres, found[strays])
        centres = (centres + step * (pulls - pushes) / inertia).astype(np.float32)
        found, _ = nearest(points, centres, cloud.metric)
        # A step can overshoot, so the best centres so far are what counts.
        if (left := np.count_nonzero(found != wanted)) < fewest:
            best_centres, fewest = centres, left
    if cloud.metric == "cosine":
        # Pushes can make a centre very long. It would then outweigh the others in the mean
        # document, which confidence depends on, and new documents would hardly turn it.
        return best_centres / np.maximum(lengths(best_centres), 1)[:, None]
    return best_centres


def _offsets(points: Floats, centres: Floats, groups: Ints) -> Floats:
    """For each centre, the sum of the offsets of its points from it."""
    return group_sums(points - centres[groups], groups, np.ones(len(groups)), len(centres))
