"""Clusters that were founded since the last refit. They have no centre, and go by their tags."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from tagsim_core.arrays import Floats, Ints, Places, padded, unsigned
from tagsim_core.clustering.descriptions import Description
from tagsim_core.clustering.labels import Candidates, Profile, led_by, still_listed
from tagsim_core.kernels.jit import kernel
from tagsim_core.tuning import Founding, Labelling


@dataclass(frozen=True)
class Young:
    """One such cluster. It is small enough to be stored in the commit that founds it."""

    cluster: int
    tags: list[str]
    """Those of its label, and then the most distinctive first."""
    counts: list[float]
    """For each tag, the cluster's documents that hold it."""
    shares: list[float]
    """Those as a share of all recent documents that hold it."""
    named: int = Labelling.label_tags
    """How many tags its label has."""
    origin: list[str] = field(default_factory=list)
    """The tags of its first label that it has had ever since."""

    def profile(self, length: int) -> Profile:
        return led_by(self.tags[: max(self.named, Labelling.label_tags)], self._weights(), length)

    def continues(self, earlier: "Young | None", tuning: Labelling) -> bool:
        """Whether it is still about what it was about at first."""
        return not earlier or self._described(tuning).continues(earlier.origin, tuning)

    def labelled(self, earlier: "Young | None", tuning: Labelling) -> "Young":
        """With a label, which stays what it was `earlier` unless another is clearly better."""
        description = self._described(tuning)
        old, origin = (earlier.tags[: earlier.named], earlier.origin) if earlier else ([], [])
        chosen = description.label(old, origin, tuning)
        profile = description.profile(chosen, tuning)
        first = [self.tags.index(tag) for tag, _ in profile]
        ordered = self._taking(list(dict.fromkeys([*first, *range(len(self.tags))])))
        return replace(ordered, named=len(chosen), origin=still_listed(origin, profile) or chosen)

    def limited_to(self, tags: set[str]) -> "Young":
        kept = self._taking([place for place, tag in enumerate(self.tags) if tag in tags])
        named = sum(tag in tags for tag in self.tags[: self.named]) or self.named
        return replace(kept, named=named, origin=[tag for tag in self.origin if tag in tags])

    def _described(self, tuning: Labelling) -> Description:
        counts = np.array(self.counts)
        # A tag of one document is in a label only if no tag has more.
        length = min(np.count_nonzero(counts > 1) or len(counts), tuning.stays_within)
        order = np.argsort(-counts, kind="stable")[:length]
        # Its documents are not kept, so no two tags are taken to share one.
        describes = np.diag(np.take(self.shares, order))
        candidates = Candidates([self.tags[i] for i in order], describes, counts[order])
        return Description(self._weights(), candidates)

    def _taking(self, places: list[int]) -> "Young":
        counts, shares = [self.counts[i] for i in places], [self.shares[i] for i in places]
        return replace(self, tags=[self.tags[i] for i in places], counts=counts, shares=shares)

    def _weights(self) -> dict[str, float]:
        scores = np.multiply(self.counts, self.shares)
        return dict(zip(self.tags, (scores / scores.sum()).tolist(), strict=True))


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
        self._ids = np.array([one.cluster for one in young] + [-1] * len(older), np.int32)
        lists = [one.tags for one in young] + [[tag for tag, _ in profile] for profile in older]
        tags = number(list(chain(*lists)))
        shares = np.array(list(chain(*(one.shares for one in young))), np.float32)
        shares = padded(shares, len(tags), tuning.top_tag_share)
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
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
