"""Exact answers about tags and stories, from the documents that a learner still remembers."""

from collections.abc import Sequence

import numpy as np

from tagsim_core.arrays import Ints, looked_up, rows_of
from tagsim_core.corpus.history import History
from tagsim_core.learner import Learner


def live_rows(learner: Learner) -> Ints:
    table = learner.corpus.table
    return np.flatnonzero(table.live[: len(table)])


def tag_documents(learner: Learner, tags: Sequence[str]) -> list[int]:
    """How many documents hold each tag. Unlike its count, this does not fade."""
    corpus = learner.corpus
    held = corpus.ruled.tags(*corpus.table.tags(live_rows(learner)))[0]
    counts = np.bincount(held + 1, minlength=len(corpus.vocabulary) + 1)[1:]
    documents: list[int] = looked_up(counts, corpus.vocabulary.find(tags), 0).tolist()
    return documents


def tag_history(learner: Learner, tag: str) -> History:
    rows, [id] = live_rows(learner), learner.corpus.vocabulary.find([tag])
    held, bounds = learner.corpus.ruled.tags(*learner.corpus.table.tags(rows))
    return _history(learner, rows[rows_of(np.flatnonzero((held == id) & (id >= 0)), bounds)])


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
