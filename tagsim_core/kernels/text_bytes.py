"""Passes over the bytes of `Texts`."""

import numpy as np

from tagsim_core.arrays import Flags, Ints, boundaries
from tagsim_core.kernels.jit import kernel
from tagsim_core.texts import Texts

_NEWLINE, _HASH = b"\n#"
_SPACES = np.array([byte < 128 and chr(byte).isspace() for byte in range(256)])


def lines(texts: Texts) -> tuple[Ints, Ints]:
    """The bytes of the strings in order, each followed by a newline, and the bounds of those."""
    bounds = boundaries(texts.lengths + 1)
    joined = np.empty(bounds[-1], np.uint8)
    _join(np.frombuffer(texts.data, np.uint8), texts.starts.astype(np.int64), bounds, joined)
    return joined, bounds


def strings(texts: Texts) -> list[str]:
    """`list(texts)`, several times as fast."""
    found = str(lines(texts)[0].data, "utf-8", "surrogatepass").split("\n")
    found.pop()
    return found if len(found) == len(texts) else list(texts)


def trimmed(texts: Texts) -> tuple[Texts, Flags]:
    """Without ASCII space at either end or hash signs at the start, and whether each is ASCII."""
    starts, stops = texts.starts.astype(np.int64), texts.stops.astype(np.int64)
    are_ascii = np.empty(len(texts), bool)
    _trim(np.frombuffer(texts.data, np.uint8), starts, stops, _SPACES, are_ascii)
    return Texts(texts.data, starts, stops), are_ascii


def holding(texts: Texts, part: str) -> Ints:
    """The rows that hold this part. The strings are in order, and 0xFF follows each."""
    data = np.frombuffer(texts.data, np.uint8)
    if not (wanted := part.encode("utf-8", "surrogatepass")):
        return np.arange(len(texts))
    places = np.flatnonzero(data == wanted[0])
    for offset, byte in enumerate(wanted):
        places = places[data[places + offset] == byte]
    return np.flatnonzero(np.bincount(np.searchsorted(texts.stops, places)))


@kernel
def _join(data: Ints, starts: Ints, bounds: Ints, joined: Ints) -> None:
    for row in range(len(starts)):
        start, first, last = starts[row], bounds[row], bounds[row + 1] - 1
        for at in range(last - first):
            joined[np.uintp(first + at)] = data[np.uintp(start + at)]
        joined[last] = _NEWLINE


@kernel
def _trim(data: Ints, starts: Ints, stops: Ints, spaces: Flags, are_ascii: Flags) -> None:
    for row in range(len(starts)):
        start, stop, bits = starts[row], stops[row], 0
        while start < stop and (spaces[data[start]] or data[start] == _HASH):
            start += 1
        while start < stop and spaces[data[stop - 1]]:
            stop -= 1
        for at in range(start, stop):
            bits |= data[np.uintp(at)]
        starts[row], stops[row], are_ascii[row] = start, stop, bits < 128
