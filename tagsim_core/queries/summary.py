"""A model's clusters as people see them: label, tags, size, weight and trend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tagsim_core.arrays import Floats, Ints, looked_up, padded
from tagsim_core.clustering.labels import label
from tagsim_core.corpus.counts import DELETED
from tagsim_core.learner import Learner
from tagsim_core.model import Model


@dataclass(frozen=True)
class WeightedTag:
    tag: str
    weight: float


@dataclass(frozen=True)
class Cluster:
    cluster: int
    label: str
    size: int
    """The documents whose last assignment names it, or a cluster merged into it."""
    weight: float
    """The same, faded by the half-life."""
    trend: float
    """How many times its usual rate it has at least, or below 1 at most. 1 is steady."""
    tags: list[WeightedTag]
    name: str | None
    """What someone has called it."""
    pinned: bool


def summarise(model: Model, learner: Learner, trends: Mapping[int | None, float]) -> list[Cluster]:
    """The live clusters, largest first."""
    sizes = by_successor(model, learner.corpus.sizes)
    weights = by_successor(model, learner.corpus.weights)
    clusters = [
        Cluster(
            id,
            name,
            int(sizes[id]),
            round(float(weights[id]), 2),
            trends.get(id, 1.0),
            [WeightedTag(tag, round(weight, 4)) for tag, weight in profile],
            learner.curation.names.get(id),
            id in learner.curation.pinned,
        )
        for id, name, profile in zip(model.ids.tolist(), model.labels, model.profiles, strict=True)
    ]
    return sorted(clusters, key=lambda cluster: -cluster.size)


def last_state(cluster: Cluster, model: Model, learner: Learner) -> Cluster:
    """A cluster as it was announced. If it has since been retired, without deleted documents."""
    if model.successors[cluster.cluster] >= 0:
        return cluster
    corpus, names = learner.corpus, [tag.tag for tag in cluster.tags]
    counts = looked_up(corpus.ruled.rough_tags(), corpus.vocabulary.find(names), 0)
    tags = list(compress(cluster.tags, counts > DELETED))
    if len(tags) == len(names):
        return cluster
    size = min(cluster.size, int(padded(corpus.sizes, cluster.cluster + 1)[cluster.cluster]))
    name = label([(tag.tag, tag.weight) for tag in tags], learner.options.tuning.labelling)
    return replace(cluster, label=name, tags=tags, size=size, weight=min(cluster.weight, size))


def by_successor(model: Model, amounts: Ints | Floats) -> Floats:
    """Amounts by cluster id, with those of merged clusters moved to where they ended up."""
    issued = min(len(amounts), len(model.successors))
    totals = np.bincount(model.successors[:issued] + 1, amounts[:issued], len(model.successors) + 1)
    return totals[1:].astype(float)


def usage(learner: Learner) -> dict[str, tuple[int, int]]:
    """For each thing that has a cap: how many are held, and the cap."""
    corpus, options = learner.corpus, learner.options
    held = {
        "tags": (len(corpus.vocabulary), options.max_tags),
        "pairs": (corpus.counts.pair_total, options.max_pairs),
        "documents": (min(len(corpus.table), options.max_documents), options.max_documents),
    }
    if stories := learner.stories:
        held["stories"] = int(stories.table.clock["open"][0]), options.tuning.stories.capacity
        held["story_terms"] = len(stories.vocabulary), options.max_tags
    return held
