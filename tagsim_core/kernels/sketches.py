"""Short sketches of tags and words, which add up to a sketch of each document."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagsim_core.arrays import Floats, Ints, Places, unsigned
from tagsim_core.kernels.incidence import runs
from tagsim_core.kernels.jit import kernel, reordering_kernel

SKETCH_WIDTH = 16
# A sketch's numbers are this small, and a row is cut after so many, so that 16 bits hold its sums.
LARGEST, LONGEST = 127, 256
ROWS_AT_ONCE = 256
# Running sums are kept for so many entries at a time, which fit the cache.
BLOCK = 2048
# A running sum holds three fixed-point numbers: their unit, and the bits of each.
# Only a row of thousands of tags overflows them.
FIXED, BITS = 64, 21
# The usual cosine between two tags of one document.
AGREEMENT = 0.3
# Halfway up each 16 bits. A sum starts there, so that none of its numbers borrows from the next.
_MIDDLES = np.full(4, 2**15, np.uint16).view(np.int64)[0]


class Sketches(NamedTuple):
    """Row `i` has `items[bounds[i]:bounds[i + 1]]`, if there are so many bounds."""

    packed: Ints
    """Four numbers in each 64 bits, which one instruction adds. A sketch of zeros comes first."""
    step: float
    """What a 1 there stands for."""
    numbers: Ints
    """By `item & mask`: the number of its sketch, or -1."""
    mask: int
    items: Ints
    bounds: Ints

    @classmethod
    def of(cls, sketches: Floats, numbers: Ints, items: Ints, bounds: Ints, mask: int = -1) -> Self:
        step = float(max(sketches.max(initial=1e-9), -sketches.min(initial=0))) / LARGEST
        packed = np.zeros((len(sketches) + 1, 4), np.int64)
        fours = sketches.astype(np.float32, copy=False).reshape(-1, 4)
        _pack(fours, 1 / step, packed[1:].reshape(-1))
        return cls(packed, step, numbers, mask, items, bounds)

    @classmethod
    def of_words(cls, sketches: Floats, known: Ints, hashes: Ints, bounds: Ints) -> Self:
        """Words that share a slot are confused, which does a sketch little harm."""
        slots = np.full(1 << (64 * len(known)).bit_length(), -1, np.int32)
        slots[known & len(slots) - 1] = np.arange(len(known))
        return cls.of(sketches, slots, hashes, bounds, len(slots) - 1)

    def cosines(
        self, rows: Ints, words: Self | None = None, share: float = 0, doubt: float = 0
    ) -> Floats:
        """Between each of these rows' sums and the first axis, or 0 if that is negative."""
        cosines, sums = np.zeros(len(rows), np.float32), np.zeros((ROWS_AT_ONCE, 4), np.int64)
        points, said = np.zeros((2, ROWS_AT_ONCE, SKETCH_WIDTH), np.float32)
        scratch = points, said, np.zeros_like(sums), sums, sums.view(np.uint16).reshape(-1)
        words = words or self
        weighing = float(share), doubt / words.step
        _cosines(tuple(self), tuple(words), weighing, unsigned(rows), scratch, cosines)
        return cosines


class RoughCosines(NamedTuple):
    """With the first axis, if a row's tags agreed as well as is usual. They need no branch."""

    by_tag: Ints
    """From tag -1 on: its part along the axis, its length and the square of that, in one number."""
    tags: Ints
    bounds: Ints

    @classmethod
    def of(cls, sketches: Sketches, along: Floats, lengths: Floats) -> Self:
        parts = np.rint(FIXED * np.array([along, lengths, lengths**2])).astype(np.int64)
        packed = np.append((parts[0] << 2 * BITS) + (parts[1] << BITS) + parts[2], 0)
        return cls(packed.take(np.append(-1, sketches.numbers)), sketches.items, sketches.bounds)

    def at(self, rows: Ints) -> Floats:
        tags, bounds = runs(self.tags, self.bounds, rows)
        sums = np.diff(np.append(0, self.by_tag[tags + 1].cumsum())[bounds])
        squares = np.array([top / bottom for top, bottom in map(_rough_square, sums)])
        cosines: Floats = np.sign(squares) * np.sqrt(abs(squares))
        return cosines

    def reaching(self, cosine: float) -> Ints:
        """The rows that have at least this one."""
        rows, sums = np.empty(len(self.bounds), np.int32), np.zeros(BLOCK + 1, np.int64)
        least = float(cosine * abs(cosine))
        return rows[: _reaching(self.by_tag, self.tags, unsigned(self.bounds), least, sums, rows)]


