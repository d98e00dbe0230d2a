"""Carries cluster ids from one partition of the same documents to the next."""

from dataclasses import dataclass

import numpy as np

from tagsim_core.arrays import Floats, Ints, looked_up
from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.tuning import Stability

# A group was merged or split, and not retired or created, if this share went to or came from one.
MAJORITY = 0.5


@dataclass(frozen=True)
class Lineage:
    ids: Ints
    """The live clusters, ascending."""
    rows: Ints
    """Each document's cluster, as an index of `ids`, or -1."""
    homes: Ints
    """The same for the cluster that it was in before, if that lives on."""
    successors: Ints
    changes: list[Change]


def trace(
    previous: Clusters, before: Ints, after: Ints, weights: Floats, tuning: Stability
) -> Lineage:
    """`before` holds rows of the previous model, `after` new groups, and both -1 for none."""
    height, width = len(previous.ids) + 1, after.max(initial=-1) + 2
    cells = np.ravel_multi_index((before, after), (height, width), mode="wrap")
    shared = np.bincount(cells, weights, height * width).reshape(height, width)
    went = (shared / np.maximum(shared.sum(axis=1, keepdims=True), 1e-30))[:-1, :-1]
    came = (shared / np.maximum(shared.sum(axis=0), 1e-30))[:-1, :-1]

    ids = np.full(shared.shape[1] - 1, -1, np.int32)
    ended = dict(enumerate(previous.ids.tolist()))
    olds, news = np.nonzero(went + came >= tuning.min_overlap)
    for index in np.argsort(-shared[olds, news], kind="stable"):
        if olds[index] in ended and ids[news[index]] < 0:
            ids[news[index]] = ended.pop(olds[index])

    born = np.flatnonzero(ids < 0)
    ids[born] = len(previous.successors) + np.arange(len(born))
    changes = [
        Change("split", int(ids[new]), int(previous.ids[came[:, new].argmax()]))
        if came[:, new].max(initial=0) > MAJORITY
        else Change("created", int(ids[new]))
        for new in born
    ]
    heirs = np.arange(len(previous.successors), dtype=np.int32)
    for old, cluster in ended.items():
        if went[old].max(initial=0) > MAJORITY:
            heirs[cluster] = ids[went[old].argmax()]
            changes.append(Change("merged", cluster, int(heirs[cluster])))
        else:
            heirs[cluster] = -1
            changes.append(Change("retired", cluster))
    successors = np.concatenate([looked_up(heirs, previous.successors), ids[born]])

    live = np.sort(ids)
    row_of = np.full(len(successors) + 1, -1)
    row_of[live] = np.arange(len(live))
    rows, homes = row_of[looked_up(ids, after)], row_of[looked_up(previous.ids, before)]
    return Lineage(live, rows, homes, successors, changes)
