"""Finds many ids among a few thousand, in a tenth of the time of a binary search."""

import numpy as np

from tagsim_core.arrays import Ints
from tagsim_core.kernels.jit import kernel

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def find_ids(ids: Ints, wanted: Ints, missing: int = -1) -> Ints:
    """The place in `ids` of each wanted one. A negative id is always missing."""
    bits, places = (8 * len(ids) + 1).bit_length(), np.empty(len(wanted), np.int64)
    ids, wanted = np.array(ids, np.int64), np.array(wanted, np.int64)
    _find(ids, wanted, np.full(1 << bits, -1, np.int32), 64 - bits, missing, places)
    return places


@kernel
def _find(ids: Ints, wanted: Ints, slots: Ints, shift: int, missing: int, places: Ints) -> None:
    def slot_of(id: int) -> int:
        slot = int(np.intp(np.uint64(id) * _SPREAD >> np.uint64(shift)))
        while slots[slot] >= 0 and ids[slots[slot]] != id:
            slot = slot + 1 & len(slots) - 1
        return slot

    for place in range(len(ids)):
        if ids[place] >= 0:
            slots[slot_of(ids[place])] = place
    for at in range(len(wanted)):
        place = slots[slot_of(wanted[at])]
        places[at] = place if place >= 0 else missing
