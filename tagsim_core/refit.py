"""From evidence to the next model: smooth, cluster, carry the ids over, and label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, found_at, looked_up
from tagsim_core.clustering.auto_k import fit_auto
from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.clustering.descriptions import describe
from tagsim_core.clustering.fixed_k import fit_fixed
from tagsim_core.clustering.kmeans import WeightedPoints, compact
from tagsim_core.clustering.lineage import trace
from tagsim_core.clustering.naming import named
from tagsim_core.clustering.stability import held_centres
from tagsim_core.corpus.counts import FADED
from tagsim_core.curation.fixed import around_fixed, with_returned
from tagsim_core.curation.merging import apart, joined
from tagsim_core.embedding.smoothing import Earlier
from tagsim_core.embedding.tag_stats import TagStats
from tagsim_core.embedding.views import embed
from tagsim_core.evidence import Evidence
from tagsim_core.kernels.geometry import tally
from tagsim_core.kernels.incidence import incidence, without_empty_rows
from tagsim_core.model import Model
from tagsim_core.words import Words


class _Placed(NamedTuple):
    """The sampled documents that have a point, by the rows of the new space."""

    documents: csr_array
    cloud: WeightedPoints
    groups: Ints
    """The id of the cluster, or of the part of one, whose centre each went into."""
    steady_tags: set[str]
    """Among the previous clusters' top tags."""
    keywords: Flags


def refit(evidence: Evidence) -> Model:
    """Pure, and safe to run in another thread while the learner goes on. It can take seconds."""
    previous, curation = evidence.previous, evidence.curation
    separate = replace(previous, clusters=apart(previous.clusters))
    # A part that is to be a cluster again must keep its documents too, and its owner its id.
    fixed = curation.fixed.union(previous.clusters.parts.ids.tolist())
    rows = np.flatnonzero(np.isin(separate.ids, list(fixed)))
    model, placed = _fitted(replace(evidence, previous=separate), rows)
    clusters = joined(model.clusters, previous.clusters, curation, evidence.counts)
    if placed:
        ruled = previous.rules.differences(curation.tag_rules)
        earlier = previous.clusters.restarted(ruled)
        clusters = _named(replace(model, clusters=clusters), earlier, placed, fixed)
    return replace(model, clusters=clusters, rules=curation.tag_rules)


def _fitted(evidence: Evidence, fixed: Ints) -> tuple[Model, _Placed | None]:
    """`fixed` has the rows of the previous clusters that are neither merged nor split."""
    previous, options, sample = evidence.previous, evidence.options, evidence.sample
    tuning = options.tuning
    if not (evidence.counts.tags[sample.documents.indices] >= FADED).any():
        return _emptied(evidence), None
    stats = TagStats.of(evidence.counts.tags, sample, tuning.weighting)
    space, rows = embed(evidence.counts, sample, stats, _earlier(evidence, stats), options)

    documents = _renumbered(sample.documents, rows, len(space.tags))
    placed = np.flatnonzero(np.diff(documents.indptr))
    if not len(placed):
        return _emptied(evidence), None
    documents, weights = without_empty_rows(documents), sample.weights[placed]
    points = space.points(documents.indices, documents.indptr)
    points = space.with_words(points, sample.words and sample.words.take(placed))
    cloud = WeightedPoints.of(points, weights, options.metric)
    # News belongs to no old cluster, however near one, or else it would take over that id.
    news = (_news(evidence, stats) & (evidence.claimed < 0))[placed]
    before = np.where(news, -1, _previous_groups(evidence)[placed])
    newest = placed >= sample.newest.start

    def partition(some: Ints | slice, k: int | None) -> Ints:
        part = WeightedPoints(cloud.points[some], weights[some], cloud.metric)
        earlier = compact(before[some])
        return _partition(evidence, k, part, documents[some], earlier, news[some], newest[some])

    before = with_returned(before, previous.clusters, fixed, documents, space)
    before, groups = around_fixed(fixed, before, weights, options.k, partition)

    votes = weights * _votes(evidence)[placed]
    lineage = trace(previous.clusters, before, groups, votes, tuning.stability)
    centres = cloud.centres(lineage.rows)
    if evidence.holding:
        centres = held_centres(cloud, centres, lineage.homes, tuning.stability)
    clusters = Clusters(
        metric=options.metric,
        min_similarity=tuning.kmeans.min_similarity,
        max_unknown=np.inf if space.projection else _max_unknown(evidence, rows),
        ids=lineage.ids,
        centres=centres,
        masses=tally(lineage.rows, len(centres), weights),
        labels=[""] * len(centres),
        profiles=[[] for _ in centres],
        successors=lineage.successors,
        changes=lineage.changes,
        tuning=tuning,
    )
    model = Model(previous.number + 1, evidence.seen, space, clusters)
    steady_ids = np.flatnonzero(stats.steady & evidence.top_tags & (rows >= 0))
    steady = set(evidence.counts.spellings.take(steady_ids))
    keywords = _keywords(documents, sample.words and sample.words.take(placed))
    return model, _Placed(documents, cloud, looked_up(lineage.ids, lineage.rows), steady, keywords)


