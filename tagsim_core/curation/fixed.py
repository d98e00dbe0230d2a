"""Keeps pinned clusters, and the parts of merged ones, whole while the others are searched for."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, looked_up
from tagsim_core.clustering.clusters import Clusters
from tagsim_core.clustering.kmeans import compact
from tagsim_core.embedding.space import TagSpace


def with_returned(
    before: Ints, previous: Clusters, fixed: Ints, documents: csr_array, space: TagSpace
) -> Ints:
    """A pinned cluster that has lost all documents takes those that mostly hold its tags."""
    for row in fixed[~previous.centres[fixed].any(axis=1)].tolist():
        tags = space.vocabulary.flags([tag for tag, _ in previous.profiles[row]])
        before = np.where(2 * (documents @ tags) > np.diff(documents.indptr), row, before)
    return before


def around_fixed(
    fixed: Ints,
    before: Ints,
    weights: Floats,
    k: int | None,
    partition: Callable[[Ints | slice, int | None], Ints],
) -> tuple[Ints, Ints]:
    """Each document's earlier cluster and new group. For a `fixed` cluster the two match exactly.

    `fixed` and `before` hold rows of the previous model. `partition` groups some documents.
    """
    if not len(fixed):
        return before, partition(slice(None), k)
    held = np.isin(before, fixed)
    if k is None:
        # All documents take part, because the search's thresholds depend on the whole.
        before, groups = _taken_back(before, partition(slice(None), None), held, weights)
    else:
        groups = np.full(len(before), -1)
        if k > len(fixed) and len(free := np.flatnonzero(~held)):
            groups[free] = partition(free, k - len(fixed))
    own = groups.max() + 1 + before
    return before, compact(np.where(np.isin(before, fixed), own, groups))


def _taken_back(before: Ints, groups: Ints, held: Flags, weights: Floats) -> tuple[Ints, Ints]:
    """Dissolve the groups that are mostly of held documents, or they would compete for those."""
    shared = np.zeros((before.max() + 2, groups.max() + 2))
    np.add.at(shared, (before, groups), weights)
    is_fixed = np.isin(np.arange(len(shared)), before[held])
    of_held = shared * is_fixed[:, None]
    dissolved = 2 * of_held.sum(axis=0) > shared.sum(axis=0)
    dissolved[-1] = False
    # A cluster that the search has merged into a fixed one stays as it was.
    swallowed = (2 * shared[:, dissolved].sum(axis=1) > shared.sum(axis=1))[:-1]
    loose = dissolved[groups] & ~held
    stays = looked_up(swallowed, before, False)
    return (
        np.where(loose & ~stays, of_held.argmax(axis=0)[groups], before),
        np.where(stays, groups.max() + 1 + before, groups),
    )