def byte_products(vectors: NDArray[np.int8], target: Floats) -> Floats:
    products = np.empty(len(vectors), np.float32)
    _byte_products(vectors, target.astype(np.float32), products)
    return products


@reordering_kernel
def _byte_products(vectors: NDArray[np.int8], target: Floats, products: Floats) -> None:
    for row in range(len(vectors)):
        total = np.float32(0)
        for i in range(len(target)):
            total += np.float32(vectors[row, i]) * target[i]
        products[row] = total


@kernel
def _pack(fours: Floats, scale: float, packed: Ints) -> None:
    for row in range(len(fours)):
        total = 0
        for i in range(4):
            total += int(np.rint(fours[row, i] * scale)) << 16 * i
        packed[row] = total


@kernel
def _rough_square(sums: int) -> tuple[float, float]:
    """A row's rough cosine times its absolute value, as a fraction."""
    along, length, square = sums >> 2 * BITS, sums >> BITS & 2**BITS - 1, sums & 2**BITS - 1
    return along * abs(along), 1 + AGREEMENT * length**2 + (1 - AGREEMENT) * FIXED * square


@kernel
def _reaching(
    by_tag: Ints, tags: Ints, bounds: Places, least: float, sums: Ints, rows: Ints
) -> int:
    """A row's sum is the difference of two running sums."""
    one, row, count, before, total = np.uintp(1), np.uintp(0), np.uintp(0), 0, 0
    for start in range(0, np.intp(bounds[-1]) + 1, BLOCK):
        block = tags[start : min(start + BLOCK, np.intp(bounds[-1]))]
        for at in range(len(block)):
            total += by_tag[np.uint32(block[at] + 1)]
            sums[at + 1] = total
        while row + one < len(bounds) and bounds[row + one] <= start + len(block):
            after = sums[np.uintp(bounds[row + one] - start)]
            top, bottom = _rough_square(after - before)
            rows[count], before = row, after
            count += np.uintp(top >= least * bottom)
            row += one
    return int(count)


@reordering_kernel
def _cosines(
    tags: tuple[Any, ...],
    words: tuple[Any, ...],
    weighing: tuple[float, float],
    rows: Places,
    scratch: tuple[Any, ...],
    cosines: Floats,
) -> None:
    points, said = scratch[0], scratch[1]
    share, doubt = weighing

    def square(vectors: Floats, at: int) -> float:
        total = np.float32(1e-12)
        for i in range(SKETCH_WIDTH):
            total += vectors[at, i] * vectors[at, i]
        return float(total)

    for first in range(0, len(rows), len(points)):
        block = rows[first : first + len(points)]
        _add_up(tags, block, scratch[2:], points)
        if share:
            _add_up(words, block, scratch[2:], said)
            for at in range(len(block)):
                # As `WordSpace.added_to` weighs them.
                factor = share * np.sqrt(square(points, at) / (square(said, at) + doubt**2))
                for i in range(SKETCH_WIDTH):
                    points[at, i] += factor * said[at, i]
        for at in range(len(block)):
            cosines[first + at] = max(points[at, 0], 0) / np.sqrt(square(points, at))


@kernel
def _add_up(
    sketches: tuple[Any, ...], rows: Places, scratch: tuple[Any, ...], points: Floats
) -> None:
    packed, _, numbers, mask, items, bounds = sketches
    spans, sums, unpacked = scratch
    # All rows are touched first, so that their waits for memory overlap.
    for at, row in enumerate(rows):
        start, stop = (bounds[row], bounds[row + 1]) if row + 1 < len(bounds) else (0, 0)
        spans[at, 0], spans[at, 1] = start, min(stop, start + LONGEST)
        spans[at, 2] = items[start] if start < stop else 0
    for at in range(len(rows)):
        a = b = c = d = sums[at, 0] = sums[at, 1] = sums[at, 2] = sums[at, 3] = _MIDDLES
        for entry in range(spans[at, 0], spans[at, 1]):
            number = np.uintp(numbers[items[np.uintp(entry)] & mask] + 1)
            a, b = a + packed[number, 0], b + packed[number, 1]
            c, d = c + packed[number, 2], d + packed[number, 3]
            # Stored in the loop, or the compiler would use gathers, which are slower.
            sums[at, 0], sums[at, 1], sums[at, 2], sums[at, 3] = a, b, c, d
    flat = points.reshape(-1)
    for i in range(SKETCH_WIDTH * len(rows)):
        flat[i] = np.int32(unpacked[i]) - 2**15
