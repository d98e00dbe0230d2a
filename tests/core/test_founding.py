"""Clusters that are founded between two refits."""

import pickle

import numpy as np
import pytest

from tagsim_core.learner import Learner
from tagsim_core.learner_state import LearnerState
from tagsim_core.options import HalfLife
from tagsim_core.refit import refit
from tagsim_core.storage import codec
from tagsim_core.storage.records import SnapshotRecord
from tagsim_core.tagsets import TagSets
from tests.support.topics import Stream, documents, planted

STEADY, _ = planted(4, 3000)


def event(name, count, companions=()):
    random = np.random.default_rng(0)
    tags = [[f"{name}{n}" for n in random.choice(8, 3, replace=False)] for _ in range(count)]
    return [[*companions, *own] for own in tags]


def settled(**options):
    stream = Stream(**options)
    stream.feed(STEADY)
    stream.refit()
    return stream.learner


def learn(learner, tag_sets, first_id=None):
    batch = documents(tag_sets, learner.seen if first_id is None else first_id)
    return learner.assign(learner.count(batch)).clusters.tolist()


def predict(model, tag_sets):
    return model.predict(TagSets.of(tag_sets)).clusters.tolist()


@pytest.mark.parametrize("companions", [[], ["t0.0"]], ids=["alone", "with-a-common-tag"])
def test_a_few_documents_found_a_cluster_and_none_goes_to_an_old_one(companions):
    learner = settled()
    number, before = learner.model.number, predict(learner, STEADY)
    emitted = [learn(learner, [tags])[0] for tags in event("quake", 30, companions)]
    assert set(emitted) == {-1, 4}
    assert set(emitted[8:]) == {4}
    assert (learner.model.number, learner.model.ids.tolist()) == (number, [0, 1, 2, 3, 4])
    assert all(tag.startswith("quake") for tag in learner.model.labels[4].split(", "))
    assert predict(learner, STEADY) == before
    probes = [["quake1"], ["QUAKE2", "unheard"], ["t0.0"], ["t0.0", "t0.1", "t0.2", "quake1"]]
    expected = [4, 4, *predict(learner, [["t0.0"]]) * 2]
    assert predict(learner, probes) == predict(learner.model, probes) == expected
    assert list(map(learner.predict_one, probes)) == expected


def test_events_in_one_batch_get_a_cluster_each_with_exact_sizes():
    learner = settled()
    rows = zip(event("quake", 40), event("flood", 40), STEADY, strict=False)
    emitted = learn(learner, [tags for row in rows for tags in row])
    assert sorted([set(emitted[::3]), set(emitted[1::3])], key=min) == [{4}, {5}]
    assert max(emitted[2::3]) < 4
    assert learner.corpus.sizes[4:].tolist() == [40, 40]


def test_with_a_given_k_an_event_founds_nothing_and_inherits_no_topic():
    learner = settled(k=4)
    assert set(learn(learner, event("quake", 30, ["t0.0"]))) == {-1}
    assert predict(learner, [["quake1"]]) == [-1]
    assert len(learner.model.successors) == 4


def test_where_unknown_tags_are_usual_one_known_tag_is_enough():
    stream = Stream(k=4)
    stream.feed([[*tags[:2], f"a{n}", f"b{n}", f"c{n}"] for n, tags in enumerate(STEADY)])
    (home,) = stream.predict([["t0.0"]])
    assert stream.predict([["t0.0", "x", "y", "z"]]) == home >= 0


def test_a_new_tag_across_all_topics_founds_nothing():
    learner = settled()
    learn(learner, [[*tags, "fyp"] for tags in STEADY[:500]])
    assert len(learner.model.ids) == 4


def test_one_document_sent_again_and_again_founds_nothing():
    learner = settled()
    for _ in range(20):
        learn(learner, [["quake", "bohol"]], first_id=10**6)
    assert len(learner.model.ids) == 4


@pytest.mark.parametrize("count", [8, 200])
def test_the_next_refit_carries_the_id_over(count):
    learner = settled()
    learn(learner, event("quake", count, ["t0.0"]) + STEADY[:1500])
    learner.adopt(refit(learner.evidence()))
    assert (learner.model.clusters.young, learner.model.clusters.changes) == ([], [])
    assert set(predict(learner, event("quake", 8, ["t0.0"]))) == {4}


