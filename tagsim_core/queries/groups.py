"""Gathers clusters into broader groups, as an overview of a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.kernels.geometry import unit
from tagsim_core.model import Model
from tagsim_core.queries.summary import Cluster
from tagsim_core.variants import distinct

# Each cluster is linked to this many or this share of the others, if they are similar enough.
NEIGHBOURS, NEIGHBOUR_SHARE, MIN_SIMILARITY = 5, 0.2, 0.1
LABEL_TAGS = 3


@dataclass(frozen=True)
class Group:
    """It has no id, because groups are made anew from each model."""

    label: str
    size: int
    weight: float
    clusters: list[Cluster]


def grouped(model: Model, clusters: Sequence[Cluster]) -> list[Group]:
    """Largest first. A cluster that is like no other is a group of its own."""
    homes = dict(zip(model.ids.tolist(), _communities(_links(model.centres)).tolist(), strict=True))
    members: dict[int, list[Cluster]] = {}
    for cluster in clusters:
        members.setdefault(homes.get(cluster.cluster, ~cluster.cluster), []).append(cluster)
    groups = [
        Group(_label(some), sum(c.size for c in some), round(sum(c.weight for c in some), 2), some)
        for some in members.values()
    ]
    return sorted(groups, key=lambda group: -group.size)


def _links(centres: Floats) -> Floats:
    cosines = unit(centres) @ unit(centres).T
    np.fill_diagonal(cosines, 0)
    last = np.sort(cosines)[:, -max(NEIGHBOURS, int(NEIGHBOUR_SHARE * len(centres))) :][:, :1]
    links: Floats = np.where(cosines >= np.maximum(last, MIN_SIMILARITY), cosines, 0)
    return links + links.T


def _communities(links: Floats) -> Ints:
    """Move each node to the group that raises modularity most, then whole groups (Louvain)."""
    homes, degrees = np.arange(len(links)), links.sum(axis=1)
    totals, moved = degrees.copy(), True
    while moved:
        moved = False
        for node in np.flatnonzero(degrees):
            totals[homes[node]] -= degrees[node]
            pulls = np.bincount(homes, links[node], len(links))
            pulls[homes[node]] += 1e-6 - links[node, node]
            best = (pulls - degrees[node] * totals / degrees.sum()).argmax()
            moved, homes[node] = moved or best != homes[node], best
            totals[best] += degrees[node]
    kept, homes = np.unique(homes, return_inverse=True)
    if len(kept) == len(links):
        return homes
    members = (homes[:, None] == np.arange(len(kept))).astype(links.dtype)
    return _communities(members.T @ links @ members)[homes]


def _label(clusters: Sequence[Cluster]) -> str:
    """Each next tag is the best for the clusters that the label does not yet describe."""
    if len(clusters) == 1:
        return clusters[0].label
    chosen: list[str] = []
    for _ in range(LABEL_TAGS):
        scores = Counter[str]()
        for cluster in clusters:
            described = any(tag.tag in chosen for tag in cluster.tags[:LABEL_TAGS])
            share = (cluster.weight + 1) * (0.1 if described else 1)
            scores.update({tag.tag: share * tag.weight for tag in cluster.tags})
        ranked = distinct([*chosen, *(tag for tag, _ in scores.most_common())])
        chosen = list(islice(ranked, len(chosen) + 1))
    return ", ".join(chosen)
