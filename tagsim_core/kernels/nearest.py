"""Scans of a whole table of documents, for a few of them."""

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.kernels.jit import kernel

# One cache line a tag.
SKETCH_WIDTH = 16


def sketched_cosines(sketches: Floats, tags: Ints, bounds: Ints, live: Flags) -> Floats:
    """The cosine between each live row's summed sketches and the first axis, or else 0."""
    cosines = np.zeros(len(live), np.float32)
    _cosines(sketches.reshape(-1), tags, bounds, live, np.zeros(SKETCH_WIDTH, np.float32), cosines)
    return cosines


def rows_holding(values: Ints, wanted: Ints, live: Flags) -> Ints:
    """The live rows whose value is among the `wanted`."""
    rows = np.empty(len(live) + 1, np.int32)
    return rows[
        : _select(values, np.sort(wanted).astype(values.dtype), live, rows) if len(wanted) else 0
    ]


@kernel
def _cosines(
    sketches: Floats, tags: Ints, bounds: Ints, live: Flags, point: Floats, cosines: Floats
) -> None:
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
        if point[0] > 0:
            square = np.float32(0)
            for i in range(SKETCH_WIDTH):
                square += point[i] * point[i]
            cosines[row] = point[0] / np.sqrt(square)


@kernel
def _select(values: Ints, wanted: Ints, live: Flags, rows: Ints) -> int:
    count, lowest, highest = 0, wanted[0], wanted[-1]
    for row in range(len(live)):
        value = values[row]
        if lowest <= value <= highest and live[row]:
            rows[count] = row
            count += wanted[np.searchsorted(wanted, value)] == value
    return count
