"""Exact answers about tags and stories, from the documents that a learner still remembers."""

from collections.abc import Sequence

import numpy as np

from tagsim_core.arrays import Ints
from tagsim_core.corpus.history import History
from tagsim_core.learner import Learner


def live_rows(learner: Learner) -> Ints:
    table = learner.corpus.table
    return np.flatnonzero(table.live[: len(table)])


def tag_documents(learner: Learner, tags: Sequence[str]) -> list[int]:
    """How many documents hold each tag. Unlike its count, this does not fade."""
    ids = learner.corpus.vocabulary.find(tags)
    held = np.sort(learner.corpus.ruled.holding(tags)[1])
    documents: list[int] = (held.searchsorted(ids, "right") - held.searchsorted(ids)).tolist()
    return documents


def tag_history(learner: Learner, tag: str) -> History:
    return _history(learner, learner.corpus.ruled.holding([tag])[0])


def story_history(learner: Learner, story: int) -> History:
    """With the documents of the stories that were merged into it."""
    if not learner.stories:
        return History()
    rows = live_rows(learner)
    stories = learner.stories.table.follow(learner.corpus.table.stories[rows])
    return _history(learner, rows[stories == story])


def _history(learner: Learner, rows: Ints) -> History:
    table = learner.corpus.table
    return History().plus(table.times[rows], table.clusters[rows])
