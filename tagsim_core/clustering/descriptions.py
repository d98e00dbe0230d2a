"""What the members of each cluster hold, and so what it is called and what its id means."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, boundaries, entry_rows, found_at
from tagsim_core.clustering.labels import Candidates, Profile, led_by
from tagsim_core.kernels.geometry import TINY, membership, tally
from tagsim_core.tuning import Labelling
from tagsim_core.variants import distinct

# With one cluster no tag stands out, and this ranks them by share.
MIN_LIFT = 0.01


@dataclass(frozen=True)
class Description:
    """The tags of one cluster's members.

    A cluster's *origin* is the tags of its first label. Its id lives as long as one of them
    describes it, and each later label holds one. A tag that leaves the profile leaves the origin
    for good, or the cluster could go from one tag's subject to another's.
    """

    weights: dict[str, float]
    """Of its most distinctive tags and its candidates."""
    candidates: Candidates

    def continues(self, origin: list[str], tuning: Labelling) -> bool:
        """Whether these members are still about what a cluster was about at first."""
        return not origin or bool(self.candidates.common(origin, tuning))

    def label(self, old: list[str], origin: list[str], tuning: Labelling) -> list[str]:
        """The tags of the label that follows the `old` one."""
        return self.candidates.choose(old, self.candidates.common(origin, tuning), tuning)

    def profile(self, label: list[str], tuning: Labelling) -> Profile:
        """A short label is followed by the commonest tags, since readers show the first few."""
        ranked = sorted(self.weights, key=lambda tag: -self.weights[tag])
        first = distinct([*label, *self.candidates.tags, *ranked])
        length = max(len(label), tuning.label_tags)
        return led_by(list(islice(first, length)), self.weights, tuning.profile_tags)


def describe(
    documents: csr_array,
    weights: Floats,
    groups: Ints,
    count: int,
    spellings: list[str],
    keywords: Flags,
    tuning: Labelling,
) -> list[Description]:
    """One for each group. A tag weighs its share of the group, and more if others hold it less.

    Labels prefer other tags to the `keywords`, which stand in for the tags of untagged documents.
    """
    held = (membership(groups, weights, count) @ documents).tocsr()
    holders = (membership(groups, np.ones(len(groups)), count) @ documents).tocsr()
    held.sort_indices()
    holders.sort_indices()
    rows = entry_rows(held.indptr)
    shares = held.data / tally(groups, count, weights)[rows]
    overall = (weights @ documents)[held.indices] / weights.sum()
    lifts = np.log(np.maximum(shares / overall, 1))
    scores = shares * (lifts + MIN_LIFT)
    scores /= np.bincount(rows, scores)[rows]
    telling = (np.sqrt(lifts) + MIN_LIFT) * shares / (shares + _elsewhere(shares, held.indices))

    runs = list(map(np.arange, held.indptr, held.indptr[1:]))
    usual = (holders.data > 1) | (shares >= tuning.usual_share)
    places = [run[commonest(shares[run], usual[run], tuning)] for run in runs]
    tables = _holding(documents, groups, [held.indices[some] for some in places])
    result = []
    for run, some, (members, holds) in zip(runs, places, tables, strict=True):
        shown = np.append(some, run[np.argsort(-scores[run], kind="stable")[: tuning.profile_tags]])
        tags = list(map(spellings.__getitem__, held.indices[shown].tolist()))
        describes = holds * (tuning.overlap * telling[some] / telling[some].max(initial=TINY))
        candidates = Candidates(tags[: len(some)], describes, weights[members])
        result.append(Description(dict(zip(tags, scores[shown].tolist(), strict=True)), candidates))
    return result


def commonest(shares: Floats, usual: Flags, tuning: Labelling) -> Ints:
    """The places of the tags that may be in a label: the `usual` ones, if there are any."""
    order: Ints = np.argsort(-shares, kind="stable")
    return order[usual[order] | ~usual.any()][: tuning.stays_within]


def _elsewhere(shares: Floats, tags: Ints) -> Floats:
    """For each group's share of a tag, the largest that another group has."""
    order = np.lexsort((shares, tags))
    largest, second = np.zeros((2, tags.max(initial=0) + 1))
    np.maximum.at(largest, tags, shares)
    beaten = order[:-1][tags[order[:-1]] == tags[order[1:]]]
    np.maximum.at(second, tags[beaten], shares[beaten])
    others: Floats = np.where(shares < largest[tags], largest[tags], second[tags])
    return others


def _holding(
    documents: csr_array, groups: Ints, columns: list[Ints]
) -> Iterator[tuple[Ints, Floats]]:
    """For each group, its members, and a table of which hold each of its columns."""
    width, bounds = documents.shape[1], boundaries(np.array(list(map(len, columns)), int))
    owners, rows = entry_rows(bounds).astype(int), entry_rows(documents.indptr)
    keys = owners * width + np.concatenate([np.zeros(0, int), *columns])
    places = found_at(keys, groups[rows].astype(int) * width + documents.indices)
    rows, places = rows[places >= 0], places[places >= 0]
    table = np.zeros((len(groups), np.diff(bounds).max(initial=0)), np.float32)
    table[rows, places - bounds[owners[places]]] = 1
    for group, some in enumerate(columns):
        members = np.flatnonzero(groups == group)
        yield members, table[members, : len(some)]
