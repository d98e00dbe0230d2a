"""Pair counts as a lower triangle: each pair once, in the row of its later tag, in any order.

The kernels grow a list by writing past its end and adding 0 or 1 to its length, because a branch
there is often mispredicted.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, Places, found_at, padded, rows_of, unsigned
from tagsim_core.kernels.jit import kernel, prefetch
from tagsim_core.kernels.nearest import places_of

_Rows: TypeAlias = tuple[Places, Places, Floats]
"""A sparse matrix in a kernel: the bounds of its rows, its columns and its values."""
_DOCUMENT = np.dtype([("start", np.uint32), ("stop", np.uint32), ("weight", np.float64)])
"""Where its list of tags is, and its weight. Side by side, they take one trip to memory."""

# Scattered rows are asked for so many steps before they are read.
AHEAD = 8


def with_documents(
    triangle: csr_array, fading: float, documents: csr_array, weights: Floats, least: float
) -> csr_array:
    """The faded counts plus the pairs in the documents, without those below `least`."""
    width, holders = documents.shape[1], documents.tocsc()
    old = unsigned(padded(triangle.indptr, width + 1, triangle.nnz)), *_rows(triangle)[1:]
    by_tag = unsigned(holders.indptr), unsigned(holders.indices)
    lists = np.empty(len(weights), _DOCUMENT)
    lists["start"] = lists["stop"] = documents.indptr[:-1]
    lists["weight"] = weights
    passed = lists, np.empty(documents.nnz, np.uint32)
    scratch = np.zeros(width), np.empty(width + documents.nnz + 1, np.uint32)
    # Few pairs are new, so room for all would be mostly wasted. It grows if it has to.
    new, done = _room(width, triangle.nnz + 2 * width), 0
    while (done := _add_rows(old, fading, by_tag, least, passed, scratch, new, done)) < width:
        for array in new[1:]:
            array.resize(len(array) * 5 // 4 + width, refcheck=False)
    return _matrix(new, width)


def between(triangle: csr_array, rows: Ints, columns: Ints) -> csr_array:
    """These rows and distinct columns of the whole, symmetric matrix. A column of -1 is empty."""
    return _part(triangle, rows, columns, _part(triangle, columns, rows).T.tocsr())


def whole_rows(triangle: csr_array, rows: Ints) -> csr_array:
    """Like `between` with all columns, for distinct rows. It is quick for a few."""
    places, width = places_of(triangle.indices, rows), triangle.shape[1]
    cells = found_at(rows, triangle.indices[places]), rows_of(places, triangle.indptr)
    later = csr_array((triangle.data[places], cells), (len(rows), width))
    return _part(triangle, rows, np.arange(width), later)


def among(triangle: csr_array, tags: Ints) -> csr_array:
    """The pairs of these tags alone, each once. It is a triangle if the tags ascend."""
    return _part(triangle, tags, tags)


def _part(matrix: csr_array, rows: Ints, columns: Ints, plus: csr_array | None = None) -> csr_array:
    """`matrix[rows][:, columns] + plus`, where the two have no entry in common."""
    more = _room(len(rows), 0) if plus is None else _rows(plus)
    places = np.full(matrix.shape[1] + 1, -1, np.int32)
    places[columns] = np.arange(len(columns))
    part = _room(len(rows), np.diff(matrix.indptr)[rows].sum() + more[0][-1])
    _select(_rows(matrix), rows.astype(np.int32), places, more, part)
    return _matrix(part, len(columns))


def _rows(matrix: csr_array) -> _Rows:
    return unsigned(matrix.indptr), unsigned(matrix.indices), matrix.data


def _room(rows: int, entries: int) -> _Rows:
    return np.zeros(rows + 1, np.uint32), np.empty(entries + 1, np.uint32), np.empty(entries + 1)


def _matrix(rows: _Rows, width: int) -> csr_array:
    bounds, columns, values = rows
    columns.resize(bounds[-1], refcheck=False)
    values.resize(bounds[-1], refcheck=False)
    return csr_array(
        (values, columns.view(np.int32), bounds.view(np.int32)), (len(bounds) - 1, width)
    )


@kernel
def _add_rows(
    old: _Rows,
    fading: float,
    by_tag: tuple[Places, Places],
    least: float,
    passed: tuple[NDArray[Any], Places],
    scratch: tuple[Floats, Places],
    new: _Rows,
    first: int,
) -> int:
    """Gustavson's product: each row is summed in a dense array, then read where it was touched.

    Each document lists its tags as their rows are passed, so the list is a row's partners in it.
    Returns the first row that there was no room for.
    """
    old_bounds, old_partners, old_counts = old
    holder_bounds, holders = by_tag
    documents, earlier = passed
    sums, touched = scratch
    bounds, partners, counts = new
    filled = np.uintp(bounds[first])
    for tag in range(first, len(sums)):
        if tag >= len(partners) - np.intp(filled):
            return tag
        met = np.uintp(0)
        for at in range(old_bounds[tag], old_bounds[tag + 1]):
            touched[met] = old_partners[at]
            met += np.uintp(1)
            sums[old_partners[at]] = old_counts[at] * fading
        for holder in range(holder_bounds[tag], holder_bounds[tag + 1]):
            if holder + 2 * AHEAD < len(holders):
                later, sooner = holders[holder + 2 * AHEAD], documents[holders[holder + AHEAD]]
                prefetch(documents.ctypes.data + documents.itemsize * later)
                prefetch(earlier.ctypes.data + earlier.itemsize * sooner["start"])
            document = documents[holders[holder]]
            weight, stop = document["weight"], document["stop"]
            earlier[stop], document["stop"] = tag, stop + 1
            for at in range(document["start"], stop):
                partner = touched[met] = earlier[at]
                met += np.uintp(sums[partner] == 0)
                sums[partner] += weight
        for place in range(met):
            partner = touched[place]
            partners[filled], counts[filled] = partner, sums[partner]
            filled += np.uintp(sums[partner] >= least)
            sums[partner] = 0
        bounds[tag + 1] = filled
    return len(sums)


@kernel
def _select(whole: _Rows, rows: Ints, places: Ints, plus: _Rows, part: _Rows) -> None:
    bounds, columns, values = whole
    more_bounds, more_columns, more_values = plus
    new_bounds, new_columns, new_values = part
    filled = np.uintp(0)
    for number in range(len(rows)):
        if number + AHEAD < len(rows):
            start = bounds[rows[number + AHEAD]]
            prefetch(columns.ctypes.data + columns.itemsize * start)
            prefetch(values.ctypes.data + values.itemsize * start)
        if rows[number] >= 0:
            for at in range(bounds[rows[number]], bounds[rows[number] + 1]):
                place = places[columns[at]]
                new_columns[filled], new_values[filled] = place, values[at]
                filled += np.uintp(place >= 0)
        for at in range(more_bounds[number], more_bounds[number + 1]):
            new_columns[filled], new_values[filled] = more_columns[at], more_values[at]
            filled += np.uintp(1)
        new_bounds[number + 1] = filled
