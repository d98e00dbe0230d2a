"""Chooses the tags that name a cluster."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain, count, filterfalse, islice
from typing import TypeAlias

from tagsim_core.arrays import Floats
from tagsim_core.spelling import tag_key
from tagsim_core.tuning import Labelling
from tagsim_core.variants import distinct, variant_key

Profile: TypeAlias = list[tuple[str, float]]
"""A cluster's top tags, with falling weights that add up to at most 1. Its label's come first."""

# What is left of a phrase that was split into tags, and what exports write for no tag. Single
# letters and words that are often subjects too, such as "it", "us", "who" and "de", are not here.
_FILLERS = """
    an and are as at by for from in into is of on or that the this to with
    avec das der des du et für les para pour und von
    no-tag untagged
"""
FILLERS = frozenset(_FILLERS.split())


@lru_cache(maxsize=2**14)
def is_filler(tag: str) -> bool:
    """Whether it names nothing. A short word in capitals, such as OR, is an abbreviation."""
    return tag_key(tag) in FILLERS and not (tag.isupper() and len(tag) <= 3)


def label(profile: Profile, tuning: Labelling) -> str:
    """From the weights alone, where the documents are not at hand."""
    profile = [entry for entry in profile if not is_filler(entry[0])] or profile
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
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    tags = list(dict.fromkeys([*first, *ranked]))[:length]
    own = [weights[tag] for tag in tags]
    raised = list(accumulate(reversed(own), max))[::-1]
    scale = sum(own) / sum(raised) if tags else 0
    return [(tag, weight * scale) for tag, weight in zip(tags, raised, strict=True)]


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
        valid &= self._passed_over.isdisjoint(old)
        valid &= not anchors or not set(old).isdisjoint(anchors)
        needed = tuning.margin * self._worth(old) if valid else 0
        # No label is worth more than its tags are alone, so most refits need no search.
        if sum(sorted(self._alone)[-tuning.label_tags :]) < needed:
            return old
        best = self._best([], tuning)
        if anchors and set(best).isdisjoint(anchors):
            best = self._best(anchors[:1], tuning)
        return old if self._worth(best) < needed else best

    def common(self, tags: list[str], tuning: Labelling) -> list[str]:
        """Those of these tags that are not far rarer than the best tag, commonest first."""
        if not self.tags:
            return []
        least = tuning.min_origin_share * self._held[self._alone.index(max(self._alone))]
        held = zip(self.tags, self._held, strict=True)
        wanted = set(tags) - self._passed_over
        return [tag for tag, weight in held if weight >= least and tag in wanted]

    def extended(self, chosen: list[str]) -> Iterable[str]:
        """These, and then the other tags, without two spellings of one thing."""
        return distinct(chain(chosen, filterfalse(is_filler, self.tags), self.tags))

    @cached_property
    def _held(self) -> list[float]:
        """By tag: the weight of the members that hold it."""
        return list((self.weights @ (self.describes > 0)).tolist())

    @cached_property
    def _alone(self) -> list[float]:
        """By tag: the worth of a label of that tag alone."""
        worths = zip(self.tags, (self.weights @ self.describes).tolist(), strict=True)
        return [0 if tag in self._passed_over else worth for tag, worth in worths]

    @cached_property
    def _passed_over(self) -> set[str]:
        """The fillers, unless no other tag could enter a label."""
        fillers = set(filter(is_filler, self.tags))
        return set() if fillers.issuperset(self.tags[: Labelling.enters_from]) else fillers

    def _best(self, first: list[str], tuning: Labelling) -> list[str]:
        """Each next tag is the best for the members that the label does not describe yet."""
        chosen, alone = list(first), self._alone[: tuning.enters_from]
        least = tuning.min_weight * max(alone, default=0)
        allowed = [column for column, worth in enumerate(alone) if worth >= least]
        while len(chosen) < tuning.label_tags and allowed:
            gains = (self._missed(chosen) @ self.describes).tolist() if chosen else alone
            allowed.remove(column := max(allowed, key=gains.__getitem__))
            if variant_key(self.tags[column]) not in map(variant_key, chosen):
                chosen.append(self.tags[column])
        return chosen

    def _missed(self, tags: list[str]) -> Floats:
        """The part of each member's weight that these tags do not describe."""
        missed = self.weights
        for tag in tags:
            missed = missed - missed * self.describes[:, self.tags.index(tag)]
        return missed

    def _worth(self, tags: list[str]) -> float:
        return float((self.weights - self._missed(tags)).sum())
