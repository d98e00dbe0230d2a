"""The clusters of one model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.clustering.labels import Profile, label, label_tags, unused
from tagsim_core.clustering.parts import Parts
from tagsim_core.clustering.young import Claims, Young
from tagsim_core.kernels.geometry import nearest_to_one, nearest_two
from tagsim_core.spelling import tag_key
from tagsim_core.tuning import Tuning


@dataclass(frozen=True)
class Change:
    """A step in the life of a cluster."""

    event: Literal["created", "merged", "split", "retired"]
    cluster: int
    other: int | None = None
    """The cluster that it was merged into or split from."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """Centres in a tag space, with their ids and names. Nothing ever writes to its arrays."""

    metric: Literal["cosine", "euclidean"] = "cosine"
    min_similarity: float = 0.0
    max_unknown: float = float("inf")
    """A document fits no centre if its unknown tags outnumber the others by more than this."""
    ids: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """The live clusters, ascending. The next four fields have one row for each."""
    centres: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    masses: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The weight of the documents behind each centre, which new ones pull against."""
    labels: list[str] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    successors: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    """By every id ever issued: itself if live, the live cluster it ended up in, or -1."""
    changes: list[Change] = field(default_factory=list)
    """Against the model before."""
    young: list[Young] = field(default_factory=list)
    """Those founded since the refit, by ascending id. Their centres are zero."""
    parts: Parts = field(default_factory=Parts)
    origins: dict[int, list[str]] = field(default_factory=dict)
    """By id: the tags of its first label that it has had ever since."""
    tuning: Tuning = field(default_factory=Tuning)
    """For benchmarks. It is not stored."""

    @property
    def top_tags(self) -> list[str]:
        return [tag for profile in self.profiles for tag, _ in profile]

    def label_tags(self, row: int) -> list[str]:
        return label_tags(self.labels[row], self.profiles[row])

    def origin(self, row: int) -> list[str]:
        """A cluster that an older release stored starts from its present label."""
        origin = self.origins.get(int(self.ids[row]))
        return self.label_tags(row) if origin is None else origin

    def restarted(self, keys: set[str]) -> "Clusters":
        """Without the origins that hold one of these tags, so that their ids go on."""
        ids = enumerate(self.ids.tolist() if keys else [])
        stale = [id for row, id in ids if not keys.isdisjoint(map(tag_key, self.origin(row)))]
        return replace(self, origins=self.origins | {id: [] for id in stale})

    def limited_to(self, tags: set[str]) -> "Clusters":
        """Without any other tag. Only a label that held one changes."""
        labels, tuning = self.labels.copy(), self.tuning.labelling
        profiles = [[pair for pair in profile if pair[0] in tags] for profile in self.profiles]
        for row, profile in enumerate(profiles):
            if not tags.issuperset(self.label_tags(row)):
                labels[row] = unused(label(profile, tuning), labels)
        origins = {id: [t for t in origin if t in tags] for id, origin in self.origins.items()}
        young = [one.limited_to(tags) for one in self.young]
        return replace(self, labels=labels, profiles=profiles, origins=origins, young=young)

    def locate(self, points: Floats) -> tuple[Ints, Floats, Floats]:
        """For each point, the row of the centre that it fits, or -1, and its two best cosines."""
        centres, owners = self._targets
        if not len(owners):
            zeros = np.zeros(len(points), np.float32)
            return np.full(len(points), -1), zeros, zeros
        rows, cosines, rivals = nearest_two(
            points, centres, self.metric, owners if len(self.parts.ids) else None
        )
        fits = cosines >= self.min_similarity
        return np.where(fits, owners[rows], -1), np.where(fits, cosines, 0), rivals

    def locate_one(self, point: Floats) -> int:
        """The row that `locate` gives, without the fixed cost of its arrays."""
        centres, owners = self._targets
        if not len(owners):
            return -1
        row, cosine = nearest_to_one(point, centres, self.metric)
        return int(owners[row]) if cosine >= self.min_similarity else -1

    @cached_property
    def _targets(self) -> tuple[Floats, Ints]:
        """The centres that take documents, and the row of each one's cluster."""
        centres, rows = self.centres, np.arange(len(self.ids))
        if len(self.parts.ids):
            whole = ~np.isin(self.ids, self.parts.owners)
            centres = np.concatenate([centres[whole], self.parts.centres])
            rows = np.append(rows[whole], np.searchsorted(self.ids, self.parts.owners))
        placed = centres.any(axis=1)
        return centres[placed], rows[placed]

    def unexplained(self, holders: Ints, bounds: Ints) -> Flags:
        """Which documents are too new for any centre, given the one that holds each unknown tag."""
        unknown = np.bincount(holders, minlength=len(bounds) - 1)
        known = np.diff(bounds) - unknown
        flags: Flags = (unknown - known > self.max_unknown) & (known > 0)
        return flags

    @property
    def older_profiles(self) -> list[Profile]:
        """Of the clusters that have a centre."""
        return [self.profiles[row] for row in self._older_rows]

    @cached_property
    def _older_rows(self) -> Ints:
        young = np.searchsorted(self.ids, [one.cluster for one in self.young])
        return (
            np.delete(np.arange(len(self.ids)), young) if self.young else np.arange(len(self.ids))
        )

    def claims(self, number: Callable[[list[str]], Ints]) -> Claims | None:
        """`number` gives tags their numbers in some vocabulary."""
        if not self.young:
            return None
        return Claims(self.young, self.older_profiles, number, self.tuning.founding)

    @property
    def first_new_id(self) -> int:
        """How many ids had been issued when the refit began."""
        births = sum(change.event in ("created", "split") for change in self.changes)
        return len(self.successors) - births

    def with_young(self, young: Iterable[Young]) -> "Clusters":
        """With these added or brought up to date.

        One that was founded while the refit ran keeps its id, and the refit's new ids move up.
        """
        clusters, known = self, {one.cluster: one for one in self.young}
        young, tuning = sorted(young, key=lambda one: one.cluster), self.tuning.labelling
        for one in young:
            if one.cluster not in known:
                clusters = clusters._with_id(one.cluster)
            known[one.cluster] = one
        labels, profiles = clusters.labels.copy(), clusters.profiles.copy()
        for one in young:
            row = np.searchsorted(clusters.ids, one.cluster)
            profiles[row] = one.profile(tuning.profile_tags)
            labels[row] = ""
            labels[row] = unused(", ".join(one.tags[: one.named]), labels)
        origins = clusters.origins | {one.cluster: one.origin for one in young if one.origin}
        young = list(known.values())
        return replace(clusters, young=young, labels=labels, profiles=profiles, origins=origins)

    def _with_id(self, id: int) -> "Clusters":
        row = int(np.searchsorted(self.ids, id))
        changes = [
            Change(c.event, c.cluster + (c.cluster >= id), c.other and c.other + (c.other >= id))
            for c in self.changes
        ]
        return replace(
            self,
            ids=np.insert(self.ids + (self.ids >= id), row, id),
            centres=np.insert(self.centres, row, 0, axis=0),
            masses=np.insert(self.masses, row, 0),
            labels=[*self.labels[:row], "", *self.labels[row:]],
            profiles=[*self.profiles[:row], [], *self.profiles[row:]],
            successors=np.insert(self.successors + (self.successors >= id), id, id),
            changes=[*changes, Change("created", id)],
            parts=self.parts.without_id(id),
            origins={other + (other >= id): origin for other, origin in self.origins.items()},
        )
