"""The sparse matrix of which document holds which tag."""

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Ints, boundaries
from tagsim_core.kernels.jit import kernel


def incidence(tags: Ints, bounds: Ints, width: int) -> csr_array:
    """Row `i` has a one in each column that `tags[bounds[i]:bounds[i + 1]]` names, in that order.

    Negative tags and repeats are left out.
    """
    tags, bounds = tags.astype(np.int32), bounds.astype(np.int32)
    _drop_repeats(tags, bounds, np.zeros(width, np.int32))
    ones = np.ones(bounds[-1], np.float32)
    return csr_array((ones, tags[: bounds[-1]], bounds), (len(bounds) - 1, width))


def without_empty_rows(matrix: csr_array) -> csr_array:
    bounds = matrix.indptr[np.append(np.diff(matrix.indptr) > 0, True)]
    return csr_array((matrix.data, matrix.indices, bounds), (len(bounds) - 1, matrix.shape[1]))


def runs(tags: Ints, bounds: Ints, rows: Ints, longest: int | Ints = 2**30) -> tuple[Ints, Ints]:
    """The tags and bounds of these rows alone, each cut to its first `longest`."""
    packed = boundaries(np.minimum(bounds[rows + 1] - bounds[rows], longest))
    chosen = np.empty(packed[-1], tags.dtype)
    _gather(tags, bounds[rows], packed, chosen)
    return chosen, packed


def renumbered(tags: Ints, width: int) -> tuple[Ints, Ints]:
    """The distinct tags in the order in which they come, and each entry's place among those."""
    used = incidence(tags, np.array([0, len(tags)]), width).indices
    numbers = np.empty(width, np.int32)
    numbers[used] = np.arange(len(used))
    return used, numbers.take(tags)


def translate(tags: Ints, new_ids: Ints, into: Ints) -> None:
    """Write each tag's new id. A tag of -1 stays that."""
    _translate(tags, np.append(-1, new_ids).astype(np.int32), into)


@kernel
def _translate(tags: Ints, shifted: Ints, into: Ints) -> None:
    for at in range(len(tags)):
        into[at] = shifted[np.uint32(tags[at] + 1)]


@kernel
def _gather(tags: Ints, starts: Ints, bounds: Ints, chosen: Ints) -> None:
    for row in range(len(starts)):
        shift = starts[row] - bounds[row]
        for at in range(bounds[row], bounds[row + 1]):
            chosen[np.uintp(at)] = tags[np.uintp(shift + at)]


@kernel
def _drop_repeats(tags: Ints, bounds: Ints, last_row: Ints) -> None:
    start = kept = 0
    for row in range(1, len(bounds)):
        for at in range(start, bounds[row]):
            tag = tags[at]
            if tag >= 0 and last_row[tag] != row:
                last_row[tag], tags[kept] = row, tag
                kept += 1
        start, bounds[row] = bounds[row], kept
