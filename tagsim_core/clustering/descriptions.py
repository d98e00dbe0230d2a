"""What the members of each cluster hold, and so what it is called and what its id means."""

from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, looked_up
from tagsim_core.clustering.labels import Candidates, Profile, led_by
from tagsim_core.kernels.geometry import TINY, tally
from tagsim_core.kernels.group_tags import GroupTags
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
        ranked = sorted(self.weights, key=self.weights.__getitem__, reverse=True)
        first = distinct(chain(self.candidates.extended(label), ranked))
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
    held = GroupTags(documents, groups, count)
    shares = held.sums(weights) / tally(groups, count, weights)[held.groups]
    overall = np.bincount(documents.indices, np.repeat(weights, np.diff(documents.indptr)))
    lifts = np.log(np.maximum(shares / (overall / weights.sum())[held.tags], 1))
    scores = shares * (lifts + MIN_LIFT)
    scores /= held.by_group(scores)[held.groups]
    telling = (np.sqrt(lifts) + MIN_LIFT) * shares / (shares + _elsewhere(shares, held.tags))
    telling[keywords[held.tags]] *= tuning.keyword_worth

    usual = (np.bincount(held.cells) > 1) | (shares >= tuning.usual_share)
    usual |= (held.by_group(usual) == 0)[held.groups]
    common = held.highest(shares * usual, tuning.stays_within)
    strengths = looked_up(telling, common, 0)
    strengths *= tuning.overlap / strengths.max(axis=1, keepdims=True, initial=TINY)
    describes = held.table(common, strengths, len(groups))
    shown = np.hstack([common, held.highest(scores, tuning.profile_tags)])
    rows, listed = looked_up(held.tags, shown).tolist(), looked_up(scores, shown).tolist()
    result = []
    for members, width, tags, own in zip(
        held.members, np.count_nonzero(common >= 0, axis=1), rows, listed, strict=True
    ):
        tag_weights = {spellings[tag]: one for tag, one in zip(tags, own, strict=True) if tag >= 0}
        candidates = Candidates(
            list(tag_weights)[:width], describes[members, :width], weights[members]
        )
        result.append(Description(tag_weights, candidates))
    return result


def _elsewhere(shares: Floats, tags: Ints) -> Floats:
    """For each group's share of a tag, the largest that another group has."""
    largest, second = np.zeros((2, tags.max(initial=0) + 1))
    np.maximum.at(largest, tags, shares)
    leads = shares == largest[tags]
    leads &= np.bincount(tags, leads)[tags] == 1
    np.maximum.at(second, tags, shares * ~leads)
    others: Floats = np.where(leads, second[tags], largest[tags])
    return others
