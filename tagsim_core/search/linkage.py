"""Topics from similarities alone, with no number of clusters to choose."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from tagsim_core.arrays import Floats, Ints

NEIGHBOURS = 2
"""How much a row's neighbours count, beside the row itself."""
ONE_TOPIC = 0.3
"""Groups join down to the geometric mean of this and the average pair's similarity.

A multiple of the average alone would break up a list in which one topic is most of the pairs.
"""
CONTRAST = 1.2
"""A row is drawn to those that are this many times as similar to it as the average pair."""
ROUNDS = 2
STRAY = 0.4
"""A member that fits less than this share of its group's average leaves it."""


def topics(similar: Floats, min_size: int = 2) -> list[Ints]:
    """Disjoint groups of rows. A row that belongs nowhere is in none of them."""
    # Long pages share so many everyday words that all of them are somewhat alike.
    similar = np.maximum(similar - _background(squareform(similar, checks=False), 0.25), 0)
    links = similar - np.diag(similar.diagonal())
    linked = np.flatnonzero(links.any(axis=1))
    if not len(linked):
        return []
    similar, links = (matrix[np.ix_(linked, linked)] for matrix in (similar, links))
    groups = _average_link(_smoothed(similar, links))
    for _ in range(ROUNDS):
        groups = _moved(groups, links)
    members = (np.flatnonzero(groups == group) for group in np.unique(groups))
    kept = (linked[_without_strays(rows, links)] for rows in members if len(rows) >= min_size)
    return [rows for rows in kept if len(rows) >= min_size]


def _background(pairs: Floats, share: float) -> float:
    """The similarity that all but `share` of the pairs reach, trusted less when they are few."""
    if not len(pairs):
        return 0.0
    return float(np.quantile(pairs, share)) * 0.95 * len(pairs) / (len(pairs) + 50)


def _smoothed(similar: Floats, links: Floats) -> Floats:
    """Cosines once a mean of its neighbours, the nearest foremost, is added to each row.

    Two snippets on one topic often share no word, but they do share neighbours.
    """
    mix = links**2
    mix *= NEIGHBOURS / mix.sum(axis=1, keepdims=True)
    np.fill_diagonal(mix, 1)
    products = mix @ similar @ mix.T
    lengths = np.sqrt(products.diagonal())
    smoothed: Floats = products / lengths / lengths[:, None]
    return smoothed


def _average_link(similar: Floats) -> Ints:
    pairs = squareform(similar, checks=False)
    floor = _background(pairs, 0.02)
    pairs = np.clip((pairs - floor) / (1 - floor), 0, 1)
    cut = np.sqrt(ONE_TOPIC * pairs.mean())
    tree = linkage(1 - pairs, "average")
    groups: Ints = fcluster(tree, 1 - cut, "distance") - 1
    return groups


def _moved(groups: Ints, links: Floats) -> Ints:
    """Each row in the group that it is tied to most, beyond what its size would explain.

    Average link never revisits a merge, and its early ones rest on a word or two.
    """
    rows = np.arange(len(groups))
    expected = CONTRAST * links.sum() / (len(rows) * (len(rows) - 1))
    members = csr_array((np.ones(len(groups), links.dtype), (groups, rows)))
    sizes = np.bincount(groups)
    ties = members @ links
    surplus = ties - expected * sizes[:, None]
    surplus[groups, rows] += expected
    surplus[sizes < 2] = -np.inf
    return np.where(surplus.max(axis=0) > 0, surplus.argmax(axis=0), groups)


def _without_strays(rows: Ints, links: Floats) -> Ints:
    fit = links[np.ix_(rows, rows)].sum(axis=1)
    kept: Ints = rows[fit > STRAY * fit.mean()]
    return kept
