"""A hash table that numbers `Texts` without making strings of them."""

from secrets import token_bytes
from typing import Any, TypeAlias

import numpy as np

from tagsim_core.arrays import Ints, Keys, Places, padded
from tagsim_core.kernels.jit import kernel, prefetch
from tagsim_core.texts import Texts

WORD = 8
_PLACES = 1024
# Each step of a lookup is fetched from memory this many strings before the next.
_AHEAD = 8
# A table of so few strings stays in the cache.
_CACHED = 4096
# The hash multiplies each half of a word by the factor of its place. They are secret, so that
# nobody can choose strings that collide. No number depends on them.
_FACTORS = np.frombuffer(token_bytes(_PLACES * WORD), np.uint64).copy()
_LOW, _HALF, _ALL = np.uint64(2**32 - 1), np.uint64(32), np.uint64(2**64 - 1)

_Table: TypeAlias = tuple[Keys, Ints, Ints, Places, Places]


class StringTable:
    """Numbers strings from 0 in the order they come. For one thread at a time."""

    def __init__(self, room: int = 1) -> None:
        """`room` is a power of two. The table grows past it if it has to."""
        self._count = 0
        self._words = np.zeros(0, np.uint64)
        """The strings, each filled up to whole words with at least one 0xFF, which UTF-8 lacks."""
        self._bounds = np.zeros(room + 1, np.int32)
        self._lengths = np.zeros(room, np.int32)
        self._hashes = np.zeros(room, np.uint32)
        self._slots = np.zeros(2 * room, np.uint32)
        """Open addressing: 0, or a string's number plus one below the high bits of its hash."""

    def __len__(self) -> int:
        return self._count

    @property
    def size(self) -> int:
        """The bytes that the strings take."""
        return WORD * int(self._bounds[self._count])

    @property
    def sizes(self) -> Ints:
        """The same for each."""
        return WORD * np.diff(self._bounds[: self._count + 1])

    def texts(self, first: int = 0) -> Texts:
        """The strings from this number on."""
        bounds = self._bounds[first : self._count + 1].astype(np.int64)
        starts, data = WORD * (bounds[:-1] - bounds[0]), self._words[bounds[0] : bounds[-1]]
        return Texts(data.tobytes(), starts, starts + self._lengths[first : self._count])

    def find(self, texts: Texts) -> Ints:
        """Each string's number, or -1."""
        return self._numbered(texts, 0)

    def number(self, texts: Texts, most_new: int = 2**30) -> Ints:
        """Like `find`, but new strings get numbers, up to `most_new` of them."""
        most = self._count + min(len(texts), most_new)
        if most > len(self._lengths):
            self._take(self, np.arange(self._count), 1 << most.bit_length())
        words = self._bounds[self._count] + texts.lengths.sum() // WORD + len(texts)
        if words > len(self._words):
            self._words = padded(self._words, 2 * words)
        return self._numbered(texts, most)

    def keeping(self, numbers: Ints) -> "StringTable":
        """A table of these strings alone, numbered in this order."""
        kept = StringTable()
        kept._take(self, numbers, len(self._lengths))
        return kept

    def _take(self, other: "StringTable", numbers: Ints, room: int) -> None:
        old, words = other._arrays(), np.empty_like(other._words)
        StringTable.__init__(self, room)
        self._words, self._count = words, len(numbers)
        _copy(old, numbers.astype(np.int64, copy=False), self._arrays())

    def _arrays(self) -> _Table:
        return self._words, self._bounds, self._lengths, self._hashes, self._slots

    def _numbered(self, texts: Texts, most: int) -> Ints:
        data = texts.data + bytes(2 * WORD)
        # The word that starts at each byte.
        word_at = np.ndarray(len(data) - WORD, "<u8", data, strides=(1,))
        numbers = np.empty(len(texts), np.int32)
        spans = texts.starts.astype(np.int64), texts.stops.astype(np.int64)
        self._count = _number(word_at, *spans, _FACTORS, self._arrays(), self._count, most, numbers)
        return numbers


@kernel
def _number(
    word_at: Keys,
    starts: Ints,
    stops: Ints,
    factors: Keys,
    table: _Table,
    count: int,
    most: int,
    numbers: Ints,
) -> int:
    """All are hashed first, so that the waits for their slots can overlap."""
    words, bounds, lengths, hashes, slots = table
    mask = np.uint32(len(slots) - 1)

    def word(row: int, i: int) -> np.uint64:
        left, found = stops[row] - starts[row] - WORD * i, word_at[np.uintp(starts[row] + WORD * i)]
        filled: np.uint64 = found | _ALL << np.uint64(8 * left) if left < WORD else found
        return filled

    def fetch(array: Any, place: Any) -> None:
        prefetch(int(np.intp(array.ctypes.data) + array.itemsize * np.intp(place)))

    def fetch_ahead(row: int) -> None:
        """The slot of a later row, the bounds of a nearer one, and the string of the nearest."""
        fetch(slots, numbers[row + 3 * _AHEAD] & mask)
        fetch(bounds, slots[numbers[row + 2 * _AHEAD] & mask] & mask)
        fetch(words, bounds[slots[numbers[row + _AHEAD] & mask] & mask] - 1)

    for row in range(len(starts)):
        total = np.uint64(0)
        for i in range((stops[row] - starts[row] >> 3) + 1):
            both, place = word(row, i), 2 * i & _PLACES - 1
            total += (both & _LOW) * factors[place] + (both >> _HALF) * factors[place + 1]
        numbers[row] = (total ^ total >> _HALF) * factors[0] >> _HALF
    for row in range(len(starts)):
        if count > _CACHED and row + 3 * _AHEAD < len(starts):
            fetch_ahead(row)
        code, size = np.uint32(numbers[row]), (stops[row] - starts[row] >> 3) + 1
        slot, number = np.uintp(code & mask), -1
        while slots[slot]:
            if slots[slot] ^ code <= mask:
                known, i = int(np.intp(slots[slot] & mask)) - 1, 0
                start = bounds[np.uintp(known)]
                while i < size and words[np.uintp(start + i)] == word(row, i):
                    i += 1
                if i == size:
                    number = known
                    break
            slot = np.uintp(slot + np.uintp(1) & mask)
        if number < 0 and count < most:
            for i in range(size):
                words[bounds[count] + i] = word(row, i)
            number, lengths[count], hashes[count] = count, stops[row] - starts[row], code
            count += 1
            slots[slot], bounds[count] = code & ~mask | np.uint32(count), bounds[number] + size
        numbers[row] = number
    return count


@kernel
def _copy(old: _Table, numbers: Ints, new: _Table) -> None:
    old_words, old_bounds, old_lengths, old_hashes, _ = old
    words, bounds, lengths, hashes, slots = new
    mask, end = np.uint32(len(slots) - 1), np.uintp(0)
    for row in range(len(numbers)):
        number = np.uintp(numbers[row])
        for at in range(old_bounds[number], old_bounds[number + np.uintp(1)]):
            words[end] = old_words[np.uintp(at)]
            end += np.uintp(1)
        bounds[row + 1], lengths[row], hashes[row] = end, old_lengths[number], old_hashes[number]
    for row in range(len(numbers)):
        slot = np.uintp(hashes[row] & mask)
        while slots[slot]:
            slot = np.uintp(slot + np.uintp(1) & mask)
        slots[slot] = hashes[row] & ~mask | np.uint32(row + 1)
