"""Scans of a whole table of documents, for a few of them."""

from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from tagsim_core.arrays import Ints
from tagsim_core.kernels.jit import kernel

FILTER_SLOTS = 2**15
# Up to so many wanted values, comparing with each is quicker than the filter.
FEW_WANTED = 2


def places_of(values: Ints, wanted: Ints) -> Ints:
    """Where the values are among the `wanted`, in a tenth of the time of `np.isin`."""
    if 0 < len(wanted) <= FEW_WANTED:
        found = reduce(or_, (values == one for one in wanted.tolist()))
        return np.flatnonzero(found).astype(np.int32)
    likely, places = np.zeros(FILTER_SLOTS, np.uint8), np.empty(len(values) + 1, np.int32)
    likely[wanted % FILTER_SLOTS] = 1
    places = places[: _select(values, likely, places)]
    return places[np.isin(values[places], wanted)]


@kernel
def _select(values: Ints, likely: NDArray[np.uint8], places: Ints) -> int:
    count = np.uintp(0)
    for place in range(len(values)):
        places[count] = place
        count += likely[np.uintp(values[place] & FILTER_SLOTS - 1)]
    return int(count)
