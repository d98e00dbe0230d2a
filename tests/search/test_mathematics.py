from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagsim_core.search.apriori import frequent_set_clusters
from tagsim_core.search.linkage import topics
from tagsim_core.search.similarity import smtp


def by_every_set(held, support):
    """Apriori with no short cut, and with the paper's threshold in the place of a count."""
    total, width = held.shape
    usable = [word for word in range(width) if not held[:, word].all()]
    covers = {
        words: rows
        for size in range(1, 5)
        for words in combinations(usable, size)
        if (rows := set(np.flatnonzero(held[:, words].all(axis=1))))
        and np.log10(total / len(rows)) / len(rows) <= np.log10(total / support) / support
    }
    left, clusters = set(range(total)), []
    while covers:
        best = min(covers, key=lambda words: (-len(covers[words] & left), -len(words), words))
        if len(rows := covers[best] & left) < 2:
            break
        clusters.append((best, sorted(rows)))
        left -= rows
    return clusters


@pytest.mark.parametrize("seed", range(40))
def test_apriori_equals_a_search_of_every_set(seed):
    random = np.random.default_rng(seed)
    kinds = random.random((6, 11)) < 0.3
    held = kinds[random.integers(6, size=16)] ^ (random.random((16, 11)) < 0.08)
    support = 2 + seed % 4
    found = frequent_set_clusters(csr_array(held * 1.0), support)
    assert [(words, rows.tolist()) for words, rows in found] == by_every_set(held, support)


def test_apriori_does_not_list_the_sets_of_near_duplicates():
    held = np.ones((12, 3000))
    held[10:] = 0
    [(words, rows)] = frequent_set_clusters(csr_array(held), 3)
    assert (words, rows.tolist()) == ((0, 1, 2, 3), list(range(10)))


def test_smtp_of_the_worked_example():
    counts = [[2, 1, 0, 0, 0], [1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [0, 0, 0, 1, 1]]
    assert smtp(csr_array(counts, dtype=float))[0] == pytest.approx(
        [1, 0.8764, 0.2509, 0], abs=5e-5
    )


def test_smtp_follows_its_definition():
    counts = np.random.default_rng(0).poisson(0.9, (9, 14)).astype(float)
    sigma = np.array([column[column > 0].std() or 1 for column in counts.T])
    similar = smtp(csr_array(counts))
    for (i, x), (j, y) in combinations(enumerate(counts), 2):
        scores = np.where(x * y > 0, 0.5 * (1 + np.exp(-(((x - y) / sigma) ** 2))), -1)
        assert similar[i, j] == pytest.approx((scores[x + y > 0].mean() + 1) / 2, abs=1e-6)


def test_a_row_with_one_faint_link_joins_no_topic():
    similar = np.zeros((11, 11), np.float32)
    similar[:5, :5] = similar[5:10, 5:10] = 0.6
    similar[10, 0] = similar[0, 10] = similar[10, 10] = 0.05
    assert sorted(rows.tolist() for rows in topics(similar)) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
