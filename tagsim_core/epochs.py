"""Times since the epoch, in whatever unit they come."""

import numpy as np

from tagsim_core.arrays import Floats

# Each unit begins where the one before it would pass the year 5000.
_UNIT_STARTS = np.array([1e11, 1e14, 1e17])
_PER_SECOND = np.array([1, 1e3, 1e6, 1e9])
_LAST_SECOND = float(_UNIT_STARTS[0]) - 1


def in_seconds(numbers: Floats) -> Floats:
    """A number's size tells its unit, from seconds to nanoseconds."""
    seconds: Floats = numbers / _PER_SECOND[np.searchsorted(_UNIT_STARTS, abs(numbers), "right")]
    return seconds


def epoch_number(seconds: float) -> float:
    """What `in_seconds` takes for seconds. 9999-12-31 becomes a nearer time in the far future."""
    return min(seconds, _LAST_SECOND)
