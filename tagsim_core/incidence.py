"""The sparse matrix of which document holds which tag."""

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Ints, boundaries


def incidence(tags: Ints, bounds: Ints, width: int) -> csr_array:
    """Row `i` has a one in each column of `tags[bounds[i]:bounds[i + 1]]` that is not negative."""
    known = tags >= 0
    if known.all():
        bounds = bounds.copy()
    else:
        tags, bounds = tags[known], boundaries(known.view(np.int8))[bounds]
    return csr_array((np.ones(len(tags), np.float32), tags, bounds), (len(bounds) - 1, width))