def test_a_refit_in_flight_and_a_founding_never_share_an_id():
    learner = settled()
    learner.replay(documents(event("flood", 100), learner.seen), np.full(100, -1))
    assert len(learner.model.ids) == 4
    evidence = learner.evidence()
    assert set(learn(learner, event("quake", 20))) == {4}
    stored = refit(evidence)
    assert predict(stored, [["flood1"]]) == [4]
    learner.adopt(stored)
    assert set(learn(learner, event("fire", 20))) == {6}

    probes = [["quake1"], ["flood1"], ["fire1"]]
    elsewhere = stored.with_young(learner.model.clusters.young)
    for model in (learner.model, elsewhere, elsewhere.with_young(elsewhere.clusters.young)):
        assert predict(model, probes) == [4, 5, 6]
        assert model.ids.tolist() == model.successors.tolist() == list(range(7))
        assert [label[:4] for label in model.labels[4:]] == ["quak", "floo", "fire"]
    learner.adopt(refit(learner.evidence()))
    assert (predict(learner, probes), len(learner.model.successors)) == ([4, 5, 6], 7)


def test_another_workers_documents_found_a_cluster():
    learner = settled()
    learner.replay(documents(event("quake", 20), learner.seen), np.full(20, -1), found=True)
    assert predict(learner, [["quake1"]]) == [4]


@pytest.mark.parametrize("evicted", [False, True])
def test_a_founded_cluster_goes_on_after_a_restart_or_an_eviction(evicted):
    learner = settled(max_tags=200)
    learn(learner, event("quake", 20))
    assert predict(pickle.loads(pickle.dumps(learner.current())), [["quake1"]]) == [4]
    if evicted:
        learn(learner, [[f"once{n}"] for n in range(200)])
    else:
        data = codec.encode(learner.freeze()(), SnapshotRecord)
        learner = Learner.restored(codec.decode(data, SnapshotRecord, LearnerState))
    assert set(learn(learner, event("quake", 20, ["aftershock"]))) == {4}
    assert (predict(learner, [["aftershock"]]), len(learner.model.successors)) == ([4], 5)


def test_a_deleted_documents_own_tag_leaves_a_founded_cluster():
    learner = settled()
    learn(learner, [*event("quake", 10), ["quake1", "quake2", "secret"]])
    assert "secret" in learner.model.clusters.young[0].tags
    learn(learner, [None], first_id=learner.seen - 1)
    data = bytes(codec.encode(learner.freeze()(), SnapshotRecord))
    assert b"quake1" in data
    assert b"secret" not in data


def test_young_clusters_are_bounded():
    learner = settled()
    learn(learner, [[f"a{n}", f"b{n}"] for n in range(150) for _ in range(8)])
    assert len(learner.model.clusters.young) == learner.options.tuning.founding.max_young


@pytest.mark.parametrize("batch", [10, 150, 300])
def test_events_after_long_pauses_get_a_cluster_each_in_batches_of_any_size(batch):
    stream = Stream(half_life=HalfLife(1000, "seconds"))
    stream.feed(STEADY, time=1e9)
    learner, events = stream.learner, event("quake", 150) + event("fire", 150)
    times, emitted = 1e9 + np.repeat([15_000, 30_000], 150) + np.arange(300), []
    for start in range(0, 300, batch):
        part = documents(events[start:][:batch], learner.seen, times[start:][:batch])
        emitted += learner.assign(learner.count(part)).clusters.tolist()
    assert (set(emitted[10:150]), set(emitted[160:])) == ({4}, {5})


def test_an_event_that_fades_within_the_first_batch_gets_a_cluster():
    stream = Stream(half_life=HalfLife(1000, "seconds"))
    batch = documents(event("quake", 150) + event("fire", 150), 0, np.repeat([1e9, 2e9], 150))
    emitted = list(stream.driver.feed(batch))[-1].clusters
    assert (set(emitted[:150]), set(emitted[150:])) == ({1}, {0})


def test_trends_count_earlier_documents_for_a_cluster_that_is_founded_after_them():
    learner, tag_sets = settled(), event("quake", 30)
    learn(learner, tag_sets[:2])
    rows = np.arange(len(learner.corpus.table))
    before = learner.clusters_now(rows).tolist()
    learn(learner, tag_sets[2:])
    assert before[-2:] == [-1, -1]
    assert learner.clusters_now(rows).tolist() == [*before[:-2], 4, 4]
