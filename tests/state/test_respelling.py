"""A state in which release 0.1.0 kept İzmir and izmir apart.

It is that release's export after `tagsim cluster --k 2` of `TAG_SETS`, with ids from 0.
"""

from pathlib import Path

import numpy as np
import pytest

from tagsim.batch import Batch
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.learner_state import LearnerState
from tagsim_core.storage import codec, records
from tagsim_core.tagsets import TagSets

STATE = Path(__file__).parent / "fixtures" / "turkish-v2.state"
TAG_SETS = 12 * [
    ["İzmir", "deniz"],
    ["izmir", "deniz", "kordon"],
    ["İzmir", "izmir", "kordon"],
    ["IŞIK", "lamba"],
    ["ışık", "lamba"],
]
TAGS = ["izmir", "deniz", "kordon", "ışık", "lamba"]


def documents(deleted):
    ids = list(map(str, range(len(TAG_SETS))))
    tags = TagSets.of([() if deleted else tags for tags in TAG_SETS])
    return Batch.of(ids, tags, np.full(len(ids), np.nan), np.full(len(ids), deleted)).documents


def counts(corpus):
    tags = corpus.vocabulary.find(TAGS)
    pairs = corpus.counts.pairs().between(tags, tags).toarray()
    return pairs + np.diag(corpus.counts.tags[tags])


@pytest.fixture
def state():
    return codec.decode(STATE.read_bytes(), records.SnapshotRecord, LearnerState)


def test_it_opens_with_the_counts_that_this_release_would_have_made(state):
    opened, fresh = Corpus.restored(state.options, state.corpus), Corpus(state.options)
    fresh.add(documents(deleted=False))
    assert counts(fresh)[0, :3] == pytest.approx([36, 24, 24], abs=0.01)
    assert counts(opened) == pytest.approx(counts(fresh), abs=0.01)
    opened.add(documents(deleted=True))
    assert opened.counts.tags.max() < 0.001 and counts(opened).max() < 0.001


def test_its_model_has_one_vector_for_all_spellings(state):
    assert len(state.model.tags) == len(TAGS)
    spellings = ["İzmir", "izmir", "IZMIR", "deniz", "IŞIK", "ışık", "lamba"]
    clusters = state.model.predict(TagSets.of([[tag] for tag in spellings])).clusters.tolist()
    assert clusters == [clusters[0]] * 4 + [clusters[-1]] * 3 and clusters[0] != clusters[-1]
