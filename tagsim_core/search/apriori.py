"""Tf-Idf Apriori (Wagh, Similarity Measurement Based Web Document Clustering for Query).

The paper keeps a keyword set whose weight, log10(N / df) / df, is at most the same expression
at the minimum support. The weight falls as df grows, so those are Apriori's frequent sets.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Ints
from tagsim_core.search.similarity import document_frequencies

MAX_KEYWORDS = 4
MAX_CANDIDATES = 64
"""Sets kept at each level. Near-duplicate pages share millions of them."""

Rows: TypeAlias = int
"""A set of rows, one bit each."""
KeywordSet: TypeAlias = tuple[int, ...]


def frequent_set_clusters(counts: csr_array, min_support: int) -> list[tuple[KeywordSet, Ints]]:
    """Clusters, each with the frequent set of columns that names it.

    The set that covers most unassigned rows takes them, until none covers two. Ties go to the
    longer set, then to the earlier columns.
    """
    holders = _frequent_keywords(counts, min_support)
    unassigned: Rows = (1 << counts.shape[0]) - 1
    clusters = []
    while covers := _widest_covers(holders, unassigned):
        # No set covers more than its keywords do, so the winner is made of keywords with one
        # and the same widest cover. No other set needs to be grown.
        named = {_longest_set(keywords, holders, min_support): rows for rows, keywords in covers}
        for keywords in sorted(named, key=lambda keywords: (-len(keywords), keywords)):
            rows = named[keywords]
            if rows & unassigned == rows:
                unassigned ^= rows
                clusters.append((keywords, np.flatnonzero(list(map(int, f"{rows:b}"[::-1])))))
    return clusters


def _frequent_keywords(counts: csr_array, min_support: int) -> dict[int, Rows]:
    frequencies = document_frequencies(counts)
    # A keyword that every row has separates nothing, and names a cluster only if all are so.
    everywhere = frequencies == counts.shape[0]
    frequencies[everywhere] *= everywhere[frequencies > 0].all()
    columns = counts.tocsc()
    rows, bounds = columns.indices.tolist(), columns.indptr.tolist()
    return {
        keyword: sum(1 << row for row in rows[bounds[keyword] : bounds[keyword + 1]])
        for keyword in np.flatnonzero(frequencies >= min_support).tolist()
    }


def _widest_covers(holders: Mapping[int, Rows], unassigned: Rows) -> list[tuple[Rows, list[int]]]:
    """The largest sets of two or more unassigned rows that a keyword covers, and by which."""
    widest = max([2, *((rows & unassigned).bit_count() for rows in holders.values())])
    covers = defaultdict(list)
    for keyword, rows in holders.items():
        if (cover := rows & unassigned).bit_count() == widest:
            covers[cover].append(keyword)
    return list(covers.items())


def _longest_set(
    keywords: Sequence[int], holders: Mapping[int, Rows], min_support: int
) -> KeywordSet:
    """The first of the longest frequent sets of these keywords, grown level by level."""
    level: list[tuple[KeywordSet, Rows]] = [((word,), holders[word]) for word in keywords]
    for _ in range(1, MAX_KEYWORDS):
        grown = (
            ((*chosen, word), shared)
            for chosen, rows in level[:MAX_CANDIDATES]
            for word in keywords
            if word > chosen[-1] and (shared := rows & holders[word]).bit_count() >= min_support
        )
        if not (longer := list(islice(grown, MAX_CANDIDATES))):
            break
        level = longer
    return level[0][0]
