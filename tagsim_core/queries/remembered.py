"""Exact answers about tags and stories, from the documents that a learner still remembers."""

from collections.abc import Sequence

import numpy as np

from tagsim_core.arrays import Ints, entry_rows, rows_of
from tagsim_core.corpus.history import History
from tagsim_core.kernels.nearest import places_of
from tagsim_core.learner import Learner


def live_rows(learner: Learner) -> Ints:
    table = learner.corpus.table
    return np.flatnonzero(table.live[: len(table)])


def tag_documents(learner: Learner, tags: Sequence[str]) -> list[int]:
    """How many documents hold each tag. Unlike its count, this does not fade."""
    ids = learner.corpus.vocabulary.find(tags)
    held = np.sort(_holdings(learner, ids)[1])
    documents: list[int] = (held.searchsorted(ids, "right") - held.searchsorted(ids)).tolist()
    return documents


def tag_history(learner: Learner, tag: str) -> History:
    return _history(learner, _holdings(learner, learner.corpus.vocabulary.find([tag]))[0])


def story_history(learner: Learner, story: int) -> History:
    """With the documents of the stories that were merged into it."""
    if not learner.stories:
        return History()
    rows = live_rows(learner)
    stories = learner.stories.table.follow(learner.corpus.table.stories[rows])
    return _history(learner, rows[stories == story])


def _holdings(learner: Learner, ids: Ints) -> tuple[Ints, Ints]:
    """Row and tag, for each live row that holds one of these tags or an alias of it."""
    corpus, column = learner.corpus, learner.corpus.table.tag_column
    wanted = corpus.ruled.read_as(ids[ids >= 0])
    places = places_of(column.items[: column.count_from(0)], wanted)
    rows = rows_of(places, column.bounds[: column.length + 1])
    live = corpus.table.live[rows]
    # Each row's part of the places is read through the rules, which drops a second spelling.
    rows, starts = np.unique(rows[live], return_index=True)
    tags, bounds = corpus.ruled.tags(column.items[places[live]], np.append(starts, live.sum()))
    return rows[entry_rows(bounds)], tags


def _history(learner: Learner, rows: Ints) -> History:
    table = learner.corpus.table
    return History().plus(table.times[rows], table.clusters[rows])
