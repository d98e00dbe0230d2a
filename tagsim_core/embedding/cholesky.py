"""Cholesky factors of matrices that need not be positive definite."""

import numpy as np
from numpy.typing import ArrayLike

from tagsim_core.arrays import Floats
from tagsim_core.kernels.jit import kernel

# A pivot that is zero in exact arithmetic comes out as rounding error of either sign.
VANISHED = 1e-9
# Columns are factored this many at a time, so that most of the work is one matrix product.
PANEL = 64


def modified_cholesky(matrix: ArrayLike, tolerance: float = VANISHED) -> Floats:
    """The lower-triangular factor of Zhou et al., in the given order.

    A pivot that is not above `tolerance` times its diagonal entry zeroes its row and column.

    >>> modified_cholesky([[1, 1, 0.6], [1, 1, 0.6], [0.6, 0.6, 1]]).round(3).tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 0.0], [0.6, 0.0, 0.8]]
    """
    given = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float64)
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise ValueError(f"expected a square matrix, got shape {given.shape}")
    if not np.isfinite(given).all():
        raise ValueError("expected a finite matrix, got one with NaN or infinity")
    factor = np.zeros(given.shape)
    for start in range(0, len(given), PANEL):
        columns = slice(start, start + PANEL)
        panel = given[start:, columns] - factor[start:, :start] @ factor[columns, :start].T
        for at in range(start, start + panel.shape[1]):
            column = panel[at - start :, at - start] - factor[at:, start:at] @ factor[at, start:at]
            if column[0] > tolerance * abs(given[at, at]):
                factor[at:, at] = column / np.sqrt(column[0])
            else:
                factor[at] = 0
    return factor


def inverse_factor(matrix: Floats, tolerance: float) -> Floats:
    """W with W' matrix W = I, from the same factor L when the largest pivot is taken first.

    W is the inverse of L'. It has a column for each pivot above `tolerance` times the largest.
    """
    count, pivots = len(matrix), matrix.diagonal().copy()
    rows = np.empty((count, 2 * count))
    rank = _eliminate(np.hstack([matrix, np.eye(count)]), pivots, tolerance * pivots.max(), rows)
    return rows[:rank, count:].T


@kernel
def _eliminate(given: Floats, pivots: Floats, least: float, rows: Floats) -> int:
    """The steps that turn a matrix into L' turn an identity beside it into the inverse of L."""
    for rank in range(len(rows)):
        chosen = 0
        for other in range(len(pivots)):
            if pivots[other] > pivots[chosen]:
                chosen = other
        if pivots[chosen] <= least:
            return rank
        row, scale = rows[rank], 1 / np.sqrt(pivots[chosen])
        for i in range(len(row)):
            row[i] = scale * given[chosen, i]
        for earlier in range(rank):
            share = scale * rows[earlier, chosen]
            for i in range(len(row)):
                row[i] -= share * rows[earlier, i]
        for other in range(len(pivots)):
            pivots[other] -= row[other] * row[other]
    return len(rows)
