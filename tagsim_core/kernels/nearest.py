"""Scans of a whole table of documents, for a few of them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.kernels.jit import kernel

# One cache line a tag.
SKETCH_WIDTH = 16
FILTER_SLOTS = 2**15


class WordSketches(NamedTuple):
    """Row `i` has the words `hashes[bounds[i]:bounds[i + 1]]`, if there are so many bounds."""

    sketches: Floats
    """Flat. The first is zero."""
    slots: Ints
    """By the last bits of a word's hash: the number of its sketch."""
    hashes: Ints
    bounds: Ints
    share: float
    doubt: float

    @classmethod
    def of(
        cls, known: Ints, sketches: Floats, hashes: Ints, bounds: Ints, share: float, doubt: float
    ) -> Self:
        """Words that share a slot are confused, which does a sketch little harm."""
        slots = np.zeros(1 << (64 * len(known)).bit_length(), np.int32)
        slots[known & len(slots) - 1] = 1 + np.arange(len(known))
        flat = np.append(np.zeros(SKETCH_WIDTH), sketches).astype(np.float32)
        return cls(flat, slots, hashes, bounds, float(share), float(doubt))


def sketched_cosines(
    sketches: Floats, tags: Ints, bounds: Ints, live: Flags, words: WordSketches | None = None
) -> Floats:
    """The cosine between each live row's summed sketches and the first axis, or else 0."""
    cosines, sums = np.zeros(len(live), np.float32), np.zeros((2, SKETCH_WIDTH), np.float32)
    words = words or WordSketches.of(tags[:0], sums[:0], tags[:0], bounds[:0], 0, 0)
    _cosines(sketches.reshape(-1), tags, bounds, tuple(words), live, sums[0], sums[1], cosines)
    return cosines


def places_of(values: Ints, wanted: Ints) -> Ints:
    """Where the values are among the `wanted`, in a tenth of the time of `np.isin`."""
    likely, places = np.zeros(FILTER_SLOTS, np.uint8), np.empty(len(values) + 1, np.int32)
    likely[wanted % FILTER_SLOTS] = 1
    places = places[: _select(values, likely, places)]
    return places[np.isin(values[places], wanted)]


@kernel
def _cosines(
    sketches: Floats,
    tags: Ints,
    bounds: Ints,
    words: tuple[Any, ...],
    live: Flags,
    point: Floats,
    said: Floats,
    cosines: Floats,
) -> None:
    word_sketches, slots, hashes, word_bounds, share, doubt = words
    for row in range(len(live)):
        if not live[row]:
            continue
        for i in range(SKETCH_WIDTH):
            point[i] = 0
        for at in range(bounds[row], bounds[row + 1]):
            if tags[at] >= 0:
                start = np.uint64(tags[at] * SKETCH_WIDTH)
                for i in range(SKETCH_WIDTH):
                    point[i] += sketches[start + np.uint64(i)]
        if row + 1 < len(word_bounds):
            for i in range(SKETCH_WIDTH):
                said[i] = 0
            for at in range(word_bounds[row], word_bounds[row + 1]):
                start = np.uint64(slots[hashes[at] & len(slots) - 1] * SKETCH_WIDTH)
                for i in range(SKETCH_WIDTH):
                    said[i] += word_sketches[start + np.uint64(i)]
            # As `WordSpace.added_to` weighs them.
            of_tags, of_words = 1e-18, doubt * doubt
            for i in range(SKETCH_WIDTH):
                of_tags, of_words = of_tags + point[i] ** 2, of_words + said[i] ** 2
            factor = np.float32(share * np.sqrt(of_tags / of_words))
            for i in range(SKETCH_WIDTH):
                point[i] += factor * said[i]
        if point[0] > 0:
            square = np.float32(0)
            for i in range(SKETCH_WIDTH):
                square += point[i] * point[i]
            cosines[row] = point[0] / np.sqrt(square)


@kernel
def _select(values: Ints, likely: NDArray[np.uint8], places: Ints) -> int:
    count = np.uintp(0)
    for place in range(len(values)):
        places[count] = place
        count += likely[np.uintp(values[place] & FILTER_SLOTS - 1)]
    return int(count)
