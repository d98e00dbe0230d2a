"""Chooses the tags that name a cluster."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice
from typing import TypeAlias

import numpy as np

from tagsim_core.arrays import Floats
from tagsim_core.tuning import Labelling
from tagsim_core.variants import distinct, variant_key

Profile: TypeAlias = list[tuple[str, float]]
"""A cluster's top tags, with falling weights that add up to at most 1. Its label's come first."""


def label(profile: Profile, tuning: Labelling) -> str:
    """From the weights alone, where the documents are not at hand."""
    heavy = (tag for tag, weight in profile if weight >= tuning.min_weight * profile[0][1])
    return ", ".join(islice(distinct(heavy), tuning.label_tags))


def label_tags(name: str, profile: Profile) -> list[str]:
    """A tag may hold a comma, so the label cannot simply be split."""
    tags: list[str] = []
    for tag, _ in profile:
        tags.append(tag)
        if not name.startswith(f"{', '.join(tags)}, "):
            break
    return tags if f"{name} (".startswith(f"{', '.join(tags)} (") else []


def still_listed(origin: list[str], profile: Profile) -> list[str]:
    return [tag for tag, _ in profile if tag in origin]


def unused(name: str, taken: Container[str]) -> str:
    """With a number, if another cluster has this label."""
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(one for one in names if one not in taken) if name else name


def led_by(first: Sequence[str], weights: dict[str, float], length: int) -> Profile:
    """The heaviest tags, with these first. Each of those is raised to the weight of the next."""
    others = sorted((tag for tag in weights if tag not in first), key=lambda tag: -weights[tag])
    tags = [*first, *others][:length]
    own = np.array([weights[tag] for tag in tags])
    raised = np.maximum.accumulate(own[::-1])[::-1]
    return list(zip(tags, (raised * own.sum() / raised.sum()).tolist(), strict=True))


@dataclass(frozen=True)
class Candidates:
    """The tags that are common enough in a cluster to name it, commonest first.

    A label is worth the share of the members that it describes. A tag describes those that hold
    it, as far as it tells the cluster from others.
    """

    tags: list[str]
    describes: Floats
    """A row for each member and a column for each tag, from 0 to under 1."""
    weights: Floats
    """Of the members."""

    def choose(self, old: list[str], anchors: list[str], tuning: Labelling) -> list[str]:
        """The label's tags, with one of `anchors`: the `old` ones, unless others are far better."""
        valid = set(old) <= set(self.tags) and len(list(distinct(old))) == len(old)
        valid &= not anchors or not set(old).isdisjoint(anchors)
        needed = tuning.margin * self._worth(old) if valid else 0
        # No label is worth more than its tags are alone, so most refits need no search.
        if np.sort(self.weights @ self.describes)[-tuning.label_tags :].sum() < needed:
            return old
        best = self._best([], tuning)
        if anchors and set(best).isdisjoint(anchors):
            best = self._best(anchors[:1], tuning)
        return old if self._worth(best) < needed else best

    def common(self, tags: list[str], tuning: Labelling) -> list[str]:
        """Those of these tags that are not far rarer than the best tag, commonest first."""
        if not self.tags:
            return []
        held, best = self.weights @ (self.describes > 0), (self.weights @ self.describes).argmax()
        enough = held >= tuning.min_origin_share * held[best]
        return [tag for tag in compress(self.tags, enough) if tag in tags]

    def extended(self, chosen: list[str]) -> Iterable[str]:
        """These, and then the other tags, without two spellings of one thing."""
        return distinct([*chosen, *self.tags])

    def _best(self, first: list[str], tuning: Labelling) -> list[str]:
        """Each next tag is the best for the members that the label does not describe yet."""
        chosen, describes = list(first), self.describes[:, : tuning.enters_from]
        alone = self.weights @ describes
        allowed = alone >= tuning.min_weight * alone.max(initial=0)
        while len(chosen) < tuning.label_tags and allowed.any():
            gains = (self.weights * self._missed(chosen)) @ describes
            column = int(np.where(allowed, gains, -1).argmax())
            allowed[column] = False
            if variant_key(self.tags[column]) not in map(variant_key, chosen):
                chosen.append(self.tags[column])
        return chosen

    def _missed(self, tags: list[str]) -> Floats:
        missed: Floats = (1 - self.describes[:, list(map(self.tags.index, tags))]).prod(axis=1)
        return missed

    def _worth(self, tags: list[str]) -> float:
        return float(self.weights @ (1 - self._missed(tags)))
