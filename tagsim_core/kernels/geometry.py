"""Documents and centres as points."""

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.kernels.jit import kernel

TINY = 1e-20


def lengths(points: Floats) -> Floats:
    """The length of each row, kept above zero so that it can divide."""
    squares: Floats = np.vecdot(points, points)
    return np.maximum(np.sqrt(squares), TINY)


def unit(points: Floats) -> Floats:
    """Each row at length 1. A zero row stays zero."""
    return points / lengths(points)[:, None]


def nearest(points: Floats, centres: Floats, metric: str) -> tuple[Ints, Floats]:
    """Each point's nearest centre, and the cosine between the two."""
    spans = lengths(centres)
    if metric == "cosine":
        scores = points @ (centres / spans[:, None]).T
        best = scores.argmax(axis=1)
        along = scores[np.arange(len(points)), best]
    else:
        products = points @ centres.T
        best = (products - spans**2 / 2).argmax(axis=1)
        along = products[np.arange(len(points)), best] / spans[best]
    return best, np.minimum(along / lengths(points), 1)


def nearest_two(
    points: Floats, centres: Floats, metric: str, owners: Ints | None = None
) -> tuple[Ints, Floats, Floats]:
    """As `nearest`, and then the best cosine with any other centre, or 0 if that is more.

    With `owners`, the other centre has another owner.
    """
    spans, each = lengths(centres), np.arange(len(points))
    along = points @ (centres / spans[:, None]).T
    best = (along if metric == "cosine" else along * spans - spans**2 / 2).argmax(axis=1)
    first, second = along[each, best], np.empty(len(points), np.float32)
    along[(each, best) if owners is None else owners[best, None] == owners] = 0
    _row_maxima(along.astype(np.float32, copy=False).view(np.int32), second.view(np.int32))
    sizes = lengths(points)
    return best, np.minimum(first / sizes, 1), np.minimum(second / sizes, 1)


@kernel
def _row_maxima(numbers: Ints, maxima: Ints) -> None:
    """At least 0. Positive floats sort as their bits do, and integers compare several at once."""
    for row in range(len(numbers)):
        most = np.int32(0)
        for column in range(numbers.shape[1]):
            most = max(most, numbers[row, column])
        maxima[row] = most


def tally(groups: Ints, count: int, weights: Floats | None = None) -> Floats:
    """The size or the weight of each group, skipping the rows of -1."""
    return np.bincount(groups + 1, weights, count + 1)[1:].astype(np.float64)
