"""The last step of a refit: label the clusters, and end the ids whose subject has changed."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tagsim_core.arrays import looked_up
from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.clustering.descriptions import Description
from tagsim_core.clustering.labels import still_listed, unused
from tagsim_core.variants import variant_key


def named(
    fitted: Clusters, previous: Clusters, descriptions: Sequence[Description], kept: Container[int]
) -> Clusters:
    """`descriptions` has one for each row of `fitted`. The ids in `kept` go on whatever they mean.

    A cluster without members stays as it is.
    """
    tuning, ids = fitted.tuning.labelling, fitted.ids.tolist()
    earlier = {id: row for row, id in enumerate(previous.ids.tolist())}
    old: dict[int, list[str]] = {}
    origins: dict[int, list[str]] = {}
    changed = []
    for row, (id, description) in enumerate(zip(ids, descriptions, strict=True)):
        if not description.weights:
            continue
        old[row], origins[row] = [], []
        if id in earlier:
            origin = previous.origin(earlier[id])
            if description.continues(origin, tuning):
                old[row], origins[row] = previous.label_tags(earlier[id]), origin
            elif id not in kept:
                changed.append(id)

    chosen = {row: descriptions[row].label(old[row], origins[row], tuning) for row in old}
    labels = ["" if row in old else name for row, name in enumerate(fitted.labels)]
    profiles, firsts = fitted.profiles.copy(), {}
    taken: set[frozenset[str]] = set()
    # A label that stays has the first right to its tags.
    for row in sorted(old, key=lambda row: chosen[row] != old[row]):
        description = descriptions[row]
        tags = _told_apart(chosen[row], description, taken)
        taken.add(_key(tags))
        labels[row] = unused(", ".join(tags), labels)
        profiles[row] = description.profile(tags, tuning)
        firsts[ids[row]] = still_listed(origins[row], profiles[row]) or tags
    clusters = replace(fitted, labels=labels, profiles=profiles, origins=firsts)
    return _renewed(clusters, previous, changed) if changed else clusters


def _told_apart(tags: list[str], description: Description, taken: set[frozenset[str]]) -> list[str]:
    """With further tags for as long as another cluster has the same ones."""
    further = islice(description.candidates.extended(tags), len(tags), None)
    while _key(tags) in taken and (tag := next(further, None)) is not None:
        tags = [*tags, tag]
    return tags


def _key(tags: list[str]) -> frozenset[str]:
    return frozenset(map(variant_key, tags))


def _renewed(clusters: Clusters, previous: Clusters, ended: list[int]) -> Clusters:
    """Retire these ids, and give their clusters new ones."""
    issued = len(clusters.successors)
    born = np.arange(issued, issued + len(ended), dtype=np.int32)
    new = np.arange(issued, dtype=np.int32)
    new[ended] = born
    # What this refit merged into one goes to its new id. What was merged earlier ends with it.
    successors = np.append(looked_up(new, clusters.successors), born)
    successors[np.flatnonzero(np.isin(previous.successors, ended))] = -1
    changes = [Change("created", id) for id in born.tolist()]
    changes += [
        replace(c, other=int(successors[c.cluster])) if c.event == "merged" else c
        for c in clusters.changes
    ]
    changes += [Change("retired", id) for id in ended]
    order = np.argsort(new[clusters.ids])
    return replace(
        clusters,
        ids=new[clusters.ids][order],
        centres=clusters.centres[order],
        masses=clusters.masses[order],
        labels=[clusters.labels[row] for row in order],
        profiles=[clusters.profiles[row] for row in order],
        successors=successors,
        changes=changes,
        origins={int(new[id]): origin for id, origin in clusters.origins.items()},
    )
