"""Tells a real division of documents from one that k-means would find in any topic.

Each document is on side `2p` or `2p + 1` of a pair `p`, or else on side -1, which is skipped.
"""

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints
from tagsim_core.kernels.geometry import TINY, tally
from tagsim_core.kernels.group_tags import GroupTags


def significance(documents: csr_array, sides: Ints, pairs: int) -> Floats:
    """For each pair: do a document's tags lean the same way?

    Any group can be cut in two by its tags. But if it is one topic, one tag of a document says
    nothing about the next, and this z-score is near or below zero.
    """
    held = GroupTags(documents, sides // 2, pairs)
    holders, second = held.sums(np.ones(len(sides))), held.sums(sides % 2)
    entries = np.maximum(held.by_group(holders), 1)
    usual = (held.by_group(second) / entries)[held.groups]
    # A tag's lean is the mean side of the other documents that hold it, so it differs by side.
    leans = (second - usual * (holders - 1) - [[0], [1]]) / holders
    leans -= (held.by_group(holders * leans[0] - second / holders) / entries)[held.groups]
    lean = leans[sides[held.rows] % 2, held.cells]
    agreement = tally(held.rows, len(sides), lean) ** 2 - tally(held.rows, len(sides), lean**2)
    spread = np.sqrt(tally(sides // 2, pairs, agreement**2) + TINY)
    scores: Floats = tally(sides // 2, pairs, agreement) / spread
    return scores


def tag_cosines(documents: csr_array, sides: Ints, pairs: int) -> Floats:
    """For each pair: the cosine between its sides' counts of tags, without any smoothing."""
    held = GroupTags(documents, sides // 2, pairs)
    first, second = held.sums(1 - sides % 2), held.sums(sides % 2)
    spans = np.sqrt(held.by_group(first**2) * held.by_group(second**2))
    cosines: Floats = held.by_group(first * second) / (spans + TINY)
    return cosines
