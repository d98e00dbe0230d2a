"""Scoring the clusters of tagged documents, by their labels or by hidden tags."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim_core.arrays import Ints
from tagsim_core.documents import Documents
from tagsim_core.driver import Driver
from tagsim_core.engine.engine import dated
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments
from tagsim_core.options import Options
from tagsim_core.scores import Agreement, hidden_tag_rate, hide_tags
from tagsim_core.spelling import tag_key
from tagsim_core.stories.given import GivenStories
from tagsim_core.tagsets import TagSets

Scores: TypeAlias = dict[str, str | float]


def surviving_rows(documents: Documents) -> Ints:
    """The last version of each document that was not deleted, in order."""
    _, from_end = np.unique(documents.keys[::-1], return_index=True)
    last = np.sort(len(documents) - 1 - from_end)
    return last[~documents.deleted[last]]


def score_by_labels(
    documents: Documents, labels: Sequence[str | None], options: Options
) -> list[Scores]:
    """All documents are clustered, and those with a label are scored."""
    judged = [row for row, label in enumerate(labels) if label is not None]
    classes = [labels[row] for row in judged]

    def scores(clusters: Ints) -> dict[str, float]:
        agreement = Agreement.of(classes, clusters[judged].tolist())
        return {
            "classes": len(agreement.class_sizes),
            "purity": agreement.purity(),
            "mi": agreement.paper_mutual_information(),
            "ami": agreement.ami(),
            "nmi": agreement.nmi(),
            "ari": agreement.ari(),
            "f": agreement.f_measure(),
            "homogeneity": agreement.homogeneity(),
        }

    def story_scores(stories: Ints) -> dict[str, float]:
        agreement = Agreement.of(classes, stories[judged].tolist())
        count = len(np.unique(stories[stories >= 0]))
        return {"stories": count, "story_nmi": agreement.nmi(), "story_ari": agreement.ari()}

    return [
        _row(stage, clusters, scores(clusters) | ({} if stories is None else story_scores(stories)))
        for stage, (clusters, stories) in _assignments(documents, options).items()
    ]


def score_by_hidden_tags(documents: Documents, options: Options) -> list[Scores]:
    """The model never sees the hidden tags."""
    visible, hidden = hide_tags(_distinct(documents.tags), options.seed)
    if not (tested := int((hidden >= 0).sum())):
        raise TagsimError(
            "No document has three tags, so none can be hidden. Name a label with --label-field."
        )
    stages = _assignments(replace(documents, tags=visible), replace(options, stories=False)).items()
    return [
        _row(
            stage,
            clusters,
            {"hidden": tested, "hidden_tag_rate": hidden_tag_rate(visible, hidden, clusters)},
        )
        for stage, (clusters, _) in stages
    ]


def _assignments(documents: Documents, options: Options) -> dict[str, tuple[Ints, Ints | None]]:
    """Each document's cluster and story: as it left the stream, and in hindsight."""
    driver = Driver(Learner(options.covering(len(documents))))
    batches = [documents.part(at, at + BATCH_SIZE) for at in range(0, len(documents), BATCH_SIZE)]
    outputs = (output for batch in batches for output in driver.feed(dated(batch, time.time())))
    emitted = [output for output in outputs if isinstance(output, Assignments)]
    given = GivenStories()
    for piece in emitted:
        given.add(piece.stories, piece.story_changes)
    list(driver.finish())
    final = [driver.learner.predict(batch.content).clusters for batch in batches]
    first, last = (given.emitted(), given.followed()) if options.stories else (None, None)
    return {
        "emitted": (np.concatenate([piece.clusters for piece in emitted]), first),
        "final": (np.concatenate(final), last),
    }


def _row(stage: str, clusters: Ints, scores: dict[str, float]) -> Scores:
    counts = {
        "documents": len(clusters),
        "clusters": len(np.unique(clusters[clusters >= 0])),
        "unassigned": int((clusters < 0).sum()),
    }
    return {"stage": stage, **counts, **{name: round(value, 4) for name, value in scores.items()}}


def _distinct(tags: TagSets) -> TagSets:
    """Each tag once in a set, or a hidden tag could stay behind in another spelling."""
    keys = [tag_key(spelling) for spelling in tags.spellings]
    return TagSets.of(
        [
            dict.fromkeys(filter(None, map(keys.__getitem__, entries)))
            for entries in np.split(tags.entries, tags.bounds[1:-1])
        ]
    )
