"""The learner between refits, its schedule, and the driver."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagsim_core.corpus.corpus import Corpus
from tagsim_core.engine.drift import DriftDetector
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments
from tagsim_core.options import Options
from tagsim_core.refit import refit
from tagsim_core.tagsets import TagSets
from tests.support.topics import Stream, documents, planted

TAG_SETS, _ = planted(4, 2000)


def fitted(**options):
    stream = Stream(**options)
    stream.feed(TAG_SETS)
    stream.refit()
    return stream


def learn(learner, tag_sets):
    return learner.assign(learner.count(documents(tag_sets, learner.corpus.seen)))


def test_before_any_model_everything_is_null():
    learner = Learner(Options())
    assert learner.predict(TagSets.of([["a"]])).clusters.tolist() == [-1]
    assert learner.model.predict(TagSets.of([["a"]])).clusters.tolist() == [-1]
    assigned = learn(learner, [["a", "b"], []])
    assert (assigned.clusters.tolist(), assigned.similarities.tolist()) == ([-1, -1], [0, 0])


def test_unseen_tags_empty_sets_and_deletions_are_null():
    learner = fitted().learner
    assert learn(learner, [["never", "seen"], [], None]).clusters.tolist() == [-1, -1, -1]
    assert len(learn(learner, [])) == 0


def test_predicting_changes_nothing():
    stream = fitted()
    before, known = stream.learner.current(), len(stream.learner.corpus.vocabulary)
    stream.predict([[f"unseen{n}", "t0.0"] for n in range(200)])
    after = stream.learner.current()
    assert (after.tags, len(stream.learner.corpus.vocabulary)) == (before.tags, known)
    np.testing.assert_array_equal(after.centres, before.centres)


def test_a_new_tag_is_usable_at_once():
    stream = fitted()
    assigned = learn(stream.learner, [["t2.0", "Fresh"], ["fresh"]])
    (home,) = stream.predict([["t2.0"]])
    assert assigned.clusters.tolist() == [home, home]
    assert stream.predict([["#FRESH"]]).tolist() == [home]
    assert "Fresh" not in stream.model.tags


def test_a_centre_moves_towards_its_documents_and_the_adopted_model_stays():
    learner = fitted().learner
    probe, centres = TagSets.of([["t0.0", "t0.1", "t1.5"]]), learner.model.centres.copy()
    before = learner.predict(probe).similarities[0]
    learn(learner, [probe[0]] * 500)
    assert learner.predict(probe).similarities[0] > before + 0.03
    np.testing.assert_array_equal(learner.model.centres, centres)


def test_a_restored_learner_predicts_identically():
    learner = fitted().learner
    later = [[*tags, f"new{n}"] for n, tags in enumerate(TAG_SETS[:100])]
    learn(learner, later)
    corpus = Corpus.restored(learner.options, learner.corpus.freeze()())
    probe = TagSets.of(later + [[f"new{n}"] for n in range(100)])
    expected = learner.predict(probe)
    for other in (Learner(learner.options, corpus, learner.current()), learner.current()):
        np.testing.assert_array_equal(other.predict(probe).clusters, expected.clusters)
        np.testing.assert_array_equal(other.predict(probe).similarities, expected.similarities)


def test_a_model_newer_than_the_corpus_is_used_in_full():
    model = fitted().model
    learner = Learner(Options(), model=model)
    expected = model.predict(TagSets.of(TAG_SETS)).clusters
    np.testing.assert_array_equal(learner.predict(TagSets.of(TAG_SETS)).clusters, expected)
    np.testing.assert_array_equal(learn(learner, TAG_SETS).clusters, expected)
    assert refit(learner.evidence()).clusters.changes == []


def test_a_model_is_adopted_rightly_after_tags_were_renumbered():
    stream = Stream(max_tags=200)
    stream.feed([[f"early{n}"] for n in range(60)] + TAG_SETS)
    learner = stream.learner
    evidence, expected = learner.evidence(), stream.predict(TAG_SETS[:200])
    learn(learner, [[f"flood{n}"] for n in range(300)])
    assert learner.count(documents([["x"]], 10**6)).renumbered
    np.testing.assert_array_equal(stream.predict(TAG_SETS[:200]), expected)
    learner.adopt(refit(evidence))
    assert np.mean(learn(learner, TAG_SETS[:200]).clusters == expected) > 0.97


@pytest.mark.parametrize("too_long", [False, True])
def test_evicted_tags_work_until_the_next_refit_unless_too_long_to_keep(too_long, monkeypatch):
    stream = fitted(k=4, max_tags=200)
    learner, expected = stream.learner, stream.predict(TAG_SETS[:200])
    if too_long:
        monkeypatch.setattr("tagsim_core.learner.MAX_ABSENT_BYTES", 10)
        expected = np.full(200, -1)
    for round in range(2):
        flood = [f"flood{round}.{n}" for n in range(300)]
        learner.count(documents([flood] * 1000, learner.seen))
        assert learner.count(documents([["x"]], learner.seen)).renumbered
        assert learner.corpus.vocabulary.find(TAG_SETS[0]).max() < 0
        np.testing.assert_array_equal(stream.predict(TAG_SETS[:200]), expected)
        np.testing.assert_array_equal(learn(learner, TAG_SETS[:200]).clusters, expected)


def test_a_refit_does_not_see_what_came_after_its_evidence():
    learner = fitted().learner
    evidence = learner.evidence()
    first = refit(evidence)
    learn(learner, planted(4, 500, name="later")[0])
    again = refit(evidence)
    assert again.tags == first.tags
    np.testing.assert_array_equal(again.centres, first.centres)


def test_a_refit_is_due_on_growth_or_news_but_not_on_more_of_the_same():
    learner = fitted().learner
    learn(learner, TAG_SETS[:300])
    assert not learner.due
    learn(learner, TAG_SETS[:300])
    assert learner.due
    learner.adopt(refit(learner.evidence()))
    assert not learner.due
    learn(learner, planted(1, 300, name="news")[0])
    assert learner.due


def test_with_a_given_k_growth_waits_for_a_doubling_only_while_few_tags_are_new():
    steady = planted(4, 17_000)[0]
    varied = [[*tags, f"rare{index}"] for index, tags in enumerate(steady)]
    streams = Stream(k=4), Stream(k=4), Stream()
    for stream, tag_sets in zip(streams, [steady, varied, steady], strict=True):
        stream.feed(tag_sets)
    waiting, new_tags, auto = ([m.seen for m in s.models if m.seen > 4000] for s in streams)
    assert waiting == [4779, 9558]
    assert min(len(new_tags), len(auto)) >= 4


def test_the_chance_bursts_of_a_long_tail_are_no_news_and_hide_none():
    random = np.random.default_rng(0)

    def tail(count):
        return [
            [f"t{n}" for n in tags] for tags in (60_000 ** random.random((count, 12))).astype(int)
        ]

    learner = Learner(Options(k=20))
    learn(learner, tail(20_000))
    learner.adopt(refit(learner.evidence()))
    learn(learner, tail(20_000))
    assert not learner.schedule.urgent
    learn(learner, planted(1, 300, name="news")[0])
    assert learner.schedule.urgent


def test_hurries_are_rationed():
    learner, granted = fitted().learner, 0
    for _ in range(20):
        learner.schedule.hurry()
        if learner.due:
            granted += 1
            learner.evidence()
    assert granted == learner.options.tuning.scheduling.early_refits


def test_ever_new_tags_do_not_cause_constant_refits():
    learner, refits = Learner(Options(k=5)), 0
    for batch in range(200):
        learner.count(documents([[f"a{batch}", f"b{batch}"]] * 500, 500 * batch))
        if learner.due:
            refits += 1
            learner.evidence()
    assert refits < 40


def test_only_the_first_documents_are_assigned_by_a_model_that_saw_them():
    stream = Stream()
    stream.feed(planted(4, 7000)[0])
    fitted_at, start = {model.number: model.seen for model in stream.models}, 0
    for piece in stream.pieces:
        assert fitted_at[piece.model] <= max(start, 1000)
        start += len(piece)
    assert start == 7000


def test_an_executor_changes_no_output():
    tag_sets = planted(4, 10_000)[0] * 16
    with ThreadPoolExecutor(1) as executor:
        streams = [Stream(k=4), Stream(executor, k=4)]
        for stream in streams:
            stream.feed(tag_sets)
    inline, background = (stream.pieces for stream in streams)
    assert [piece.model for piece in inline] == [piece.model for piece in background]
    assert streams[1].model.seen > 50_000
    np.testing.assert_array_equal(inline[-1].similarities, background[-1].similarities)


@pytest.mark.parametrize("batch", [7, 500])
@pytest.mark.parametrize(
    ("fit", "unassigned", "drift"),
    [(0.7, 0.05, False), (0.9, 0, False), (0.4, 0.05, True), (0.7, 0.4, True)],
    ids=["steady", "better", "worse-fit", "more-unassigned"],
)
def test_drift_is_a_change_for_the_worse(fit, unassigned, drift, batch):
    random, detector = np.random.default_rng(0), DriftDetector()

    def alarms(fit, unassigned):
        for _ in range(10_000 // batch):
            clusters = np.where(random.random(batch) < unassigned, -1, 0)
            similarities = (clusters >= 0) * random.normal(fit, 0.05, batch)
            yield detector.update(Assignments(clusters, similarities, similarities, 1))

    assert not any(alarms(0.7, 0.05))
    assert any(alarms(fit, unassigned)) == drift


def test_a_dropped_learner_frees_its_memory_without_a_collection():
    stream = Stream()
    stream.feed(planted(3, 300)[0])
    table = weakref.ref(stream.learner.corpus.table)
    gc.disable()
    try:
        del stream
        assert table() is None
    finally:
        gc.enable()
