"""Made-up documents."""

import random

import numpy as np

from tagsim.batch import Batch
from tagsim_core.tagsets import TagSets


def batch_of(history, times=None):
    """A batch of (id, tags) pairs, where None for the tags is a deletion."""
    return Batch.of(
        [str(id) for id, _ in history],
        TagSets.of([tags or [] for _, tags in history]),
        np.full(len(history), np.nan) if times is None else times,
        np.array([tags is None for _, tags in history], bool),
    )


def topical(count, topics=("bread", "guitar", "python"), start=0, seed=0):
    """Records of three tags each, all from one of the topics, which is also their `label`."""
    rng = random.Random(seed + start)
    return [
        {"id": f"d{n}", "tags": [f"{topic}{i}" for i in rng.sample(range(8), 3)], "label": topic}
        for n in range(start, start + count)
        for topic in [rng.choice(topics)]
    ]


def all_pairs(corpus):
    """The whole, symmetric matrix of pair counts."""
    return corpus.counts.pairs().between(np.arange(len(corpus.vocabulary)))
