"""Documents and centres as points."""

from math import inf, sqrt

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
    """Each point's nearest centre, and how far the point reaches along that."""
    return _compared(points, centres, metric)[1:]


def nearest_to_one(point: Floats, centres: Floats, metric: str) -> tuple[int, float]:
    """The nearest centre, and the cosine with it."""
    products, spans = centres @ point, lengths(centres)
    best = int((products / spans if metric == "cosine" else products - spans**2 / 2).argmax())
    return best, float(products[best]) / (float(spans[best]) * sqrt(point @ point) or inf)


def nearest_two(
    points: Floats, centres: Floats, metric: str, owners: Ints | None = None
) -> tuple[Ints, Floats, Floats]:
    """Each point's nearest centre, its cosine with that, and the best with another, or 0.

    With `owners`, the other centre has another owner.
    """
    along, best, first = _compared(points, centres, metric)
    along[(np.arange(len(best)), best) if owners is None else owners[best, None] == owners] = 0
    sizes = lengths(points)
    return best, np.minimum(first / sizes, 1), np.minimum(row_maxima(along)[1] / sizes, 1)


def _compared(points: Floats, centres: Floats, metric: str) -> tuple[Floats, Ints, Floats]:
    """How far each point reaches along each centre, and then what `nearest` gives."""
    spans = lengths(centres)
    along = points @ (centres / spans[:, None]).T
    if metric == "cosine":
        return along, *row_maxima(along)
    best = row_maxima(along * spans - spans**2 / 2)[0]
    return along, best, along[np.arange(len(best)), best]


def row_maxima(numbers: Floats) -> tuple[Ints, Floats]:
    """The first place of each row's largest number, and that. NumPy is slow on short rows."""
    places, maxima = np.empty(len(numbers), np.intp), np.empty(len(numbers), np.float32)
    _row_maxima(
        numbers.astype(np.float32, copy=False).view(np.int32), places, maxima.view(np.int32)
    )
    return places, maxima


@kernel
def _row_maxima(bits: Ints, places: Ints, maxima: Ints) -> None:
    """Integers are compared several at once, so each number and its place are made into one."""
    for row in range(len(bits)):
        most = np.int64(-(2**63))
        for column in range(bits.shape[1]):
            # Floats sort as their bits do, once those of the negative ones are flipped.
            number = bits[row, column]
            most = max(most, ((number ^ (number >> 31 & 0x7FFFFFFF)) << 32) - column)
        places[row] = -most & 0xFFFFFFFF
        maxima[row] = bits[row, places[row]]


def tally(groups: Ints, count: int, weights: Floats | None = None) -> Floats:
    """The size or the weight of each group, skipping the rows of -1."""
    return np.bincount(groups + 1, weights, count + 1)[1:].astype(np.float64)
