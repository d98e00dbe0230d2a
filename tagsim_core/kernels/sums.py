"""Weighted sums of vectors, which is most of the arithmetic of assigning and smoothing."""

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, Places, unsigned
from tagsim_core.kernels.jit import kernel, prefetch, reordering_kernel

CACHE_LINE = 64
# Vectors are fetched from memory this many entries before they are added.
_AHEAD = 12


def blank_vectors(count: int, width: int) -> Floats:
    """Not yet set. They start on a cache line, which takes a third off the time of a product."""
    room = np.empty(count * width + CACHE_LINE, np.float32)
    start = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[start : start + count * width].reshape(count, width)


def product(matrix: csr_array, vectors: Floats, sums: Floats | None = None) -> Floats:
    """`matrix @ vectors` in single precision, written to `sums`. SciPy takes twice as long."""
    if sums is None:
        sums = blank_vectors(matrix.shape[0], vectors.shape[1])
    bounds, columns = unsigned(matrix.indptr), unsigned(matrix.indices)
    _multiply(bounds, columns, _single(matrix.data), _single(vectors), sums)
    return sums


def weighted_rows(vectors: Floats, weights: Floats, rows: Ints, bounds: Ints) -> Floats:
    """Sum `i` adds up the vectors `rows[bounds[i]:bounds[i + 1]]`, without rows out of range."""
    if not len(vectors):
        return np.zeros((len(bounds) - 1, vectors.shape[1]), np.float32)
    sums = blank_vectors(len(bounds) - 1, vectors.shape[1])
    columns, factors = np.empty(len(rows), np.uint32), np.empty(len(rows), np.float32)
    _look_up(unsigned(rows), weights, columns, factors)
    _multiply(unsigned(bounds), columns, factors, _single(vectors), sums)
    return sums


def group_sums(points: Floats, groups: Ints, weights: Floats, count: int) -> Floats:
    """The weighted sum of each group's points. Those of group -1 are skipped."""
    return add_to_groups(np.zeros((count, points.shape[1]), np.float32), points, groups, weights)


def add_to_groups(sums: Floats, points: Floats, groups: Ints, weights: Floats) -> Floats:
    _add_to_groups(_single(points), groups.astype(np.int32, copy=False), _single(weights), sums)
    return sums


def products(points: Floats, vectors: Floats, groups: Ints) -> Floats:
    """Each point's product with the vector of its group, or 0 in group -1."""
    found = np.zeros(len(points), np.float32)
    _products(_single(points), _single(vectors), groups.astype(np.int32, copy=False), found)
    return found


def make_unit(vectors: Floats) -> Floats:
    """As `geometry.unit`, but in place and in one pass. They must be of single precision."""
    _make_unit(vectors)
    return vectors


def _single(numbers: Floats) -> Floats:
    return np.ascontiguousarray(numbers, np.float32)


@kernel
def _look_up(rows: Places, weights: Floats, columns: Places, factors: Floats) -> None:
    for at in range(len(rows)):
        known = rows[at] < len(weights)
        columns[at] = rows[at] if known else 0
        factors[at] = weights[columns[at]] if known else 0


@kernel
def _multiply(
    bounds: Places, columns: Places, weights: Floats, vectors: Floats, sums: Floats
) -> None:
    address, size = np.intp(vectors.ctypes.data), vectors.strides[0]

    def fetch_ahead(at: int) -> None:
        column = np.intp(columns[min(at + _AHEAD, len(columns) - 1)])
        for offset in range(0, size, CACHE_LINE):
            prefetch(int(address + column * size + offset))

    for row in range(len(sums)):
        for i in range(sums.shape[1]):
            sums[row, i] = 0
        at, stop = int(np.intp(bounds[row])), int(np.intp(bounds[row + 1]))
        # Four at a time, so that their waits for memory overlap.
        while at + 4 <= stop:
            for entry in range(at, at + 4):
                fetch_ahead(entry)
            a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
            p, q, r, s = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for i in range(sums.shape[1]):
                sums[row, i] += (
                    p * vectors[a, i] + q * vectors[b, i] + r * vectors[c, i] + s * vectors[d, i]
                )
            at += 4
        for rest in range(at, stop):
            fetch_ahead(rest)
            column, weight = columns[rest], weights[rest]
            for i in range(sums.shape[1]):
                sums[row, i] += weight * vectors[column, i]


@kernel
def _add_to_groups(points: Floats, groups: Ints, weights: Floats, sums: Floats) -> None:
    for row in range(len(points)):
        group, weight = groups[row], weights[row]
        if group >= 0:
            for i in range(points.shape[1]):
                sums[group, i] += weight * points[row, i]


@reordering_kernel
def _products(points: Floats, vectors: Floats, groups: Ints, found: Floats) -> None:
    for row in range(len(points)):
        group, total = groups[row], np.float32(0)
        if group >= 0:
            for i in range(points.shape[1]):
                total += points[row, i] * vectors[group, i]
            found[row] = total


@reordering_kernel
def _make_unit(vectors: Floats) -> None:
    for row in range(len(vectors)):
        square = np.float32(0)
        for i in range(vectors.shape[1]):
            square += vectors[row, i] * vectors[row, i]
        if square > 0:
            scale = np.float32(1) / np.sqrt(square)
            for i in range(vectors.shape[1]):
                vectors[row, i] *= scale