def _named(model: Model, previous: Clusters, placed: _Placed, fixed: set[int]) -> Clusters:
    clusters, space = model.clusters, model.space
    members, tuning = _members(clusters, placed), clusters.tuning.labelling
    weights, count = placed.cloud.weights, len(clusters.ids)
    descriptions = describe(
        placed.documents, weights, members, count, space.tags, placed.keywords, tuning
    )
    # If a cluster's first tags come as often as ever, only a border can have moved, and revisions
    # follow that. A new id would move all its other documents too.
    ids = enumerate(previous.ids.tolist())
    kept = {id for row, id in ids if placed.steady_tags.issuperset(previous.origin(row))}
    return named(clusters, previous, descriptions, kept | fixed)


def _members(clusters: Clusters, placed: _Placed) -> Ints:
    """The row that each document will be assigned to. A cluster that gets none has its group."""
    rows = clusters.locate(placed.cloud.points)[0]
    groups = found_at(clusters.ids, looked_up(clusters.successors, placed.groups))
    return np.where(looked_up(tally(rows, len(clusters.ids)) == 0, groups, False), groups, rows)


def _keywords(documents: csr_array, words: Words | None) -> Flags:
    """The tags that may be no more than keywords. A document that has words has tags of its own."""
    if not words:
        return np.zeros(documents.shape[1], bool)
    keywords: Flags = (np.diff(words.bounds) > 0) @ documents == 0
    return keywords


def _earlier(evidence: Evidence, stats: TagStats) -> Earlier:
    tuning = evidence.options.tuning.stability
    blended = evidence.holding and evidence.options.smoothing == "implicit"
    # The tags of a new topic must be free to leave the place that they had.
    rows = np.where(blended & ~stats.bursting & ~evidence.young_tags, evidence.previous_rows, -1)
    routine_auto = not (evidence.thorough or evidence.options.k)
    memory = tuning.auto_tag_memory if routine_auto else tuning.tag_memory
    return Earlier(evidence.previous.space, rows, memory, evidence.top_tags)


def _renumbered(documents: csr_array, rows: Ints, width: int) -> csr_array:
    return incidence(rows.take(documents.indices), documents.indptr, width)


def _news(evidence: Evidence, stats: TagStats) -> Flags:
    """The sampled documents that are rich in bursting tags which are no cluster's top tags."""
    documents, share = evidence.sample.documents, evidence.options.tuning.stability.news_share
    unexplained = documents @ (stats.bursting & ~evidence.top_tags)
    news: Flags = unexplained >= share * np.diff(documents.indptr)
    return news


def _max_unknown(evidence: Evidence, rows: Ints) -> float:
    """The excess of unknown tags that chance explains. Tags that came once tell how many come."""
    counts = evidence.counts.tags
    unknown = (counts[(counts <= 1) | (rows < 0)].sum() + 1) / (counts.sum() + 2)
    return float(np.log(evidence.options.tuning.founding.chance) / np.log(unknown))


def _votes(evidence: Evidence) -> Floats:
    """Documents with none of the clusters' top tags count for less when ids are matched."""
    typical = evidence.sample.documents @ evidence.top_tags > 0
    return np.where(typical, 1, evidence.options.tuning.stability.untypical_vote)


def _previous_groups(evidence: Evidence) -> Ints:
    """Where the previous model puts the sample. Its centres mean nothing in the new space."""
    previous = evidence.previous
    documents = _renumbered(evidence.previous_documents, evidence.previous_rows, len(previous.tags))
    points = previous.space.points(documents.indices, documents.indptr)
    rows = previous.clusters.locate(previous.space.with_words(points, evidence.sample.words))[0]
    return np.where(evidence.claimed < 0, rows, np.searchsorted(previous.ids, evidence.claimed))


def _partition(
    evidence: Evidence,
    k: int | None,
    cloud: WeightedPoints,
    documents: csr_array,
    before: Ints,
    news: Flags,
    newest: Flags,
) -> Ints:
    tuning = evidence.options.tuning
    random = np.random.default_rng([evidence.options.seed % 2**64, evidence.seen])
    thorough = evidence.thorough or before.max() < 0
    effort = tuning.kmeans.thorough if thorough else tuning.kmeans.routine
    if k is None:
        return fit_auto(cloud, documents, before, news, newest, effort, tuning, random)
    return fit_fixed(cloud, before, k, effort, tuning.kmeans, random)


def _emptied(evidence: Evidence) -> Model:
    """The next model when no document counts any more."""
    previous = evidence.previous
    retired = [Change("retired", cluster) for cluster in previous.ids.tolist()]
    clusters = Clusters(successors=np.full_like(previous.successors, -1), changes=retired)
    return Model(previous.number + 1, evidence.seen, clusters=clusters)
