"""Undecoded records in one buffer. Most are read without ever becoming Python objects."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from tagsim_core.arrays import Ints

SPARE = bytes(24)
"""It ends a buffer that is made here, so that a kernel can read whole words without a copy."""


class ByteStrings(Sequence[bytes | None]):
    """String `i` is `data[starts[i]:stops[i]]`, or None if it stops before it starts.

    They lie in the buffer in their order.

    >>> list(ByteStrings.lines(b"a\\nb")[1:] + ByteStrings.of([None, b""]))
    [b'b', None, b'']
    """

    def __init__(self, data: bytes, starts: Ints, stops: Ints) -> None:
        self.data, self.starts, self.stops = data, starts, stops

    @staticmethod
    def of(strings: Sequence[bytes | None]) -> "ByteStrings":
        if isinstance(strings, ByteStrings):
            return strings
        lengths = np.array([-1 if one is None else len(one) for one in strings], np.int64)
        starts = np.append(0, lengths.clip(0).cumsum())[:-1]
        return ByteStrings(b"".join([*filter(None, strings), SPARE]), starts, starts + lengths)

    @staticmethod
    def lines(data: bytes) -> "ByteStrings":
        """With their ends."""
        stops = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
        return ByteStrings(data, np.append(0, stops), np.append(stops, len(data)))

    @staticmethod
    def joined(parts: Sequence["ByteStrings"]) -> "ByteStrings":
        if not (parts := list(filter(None, parts))):
            return ByteStrings.of([])
        spans = [(part.starts.item(0), max(part.starts[-1], part.stops[-1])) for part in parts]
        firsts, lasts = np.array(spans).T
        shifts = ((lasts - firsts).cumsum() - lasts).repeat(list(map(len, parts)))
        views = [memoryview(p.data)[a:b] for p, (a, b) in zip(parts, spans, strict=True)]
        return ByteStrings(
            b"".join([*views, SPARE]),
            np.concatenate([part.starts for part in parts]) + shifts,
            np.concatenate([part.stops for part in parts]) + shifts,
        )

    def __add__(self, later: "ByteStrings") -> "ByteStrings":
        return self.joined([self, later])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[bytes | None]:
        data, spans = self.data, zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return (data[start:stop] if start <= stop else None for start, stop in spans)

    @overload
    def __getitem__(self, rows: int) -> bytes | None: ...
    @overload
    def __getitem__(self, rows: slice) -> "ByteStrings": ...
    def __getitem__(self, rows: int | slice) -> "bytes | ByteStrings | None":
        if not isinstance(rows, slice):
            start, stop = self.starts.item(rows), self.stops.item(rows)
            return self.data[start:stop] if start <= stop else None
        return ByteStrings(self.data, self.starts[rows], self.stops[rows])

    def take(self, rows: Sequence[int]) -> list[bytes | None]:
        places = np.asarray(rows, int)
        return list(ByteStrings(self.data, self.starts[places], self.stops[places]))

    def all_start_with(self, prefix: bytes) -> bool:
        if not (self and self.data.startswith(prefix, self.starts[0])):
            return False
        if (self.stops - self.starts).min() < len(prefix):
            return False
        count = len(self.data) - len(prefix) + 1
        beginning_at = np.ndarray(count, f"S{len(prefix)}", self.data, strides=(1,))
        return bool((beginning_at[self.starts] == prefix).all())
