"""Names for the kinds of array that the core passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]
Places: TypeAlias = NDArray[np.uint32]


def padded(array: NDArray[Any], length: int, fill: float = 0) -> NDArray[Any]:
    """`array` itself if it has `length` rows, or else a copy filled up to that."""
    if len(array) >= length:
        return array
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    if fill:
        longer[len(array) :] = fill
    return longer


def looked_up(table: NDArray[Any], places: Ints, missing: float = -1) -> NDArray[Any]:
    """`table[places]`, where a place of -1 gives `missing`."""
    return padded(table, len(table) + 1, missing)[places]


def found_at(keys: Ints, wanted: Ints, missing: int = -1) -> Ints:
    """The place in `keys` of each wanted value. A negative value is always missing."""
    if not len(keys):
        return np.full(len(wanted), missing)
    order = np.argsort(keys)
    places = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where((keys[places] == wanted) & (wanted >= 0), places, missing)


def boundaries(lengths: Ints) -> Ints:
    """Where consecutive runs of these lengths start, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def entry_rows(bounds: Ints) -> Ints:
    """For each position, the number of the run that it is in."""
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def rows_of(entries: Ints, bounds: Ints) -> Ints:
    """For some positions, the number of the run that each is in."""
    return np.searchsorted(bounds, entries, side="right") - 1


def unsigned(places: Ints) -> Places:
    """Numbers that are not negative, as a kernel likes them: it skips counting from the end."""
    return np.ascontiguousarray(places, np.int32).view(np.uint32)


def blocks(places: Ints) -> list[Ints]:
    """Views of a long array. Indexing with all of it at once would copy it to 64 bits."""
    return np.array_split(places, len(places) // 2**20 + 1)
