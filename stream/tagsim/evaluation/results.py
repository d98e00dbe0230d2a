"""Scoring the clusters of search results against their judged classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from tagsim.files.results import ResultList
from tagsim.search.clustering import identified
from tagsim.search.records import Answer
from tagsim_core.scores import Agreement


class ClusterScore(Struct, rename={"best_class": "class"}):
    """Against the class that gives it the best F. All is None if no member was judged."""

    label: str
    size: int
    judged: int = 0
    best_class: str | None = None
    precision: float | None = None
    recall: float | None = None
    f: float | None = None


class QueryScore(Struct, omit_defaults=True):
    """With a query of None, the mean over `queries` of them."""

    query: str | None
    precision: float
    recall: float
    f: float
    strict_f: float
    ari: float
    clusters: float
    per_cluster: list[ClusterScore] | None = None
    queries: int | None = None


MEASURES = ("precision", "recall", "f", "strict_f", "ari", "clusters")


def score_answer(answer: Answer, found: ResultList) -> QueryScore | None:
    """None if no result was judged. Each result in `other` counts as a cluster of its own."""
    classes = {id: found.labels[position] for id, position in identified(found.results).items()}
    groups = [cluster.documents for cluster in answer.clusters] + [[hit] for hit in answer.other]
    judged = [
        (name, group)
        for group, hits in enumerate(groups)
        for hit in hits
        if (name := classes[hit.id]) is not None
    ]
    if not judged:
        return None
    names, members = zip(*judged, strict=True)
    agreement = Agreement.of(names, members)
    rows, columns = list(Counter(names)), list(Counter(members))
    with_unjudged = replace(agreement, cluster_sizes=np.array([len(groups[g]) for g in columns]))

    scores = [ClusterScore(cluster.label, len(cluster.documents)) for cluster in answer.clusters]
    matches = agreement.matches()
    for column, group in enumerate(columns):
        if group < len(scores):
            scores[group] = ClusterScore(
                scores[group].label,
                scores[group].size,
                int(agreement.cluster_sizes[column]),
                rows[matches.classes[column]],
                *_rounded(matches.precision[column], matches.recall[column], matches.f[column]),
            )
    precision, recall, f, strict_f, ari = _rounded(
        *agreement.class_means(), with_unjudged.f_measure(), agreement.ari()
    )
    return QueryScore(answer.query, precision, recall, f, strict_f, ari, len(scores), scores)


def mean_score(scores: Sequence[QueryScore]) -> QueryScore:
    means = np.mean([[getattr(score, name) for name in MEASURES] for score in scores], axis=0)
    precision, recall, f, strict_f, ari, clusters = _rounded(*means)
    return QueryScore(None, precision, recall, f, strict_f, ari, clusters, queries=len(scores))


def _rounded(*values: float) -> list[float]:
    return [round(float(value), 4) for value in values]
