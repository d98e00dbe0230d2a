"""Strings in one buffer. Making a Python object of each would cost more than clustering it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from tagsim_core.arrays import Ints, boundaries

# Strings are made this many at a time, so that millions are never held at once.
BLOCK = 10_000


class Texts(Collection[str]):
    """String `i` is `data[starts[i]:stops[i]]`, in UTF-8. It is never changed.

    >>> list(Texts.of(["bread", "", "süß"]).take(np.array([2, 0])))
    ['süß', 'bread']
    """

    def __init__(self, data: bytes, starts: Ints, stops: Ints) -> None:
        self.data, self.starts, self.stops = data, starts, stops

    @staticmethod
    def of(strings: Collection[str]) -> "Texts":
        if isinstance(strings, Texts):
            return strings
        text = "".join(strings)
        data = text.encode("utf-8", "surrogatepass")
        bounds = np.zeros(len(strings) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=bounds[1:])
        if len(data) > len(text):
            # From characters to bytes. A character's further bytes are 0b10xxxxxx.
            bounds = np.flatnonzero(np.frombuffer(data + b"\0", np.uint8) >> 6 != 0b10)[bounds]
        return Texts.adjacent(data, bounds)

    @staticmethod
    def adjacent(data: bytes, bounds: Ints) -> "Texts":
        return Texts(data, bounds[:-1], bounds[1:])

    @staticmethod
    def split(data: bytes, end: bytes) -> "Texts":
        """The strings that each end in this byte."""
        stops = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(end))
        return Texts(data, np.append(0, stops + 1)[:-1], stops)

    @staticmethod
    def empty(count: int) -> "Texts":
        return Texts.adjacent(b"", np.zeros(count + 1, np.int32))

    @staticmethod
    def joined(parts: Sequence["Texts"]) -> "Texts":
        bounds = boundaries(np.concatenate([part.lengths for part in parts]))
        return Texts.adjacent(b"".join(part.packed().data for part in parts), bounds)

    @property
    def lengths(self) -> Ints:
        """In bytes."""
        return self.stops - self.starts

    def packed(self) -> "Texts":
        """The same strings in a buffer that holds nothing else, and holds them in order."""
        bounds = boundaries(self.lengths)
        if len(self) and np.array_equal(self.starts[1:], self.stops[:-1]):
            return Texts.adjacent(self.data[self.starts[0] : self.stops[-1]], bounds)
        places = np.repeat(self.starts - bounds[:-1], self.lengths) + np.arange(bounds[-1])
        return Texts.adjacent(np.frombuffer(self.data, np.uint8)[places].tobytes(), bounds)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(self._block, range(0, len(self), BLOCK)))

    def _block(self, first: int) -> list[str]:
        data, rows = self.data, slice(first, first + BLOCK)
        spans = zip(self.starts[rows].tolist(), self.stops[rows].tolist(), strict=True)
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]

    def encoded(self) -> list[bytes]:
        packed = self.packed()
        # UTF-8 lacks this byte.
        ended = np.insert(np.frombuffer(packed.data, np.uint8), packed.stops, 0xFF)
        return ended.tobytes().split(b"\xff")[:-1]

    def __contains__(self, string: object) -> bool:
        return string in list(self)

    def take(self, rows: Ints | slice) -> "Texts":
        return Texts(self.data, self.starts[rows], self.stops[rows])

    def replaced(self, rows: Ints, others: "Texts") -> "Texts":
        starts, stops, end = self.starts.copy(), self.stops.copy(), len(self.data)
        starts[rows], stops[rows] = end + others.starts, end + others.stops
        return Texts(self.data + others.data, starts, stops)

    def longer(self, characters: int) -> list[int]:
        """The rows that have more than so many."""
        rows = np.flatnonzero(self.lengths > characters)
        suspects = zip(rows.tolist(), self.take(rows), strict=True)
        return [row for row, string in suspects if len(string) > characters]
