"""Hashes of `Texts`, without making strings of them, and finding those hashes again."""

import numpy as np

from tagsim_core.arrays import Flags, Ints
from tagsim_core.kernels.jit import kernel
from tagsim_core.texts import Texts


def text_hashes(texts: Texts) -> tuple[Ints, Flags]:
    """31 bits of each one's FNV-1a hash, and whether it is all of a to z and 0 to 9.

    The hashes are stored, so they must never change.
    """
    hashes, simple = np.empty(len(texts), np.int32), np.ones(len(texts), bool)
    spans = texts.starts.astype(np.int64), texts.stops.astype(np.int64)
    _hash(np.frombuffer(texts.data, np.uint8), *spans, hashes, simple)
    return hashes, simple


class HashIndex:
    """Finds hashes among ascending ones. They are evenly spread, so the first bits say where."""

    def __init__(self, hashes: Ints) -> None:
        self._hashes, self._shift = hashes, 29 - len(hashes).bit_length()
        self._starts = np.searchsorted(
            hashes, np.arange(2 ** (31 - self._shift) + 1) << self._shift
        )

    def find(self, wanted: Ints) -> Ints:
        """The place of each, or -1."""
        places = np.empty(len(wanted), np.int32)
        _find(self._hashes, self._starts, self._shift, wanted, places)
        return places


@kernel
def _find(hashes: Ints, starts: Ints, shift: int, wanted: Ints, places: Ints) -> None:
    for at in range(len(wanted)):
        bucket, found = wanted[at] >> shift, -1
        for place in range(starts[bucket], starts[bucket + 1]):
            found = place if hashes[place] == wanted[at] else found
        places[at] = found


@kernel
def _hash(data: Ints, starts: Ints, stops: Ints, hashes: Ints, simple: Flags) -> None:
    for row in range(len(starts)):
        code = np.uint64(0xCBF29CE484222325)
        for byte in data[starts[row] : stops[row]]:
            code = (code ^ np.uint64(byte)) * np.uint64(0x100000001B3)
            if not (ord("a") <= byte <= ord("z") or ord("0") <= byte <= ord("9")):
                simple[row] = False
        hashes[row] = (code ^ code >> np.uint64(32)) & np.uint64(2**31 - 1)
