"""From evidence to the next model: smooth, cluster, carry the ids over, and name."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Ints
from tagsim_core.auto import fit_auto
from tagsim_core.evidence import Evidence
from tagsim_core.fixed import fit_fixed
from tagsim_core.geometry import unit, weighted
from tagsim_core.holding import held
from tagsim_core.kmeans import Cloud, compact
from tagsim_core.labels import label, profiles
from tagsim_core.lifecycle import trace
from tagsim_core.model import Change, Model
from tagsim_core.smoothing import smooth

# Rounds of k-means. A stream refits again soon, and each round moves documents between ids.
ROUNDS, THOROUGH_ROUNDS = 3, 15
# Fresh starts, where one is worth trying. More documents or clusters leave less to luck.
MAX_STARTS = 4
STARTS_BUDGET = 250_000
# Until this many documents the borders are guesses, and not worth holding.
HOLD_FROM = 4000


def refit(evidence: Evidence) -> Model:
    """Pure, and safe to run in another thread while the learner goes on."""
    previous, options = evidence.previous, evidence.options
    if not evidence.sample.documents.nnz:
        return _emptied(evidence)
    space = smooth(evidence)
    rows = np.full(len(evidence.spellings), -1, np.int32)
    rows[space.tags] = np.arange(len(space.tags))
    documents = weighted(evidence.sample.documents, rows, space.weights)
    documents.eliminate_zeros()
    placed = np.flatnonzero(np.diff(documents.indptr))
    if not len(placed):
        return _emptied(evidence)
    documents, weights = documents[placed], evidence.sample.weights[placed]
    points = documents @ space.vectors
    cloud = Cloud(unit(points) if options.metric == "cosine" else points, weights, options.metric)
    documents.data[:] = 1

    known = weighted(evidence.sample.documents, evidence.previous_rows, previous.tag_weights)
    before = previous.locate(known @ previous.vectors)[0][placed]
    groups = _partition(evidence, cloud, documents, compact(before))
    lineage = trace(previous, before, groups, weights)
    order = np.argsort(lineage.ids)
    ids, groups = lineage.ids[order], np.append(np.argsort(order), -1)[groups]

    centres = cloud.centres(groups)
    if evidence.seen >= HOLD_FROM and not evidence.thorough:
        homes = np.where(np.isin(previous.ids, ids), np.searchsorted(ids, previous.ids), -1)
        centres = held(cloud, centres, np.append(homes, -1)[before])
    tags = list(map(evidence.spellings.__getitem__, space.tags.tolist()))
    described = profiles(documents, weights, groups, tags)
    return Model(
        number=previous.number + 1,
        seen=evidence.seen,
        metric=options.metric,
        tags=tags,
        vectors=space.vectors,
        tag_weights=space.weights,
        dropped_pivots=space.dropped_pivots,
        rank=space.rank,
        ids=ids,
        centres=centres,
        masses=cloud.totals(groups)[1],
        labels=[label(profile) for profile in described],
        profiles=described,
        successors=lineage.successors,
        changes=lineage.changes,
    )


def _partition(evidence: Evidence, cloud: Cloud, documents: csr_array, before: Ints) -> Ints:
    k = evidence.options.k
    random = np.random.default_rng([evidence.options.seed % 2**64, evidence.seen])
    searching = evidence.thorough or before.max() < 0
    rounds = THOROUGH_ROUNDS if searching else ROUNDS
    if k is None:
        return fit_auto(cloud, documents, before, rounds, random)
    starts = min(MAX_STARTS, STARTS_BUDGET // (len(cloud) * k)) if searching else 0
    return fit_fixed(cloud, before, k, starts, rounds, random)


def _emptied(evidence: Evidence) -> Model:
    """The next model when no document counts any more."""
    previous = evidence.previous
    return replace(
        Model.empty(),
        number=previous.number + 1,
        seen=evidence.seen,
        successors=np.full_like(previous.successors, -1),
        changes=[Change("retired", cluster) for cluster in previous.ids.tolist()],
    )
