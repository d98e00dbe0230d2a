"""Hashes of `Texts`, without making strings of them."""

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


@kernel
def _hash(data: Ints, starts: Ints, stops: Ints, hashes: Ints, simple: Flags) -> None:
    for row in range(len(starts)):
        code = np.uint64(0xCBF29CE484222325)
        for byte in data[starts[row] : stops[row]]:
            code = (code ^ np.uint64(byte)) * np.uint64(0x100000001B3)
            if not (ord("a") <= byte <= ord("z") or ord("0") <= byte <= ord("9")):
                simple[row] = False
        hashes[row] = (code ^ code >> np.uint64(32)) & np.uint64(2**31 - 1)
