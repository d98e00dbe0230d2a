"""Founds a cluster between two refits, as soon as a few documents agree on tags that were rare."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tagsim_core.arrays import Floats, Ints, padded, unsigned
from tagsim_core.clustering.clusters import Clusters
from tagsim_core.clustering.young import Young
from tagsim_core.corpus.corpus import Corpus, Counted
from tagsim_core.corpus.counts import FADED
from tagsim_core.kernels.grouping import GROUP, SLOTS, TAG, Rules, group_documents


class Founder:
    """Keeps the groups that may become clusters, and the tags of those that have.

    It works on the tag ids of a corpus, and must be replaced when those are renumbered.
    """

    def __init__(self, corpus: Corpus, clusters: Clusters) -> None:
        self._corpus, self._tuning = corpus, corpus.options.tuning.founding
        self._rules = Rules(*(float(getattr(self._tuning, name)) for name in Rules._fields))
        self._tags, self._groups = np.zeros(0, TAG), np.zeros(SLOTS, GROUP)
        self._groups["serial"] = self._groups["cluster"] = -1
        self._serial = 0
        """The last one given. No group has 0, which is that of a tag without an owner."""
        self.follow(clusters)

    def follow(self, clusters: Clusters) -> None:
        """Go on from these clusters, after a refit or a recovery. A given k founds none."""
        if self._corpus.options.k:
            return
        vocabulary, groups = self._corpus.vocabulary, self._groups
        tags = self._tags = padded(self._tags, len(vocabulary) + 1)
        ended = ~np.isin(groups["cluster"], [-1, *(one.cluster for one in clusters.young)])
        groups["serial"][ended] = groups["cluster"][ended] = -1
        for one in clusters.young:
            if one.cluster not in groups["cluster"]:
                self._restore(one)
        older = clusters.older_profiles
        top = vocabulary.find([tag for profile in older for tag, _ in profile])
        owners = np.repeat(np.arange(len(older)) + 1, [len(profile) for profile in older])
        tags["older"] = 0
        tags["older"][top[top >= 0]], tags["group"][top[top >= 0]] = owners[top >= 0], 0

    def learn(self, counted: Counted, clusters: Clusters) -> list[Young]:
        """The young clusters that the batch just counted has founded or added to."""
        corpus, matrix, counts = self._corpus, counted.matrix, self._corpus.ruled.rough_tags()
        if not matrix.nnz:
            return []
        if len(self._tags) < len(counts):
            self._tags = padded(self._tags, 2 * len(counts))
        weights = corpus.decay.weights(corpus.table.stamps[counted.rows])
        position, fewest = corpus.seen - len(weights), 0.0
        if (half_life := corpus.options.half_life) and half_life.unit == "seconds":
            # A batch can span many half-lives, so each document weighs what it did on arrival.
            # In the first batch none is late, since there was no clock yet.
            new = counted.new if position else corpus.table.live[counted.rows]
            lost, weights = new * (1 - weights), new.astype(weights.dtype)
            counts = counts + lost @ matrix
            # After a pause, the faded documents still show that an event's tags are unusual.
            fewest = float(min(position + lost.sum(), self._tuning.horizon))
        else:
            weights *= counted.new & (weights >= FADED)
        self._end_old_groups(position)
        documents = min(counts.sum() * len(weights) / matrix.nnz, corpus.documents)
        first, room = len(clusters.successors), self._tuning.max_young - len(clusters.young)
        self._serial = group_documents(
            unsigned(matrix.indices),
            unsigned(matrix.indptr),
            weights,
            counts,
            self._tags,
            self._groups,
            np.zeros(len(clusters.ids) + 1),
            position,
            max(float(documents - weights.sum()), fewest),
            self._serial,
            (first, first + room),
            self._rules,
        )
        changed = self._groups[self._groups["changed"] > 0]
        self._groups["changed"] = 0
        if not len(changed):
            return []
        owners = self._tags["group"][: len(counts)]
        owned = np.flatnonzero(np.isin(owners, changed["serial"]) & (counts >= FADED))
        owners = owners[owned]
        young = [
            self._young(int(g["cluster"]), owned[owners == g["serial"]], counts) for g in changed
        ]
        return list(self._labelled(young, clusters))

    def _labelled(self, young: list[Young], clusters: Clusters) -> Iterator[Young]:
        """A group that has gone on to another subject gets a new id, or ends if there is no room.

        Its old cluster keeps its first tags, and the next refit decides on it.
        """
        earlier = {one.cluster: one for one in clusters.young}
        groups, tuning = self._groups, self._corpus.options.tuning.labelling
        issued = len(clusters.successors)
        unused = range(issued, issued + self._tuning.max_young - len(earlier))
        ids = iter(unused[sum(one.cluster >= issued for one in young) :])
        for one in young:
            if one.continues(earlier.get(one.cluster), tuning):
                yield one.labelled(earlier.get(one.cluster), tuning)
                continue
            slot, id = groups["cluster"] == one.cluster, next(ids, -1)
            groups["cluster"][slot] = id
            if id < 0:
                groups["serial"][slot] = -1
                continue
            origin = earlier[one.cluster].origin
            self._tags["group"][self._corpus.vocabulary.flags(origin).nonzero()] = 0
            renewed = replace(one.limited_to(set(one.tags) - set(origin)), cluster=id)
            yield renewed.labelled(None, tuning)

    def _end_old_groups(self, position: int) -> None:
        """Without a burst, a group is a part of some older topic, and would only cost time."""
        groups = self._groups
        old = (groups["cluster"] < 0) & (groups["first"] < position - self._tuning.patience)
        groups["serial"][old] = -1

    def _young(self, cluster: int, owned: Ints, counts: Floats) -> Young:
        corpus, tags, counts = self._corpus, self._tags[owned], counts[owned]
        held = np.minimum(tags["held"], counts)
        shares = held / (np.maximum(counts - tags["past"], held) + self._tuning.doubt)
        best = np.argsort(-held * shares, kind="stable")[: self._tuning.max_tags]
        spellings = corpus.vocabulary.spellings.take(owned[best])
        return Young(cluster, spellings, held[best].tolist(), shares[best].tolist())

    def _restore(self, young: Young) -> None:
        corpus, tags = self._corpus, self._tags
        slot = int(np.argmax(self._groups["cluster"] < 0))
        group = self._groups[slot]
        group["serial"] = self._serial = (self._serial // SLOTS + 1) * SLOTS + slot
        group["cluster"], group["size"] = young.cluster, max(young.counts, default=1)
        numbers = corpus.vocabulary.find(young.tags)
        own, held = numbers[numbers >= 0], np.array(young.counts)[numbers >= 0]
        recent = held / np.array(young.shares)[numbers >= 0] - self._tuning.doubt
        tags["group"][own], tags["held"][own] = group["serial"], held
        tags["past"][own] = np.maximum(corpus.ruled.rough_tags()[own] - recent, 0)
