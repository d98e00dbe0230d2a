"""Keeps documents that lie near a border on the side where they were.

Each smoothing moves the tags a little. Left alone, that would change the id of a tenth of the
documents for no gain.
"""

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.geometry import membership, nearest, tally, unit
from tagsim_core.kmeans import Cloud

# A document is held while its old cluster's cosine is within this of the best.
MARGIN = 0.2
# The first step is large, and they shrink to nothing.
STEPS = np.linspace(2.5, 0.2, 10)
# A small cluster is moved as if it had this many points.
MIN_INERTIA = 30


def held(cloud: Cloud, centres: Floats, homes: Ints) -> Floats:
    """Nudge the centres so that points stay at home, by learning vector quantisation.

    `homes` has each point's old cluster as a row of `centres`, or -1. A new cluster, which is
    nobody's home, keeps all that it attracts.
    """
    count = len(centres)
    sizes = tally(homes, count)
    if np.count_nonzero(sizes) < 2:
        return centres
    best, _ = nearest(cloud.points, centres, cloud.metric)
    cosines = unit(cloud.points) @ unit(centres).T
    close = cosines > cosines.max(axis=1, keepdims=True) - MARGIN
    stays = close[np.arange(len(cloud)), homes] & (homes >= 0) & (sizes[best] > 0)
    border = np.flatnonzero(np.count_nonzero(close, axis=1) > 1)
    points, wanted = cloud.points[border], np.where(stays, homes, best)[border]
    inertia = np.maximum(tally(best, count), MIN_INERTIA)[:, None]
    for step in STEPS:
        found, _ = nearest(points, centres, cloud.metric)
        strays = np.flatnonzero(found != wanted)
        if not len(strays):
            break
        steps = np.full(len(strays), step)
        pulls = membership(wanted[strays], steps, count) @ points[strays]
        pushes = membership(found[strays], steps, count) @ points[strays]
        centres = (centres + (pulls - pushes) / inertia).astype(np.float32)
    return centres
