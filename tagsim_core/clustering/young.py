"""Clusters that were founded since the last refit. They have no centre, and go by their tags."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from tagsim_core.arrays import Floats, Ints, Places, unsigned
from tagsim_core.clustering.labels import Profile
from tagsim_core.kernels.jit import kernel
from tagsim_core.tuning import Founding


@dataclass(frozen=True)
class Young:
    """One such cluster. It is small enough to be stored in the commit that founds it."""

    cluster: int
    tags: list[str]
    """The most distinctive first."""
    counts: list[float]
    """For each tag, the cluster's documents that hold it."""
    shares: list[float]
    """Those as a share of all recent documents that hold it."""

    def profile(self, length: int) -> Profile:
        scores = np.multiply(self.counts, self.shares)
        return list(zip(self.tags[:length], (scores / scores.sum()).tolist(), strict=False))

    def limited_to(self, tags: set[str]) -> "Young":
        kept = [tag in tags for tag in self.tags]
        counts, shares = list(compress(self.counts, kept)), list(compress(self.shares, kept))
        return Young(self.cluster, list(compress(self.tags, kept)), counts, shares)


class Claims:
    """Finds the documents that young clusters take.

    A cluster's claim to a document is the sum of its shares of the document's tags. The older
    clusters compete, with a fixed share of each of their top tags. Confidence falls with the
    other clusters' claims.
    """

    def __init__(
        self,
        young: list[Young],
        older: list[Profile],
        number: Callable[[list[str]], Ints],
        tuning: Founding,
    ) -> None:
        """`number` gives each tag the number by which documents will name it, or -1."""
        profiles = [list(zip(one.tags, one.shares, strict=True)) for one in young]
        profiles += [[(tag, tuning.top_tag_share) for tag, _ in profile] for profile in older]
        self._ids = np.array([one.cluster for one in young] + [-1] * len(older), np.int32)
        tags = number([tag for tag, _ in chain(*profiles)])
        shares = np.array([share for _, share in chain(*profiles)], np.float32)
        owners = np.repeat(np.arange(len(profiles)), [len(profile) for profile in profiles])
        self._owners = np.zeros(tags.max(initial=0) + 1, np.int32)
        self._shares = np.zeros(len(self._owners), np.float32)
        order = np.argsort(shares, kind="stable")  # The largest share of a tag is written last.
        order = order[tags[order] >= 0]
        self._owners[tags[order]], self._shares[tags[order]] = owners[order], shares[order]
        self._min_claim, self._doubt = tuning.min_claim, tuning.doubt

    def assign(self, tags: Ints, bounds: Ints, lengths: Ints) -> tuple[Ints, Floats, Floats]:
        """For each document: its young cluster's id, or -1, its similarity and its confidence.

        `lengths` counts the tags of each, with those that have no number.
        """
        best, claims = np.zeros(len(lengths), np.int32), np.zeros(len(lengths), np.float32)
        sums, totals = np.zeros(len(self._ids), np.float32), np.zeros_like(claims)
        places = unsigned(tags), unsigned(bounds)
        _strongest(*places, self._owners, self._shares, sums, best, claims, totals)
        roots = np.sqrt(np.maximum(lengths, 1), dtype=np.float32)
        clusters = np.where(claims >= self._min_claim * roots, self._ids[best], -1)
        similarities = np.minimum(np.sqrt(claims) / roots, 1)
        return clusters, similarities, similarities * claims / (totals + self._doubt)


@kernel
def _strongest(
    tags: Places,
    bounds: Places,
    owners: Ints,
    shares: Floats,
    sums: Floats,
    best: Ints,
    claims: Floats,
    totals: Floats,
) -> None:
    for row in range(len(best)):
        for tag in tags[bounds[row] : bounds[row + 1]]:
            if tag < len(shares):
                sums[owners[tag]] += shares[tag]
                totals[row] += shares[tag]
                if sums[owners[tag]] > claims[row]:
                    best[row], claims[row] = owners[tag], sums[owners[tag]]
        for tag in tags[bounds[row] : bounds[row + 1]]:
            if tag < len(shares):
                sums[owners[tag]] = 0
