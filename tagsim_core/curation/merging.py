"""A refit sees the parts of merged clusters as clusters. This takes them apart and joins them."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tagsim_core.arrays import Floats
from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.clustering.labels import Profile, label
from tagsim_core.clustering.parts import Parts
from tagsim_core.corpus.counts import DELETED, FrozenCounts
from tagsim_core.curation.curation import Curation


class _Row(NamedTuple):
    centre: Floats
    mass: float
    label: str
    profile: Profile


def apart(clusters: Clusters) -> Clusters:
    """With each part as a cluster."""
    parts, rows = clusters.parts, _rows(clusters)
    if not len(parts.ids):
        return clusters
    for id, owner, centre in zip(parts.ids.tolist(), parts.owners, parts.centres, strict=True):
        rows[id] = rows[owner]._replace(centre=centre)
    return _with_rows(replace(clusters, parts=Parts()), rows)


def joined(
    fitted: Clusters, previous: Clusters, curation: Curation, counts: FrozenCounts
) -> Clusters:
    """Make the curation's merges, undo the others, and keep pinned clusters that have emptied."""
    families: defaultdict[int, list[int]] = defaultdict(list)
    for id in sorted(curation.fixed.union(previous.parts.ids.tolist())):
        families[curation.owner(id)].append(id)
    if not families:
        return fitted
    rows, old = _rows(fitted), _rows(previous)
    empty = _Row(np.zeros(fitted.centres.shape[1], np.float32), 0, "", [])
    ids = {id for family in families.values() for id in family}
    changes = [change for change in fitted.changes if change.cluster not in ids]
    successors = fitted.successors.copy()
    parts: list[tuple[int, int, Floats]] = []
    released: dict[int, int] = {}
    heirs: dict[int, int] = {}
    for owner, family in families.items():
        members, id = [rows.pop(part, empty) for part in family], owner
        if all(member is empty for member in members) and owner not in curation.pinned:
            heirs |= dict.fromkeys(family, -1)
            continue
        if owner not in old:  # Its old id was announced as merged, and no id is used again.
            id = released[owner] = len(successors) + len(released)
        heirs |= dict.fromkeys(family, id)
        rows[id] = _blended(members) or _emptied(empty, old[owner], counts, fitted)
        if len(family) > 1:
            names = [id if part == owner else part for part in family]
            parts += [(name, id, one.centre) for name, one in zip(names, members, strict=True)]

    for id in sorted(ids & old.keys()):
        successors[: len(previous.successors)][previous.successors == id] = heirs[id]
        if heirs[id] != id:
            changes += [
                Change("merged", id, heirs[id]) if heirs[id] >= 0 else Change("retired", id)
            ]
    changes += [Change("split", new, previous.parts.merged[id]) for id, new in released.items()]
    successors = np.append(successors, np.array(list(released.values()), np.int32))
    kept = Parts(released=released)
    if parts:
        part_ids, owners, centres = map(np.array, zip(*parts, strict=True))
        kept = Parts(part_ids, owners, centres, released)
    return _with_rows(replace(fitted, successors=successors, changes=changes, parts=kept), rows)


def _blended(members: list[_Row]) -> _Row | None:
    """The mean of the members, still without a label, or None if they have no documents."""
    if not (mass := sum(member.mass for member in members)):
        return None
    if len(members) == 1:
        return members[0]
    centre = np.average([m.centre for m in members], 0, [m.mass for m in members])
    return _Row(centre, mass, "", [])


def _emptied(empty: _Row, old: _Row, counts: FrozenCounts, clusters: Clusters) -> _Row:
    """A pinned cluster without documents keeps its tags, unless those were deleted or ruled."""
    held = set(counts.spellings.take(np.flatnonzero(counts.tags > DELETED)))
    profile = [pair for pair in old.profile if pair[0] in held]
    return empty._replace(label=label(profile, clusters.tuning.labelling), profile=profile)


def _rows(clusters: Clusters) -> dict[int, _Row]:
    columns = clusters.centres, clusters.masses.tolist(), clusters.labels, clusters.profiles
    return dict(zip(clusters.ids.tolist(), map(_Row, *columns), strict=True))


def _with_rows(clusters: Clusters, by_id: dict[int, _Row]) -> Clusters:
    rows = [by_id[id] for id in sorted(by_id)]
    centres = np.array([row.centre for row in rows], np.float32)
    return replace(
        clusters,
        ids=np.array(sorted(by_id), np.int32),
        centres=centres.reshape(len(rows), clusters.centres.shape[1]),
        masses=np.array([row.mass for row in rows]),
        labels=[row.label for row in rows],
        profiles=[row.profile for row in rows],
    )
