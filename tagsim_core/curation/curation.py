"""All corrections that are in force."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from tagsim_core.clustering.clusters import Clusters
from tagsim_core.model import Model
from tagsim_core.rules import TagRules, final_name


@dataclass(frozen=True)
class Receipt:
    """What became of an edit."""

    edit: str
    cluster: int | None = None
    """The cluster that it leads to."""
    refusal: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class Curation:
    """It is never changed. Names and pins hold at once, and the rest from the next model on."""

    names: dict[int, str] = field(default_factory=dict)
    pinned: list[int] = field(default_factory=list)
    merges: dict[int, int] = field(default_factory=dict)
    """What each cluster was merged into, which may have been merged further."""
    rules: dict[str, str | None] = field(default_factory=dict)
    """By a tag's key: the tag that it is an alias of, or None if it is ignored."""
    options: dict[str, str | None] = field(default_factory=dict)
    """The same from `--alias` and `--ignore-tag`, as the learner was last started."""
    edits: int = 0
    """How many were ever handled."""
    receipts: list[Receipt] = field(default_factory=list)
    """Of the latest of those."""
    unrevised: bool = False
    """Whether the remembered documents have yet to follow a rule, or the undoing of a merge."""

    @cached_property
    def tag_rules(self) -> TagRules:
        return TagRules.of(self.rules | self.options)

    @property
    def fixed(self) -> set[int]:
        """The clusters and parts that a refit may not merge or split."""
        return {*self.pinned, *self.merges, *self.merges.values()}

    def owner(self, cluster: int) -> int:
        """The cluster that this one is a part of, or itself."""
        while cluster in self.merges:
            cluster = self.merges[cluster]
        return cluster

    def receipt(self, edit: str) -> Receipt | None:
        return next((one for one in self.receipts if one.edit == edit), None)

    def with_options(self, options: Mapping[str, str | None]) -> Self:
        """Options go first, so an alias that would lead in a circle with them is dropped."""
        steps = dict(options)
        for key, name in self.rules.items():
            steps.setdefault(key, name)
            try:
                final_name(key, steps)
            except ValueError:
                del steps[key]
        rules = {key: name for key, name in self.rules.items() if key in steps}
        unrevised = self.unrevised or options != self.options
        return replace(self, rules=rules, options=dict(options), unrevised=unrevised)

    def is_in(self, model: Model) -> bool:
        """Whether the model has these rules and merges."""
        merged = {cluster: self.owner(cluster) for cluster in self.merges}
        return model.rules == self.tag_rules and model.clusters.parts.merged == merged

    def overrules(self, known: "Curation", model: Model) -> bool:
        """Whether a refit that only knew the earlier curation has changed what it may not."""
        fixed = self.fixed - known.fixed
        return any(fixed & {change.cluster, change.other} for change in model.clusters.changes)

    def after(self, clusters: Clusters) -> Self:
        """For the next model: with the new ids of released parts, and without ended clusters."""
        new = clusters.parts.released
        kept = {*clusters.ids.tolist(), *clusters.parts.ids.tolist()}

        def now(cluster: int) -> int:
            return new.get(cluster, cluster)

        return replace(
            self,
            names={now(id): name for id, name in self.names.items() if now(id) in kept},
            pinned=[id for id in map(now, self.pinned) if id in kept],
            merges={now(a): now(b) for a, b in self.merges.items() if {now(a), now(b)} <= kept},
            receipts=[
                replace(one, cluster=new[one.cluster]) if one.cluster in new else one
                for one in self.receipts
            ],
        )
