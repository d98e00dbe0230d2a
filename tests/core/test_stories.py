"""The stories of a learner: what they find, and what stays exact."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tagsim_core import TagSetKMeans
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.documents import Documents
from tagsim_core.kernels import hashing
from tagsim_core.learner import Learner
from tagsim_core.learner_state import LearnerState
from tagsim_core.options import Options
from tagsim_core.queries.stories import current_stories
from tagsim_core.storage import codec, records
from tagsim_core.stories import tracker
from tagsim_core.stories.changes import StoryChanges
from tagsim_core.stories.given import GivenStories
from tagsim_core.stories.replica import Replica
from tagsim_core.stories.table import Lane
from tagsim_core.tagsets import TagSets
from tagsim_core.tuning import Stories, Tuning
from tests.support.topics import Stream, documents, planted

# Both merge more readily than by default, which is seldom on one table.
EAGER = Stories(twin_ratio=0.3, twin_documents=1.5, quiet_activity=0.6)
ROOMY = Options(tuning=Tuning(stories=EAGER))
SMALL = Options(
    max_tags=600, tuning=Tuning(stories=replace(EAGER, capacity=64, term_half_life=200.0))
)


def events(length=9000, edits=0.0):
    """Overlapping events with noise, words, a few empty documents, and edits and deletions."""
    rng, tags, words = np.random.default_rng(0), [], []
    for row in range(length):
        own = (row // 150 + rng.integers(4)) * 12 + rng.integers(12, size=rng.integers(5))
        tags.append([f"t{tag}" for tag in own])
        words.append([f"w{word % 2000}" for word in rng.zipf(1.2, rng.integers(3))])
    chance, ids = rng.random(length), np.arange(length)
    ids = np.where(chance < edits, np.maximum(ids - rng.integers(400, size=length), 0), ids)
    deleted = chance < edits / 2
    tags, words = (
        TagSets.of([[] if gone else one for one, gone in zip(column, deleted, strict=True)])
        for column in (tags, words)
    )
    return Documents(hashing.hashed(ids), tags, np.arange(length * 1.0), deleted, None, words)


def batches(stream, size):
    return [stream.part(start, start + size) for start in range(0, len(stream), size)]


def assign(learner, batch):
    return learner.assign(learner.count(batch))


def replay(learner, batch, found):
    learner.replay(batch, found.clusters, 1, found.stories, found.story_changes)


def stored(learner):
    return bytes(codec.encode(learner.freeze()(), records.SnapshotRecord))


def reopened(learner, options=None):
    state = codec.decode(stored(learner), records.SnapshotRecord, LearnerState)
    return Learner.restored(state, options or learner.options)


def sizes(learner):
    stories = current_stories(learner)
    return dict(zip(stories.ids.tolist(), stories.sizes.tolist(), strict=True))


@pytest.mark.parametrize("options", [SMALL, ROOMY])
@pytest.mark.parametrize("size", [37, 5000])
def test_replay_gives_the_same_state(options, size):
    live, replayed = Learner(options), Learner(options)
    for batch in batches(events(edits=0.2), size):
        replay(replayed, batch, found := assign(live, batch))
        has_terms = batch.tags.lengths + batch.words.lengths > 0
        assert np.array_equal(found.stories > 0, has_terms)
    assert stored(live) == stored(replayed)
    assert not len(replayed.stories.settle().closed)


def test_a_snapshot_goes_on_with_the_same_stories():
    first, *rest = batches(events(edits=0.2), 3000)
    assign(learner := Learner(ROOMY), first)
    copy = reopened(learner)
    for batch in rest:
        assert np.array_equal(assign(learner, batch).stories, assign(copy, batch).stories)


def test_choosing_changes_nothing_and_agrees_with_assigning():
    stream, learner = events(3100), Learner(ROOMY)
    assign(learner, stream.part(0, 3000))
    before = stored(learner)
    learner.stories.choose(stream)
    assert stored(learner) == before
    for one in batches(stream.part(3000, 3100), 1):
        chosen, first_new = learner.stories.choose(one)[0], learner.next_story
        given = assign(learner, one).stories[0]
        assert chosen == (given if given < first_new else -1)


def test_stories_are_the_same_in_another_thread_and_by_the_corpus_tag_ids():
    learner, alone, corpus = Learner(SMALL), tracker.StoryTracker(SMALL), Corpus(SMALL)
    vocabulary = learner.corpus.vocabulary
    with ThreadPoolExecutor(1) as learner.story_thread:
        for batch in batches(events(), 300):
            counted = corpus.add(batch)
            rows = tracker.Rows(corpus.table, counted.rows, counted.removed)
            by_spelling, _ = alone.assign(batch, rows)
            assert assign(learner, batch).stories.tolist() == by_spelling.tolist()
    assert learner.corpus.vocabulary is not vocabulary, "no tags were evicted"


@pytest.mark.parametrize("options", [SMALL, ROOMY])
def test_sizes_are_exact_the_table_is_bounded_and_no_id_returns(options, monkeypatch):
    monkeypatch.setattr(tracker, "KEPT_MERGES", 1)
    stream, learner, given, closed = events(edits=0.3), Learner(options), GivenStories(), set()
    for number, batch in enumerate(batches(stream, 100)):
        found = assign(learner, batch)
        given.add(found.stories, found.story_changes)
        assert closed.isdisjoint(found.stories)
        closed.update(found.story_changes.closed)
        assert len(sizes(learner)) <= options.tuning.stories.capacity
        assert len(learner.stories.vocabulary) < options.max_tags + 300
        learner = reopened(learner) if number % 30 == 0 else learner
    last = dict(zip(stream.keys.tolist(), given.followed().tolist(), strict=True))
    counted = Counter(id for id in last.values() if id > 0 and id not in closed)
    assert sizes(learner) == counted
    assert len(closed) > 100
    assert learner.stories.merges > 3


def test_a_deleted_documents_terms_leave_and_its_story_keeps_the_rest():
    learner, batch = Learner(ROOMY), documents([["quake", "nepal"]] * 6 + [["hidden-tag"]])
    words = TagSets.of([["aid"]] * 5 + [["hidden-word", "aid"], ["hidden-too"]])
    assign(learner, replace(batch, words=words, authors=np.uint64([1] * 6 + [2])))
    assert b"hidden-word" in stored(learner)
    assign(learner, documents([None], first_id=5))
    assign(learner, replace(documents([None], first_id=99), authors=np.uint64([2])))
    assert b"hidden" not in stored(learner)
    assert sizes(learner) == {1: 5}
    assert sorted(current_stories(learner).terms(0)) == ["aid", "nepal", "quake"]


def test_an_edit_keeps_a_lone_documents_story():
    learner = Learner(ROOMY)
    ids = [assign(learner, documents([["quake", "nepal", tag]])).stories[0] for tag in "ab"]
    assert (ids, sizes(learner)) == ([1, 1], {1: 1})


def test_two_workers_twins_merge_and_late_documents_follow_or_stay_out():
    learner = Learner(ROOMY)

    def hear(tag_sets, ids, first_new):
        batch, changes = documents(tag_sets, learner.seen), StoryChanges.founding(first_new)
        learner.replay(batch, np.full(len(ids), -1), 1, np.array(ids), changes)

    hear([["a", "b", "c"]] * 40 + [["x", "y"]], [100, 200] * 20 + [300], first_new=1)
    hear([None], [-1], first_new=301)
    learner.replay(documents([None], first_id=40), np.array([-1]))
    changes = assign(learner, documents([])).story_changes
    assert (changes.closed.tolist(), changes.into.tolist()) == ([200, 300], [100, -1])
    hear([["a", "b"], ["x", "y"]], [200, 300], first_new=301)
    assert sizes(learner) == {100: 41}


@pytest.mark.parametrize(("together", "merged"), [(True, [200]), (False, [])])
def test_stories_with_few_common_terms_merge_only_if_they_burst_together(together, merged):
    learner = Learner(ROOMY)
    learner.share_stories(True)
    # Two workers each found a story. A third story goes on all the time.
    for id, tags, start in (100, "abcd", 0), (200, "axyz", 0 if together else 2000), (300, "am", 0):
        times = 1e9 + (np.arange(3000.0) if id == 300 else start + np.arange(100.0))
        batch, ids = (
            documents([list(tags)] * len(times), learner.seen, times),
            np.full(len(times), id),
        )
        learner.replay(batch, np.full(len(ids), -1), 1, ids, StoryChanges.founding(id))
    learner.merge_story_twins()
    assert learner.stories.settle().closed.tolist() == merged


def two_quakes(first_id):
    """They share a tag, a long time apart."""
    tag_sets = [["quake", "italy"]] * 300 + [["bread"]] * 300 + [["quake", "nepal"]] * 300
    tag_sets[:300:7] = [["quake"]] * 43
    return documents(tag_sets, first_id, 1e9 + np.arange(900.0))


def test_a_follower_that_is_behind_hears_the_others_in_the_order_of_time():
    behind = Replica(tracker.StoryTracker(ROOMY), Lane.of(1))
    behind.hear(two_quakes(0), np.repeat([10, 20, 30], 300), StoryChanges.founding(1))
    behind.close(StoryChanges(31, np.array([20, 25]), np.array([25, -1])))
    own = behind.assign(two_quakes(900))
    assert (set(own[:300]), set(own[680:])) == ({10}, {30})
    assert min(own[340:600]) > 30


def test_so_does_the_learner_and_its_sizes_stay_exact():
    learner, theirs = Learner(ROOMY), np.repeat([10, 20, 30], 300)
    learner.share_stories(True)
    learner.replay(two_quakes(0), np.full(900, -1), 1, theirs, StoryChanges.founding(1))
    own = assign(learner, two_quakes(900)).stories
    assert (set(own[:300]), set(own[680:])) == ({10}, {30})
    assert sizes(learner) == Counter([*theirs.tolist(), *own.tolist()])


def test_workers_found_stories_under_different_ids():
    stream, ids = events(1000), []
    for worker in range(3):
        stories = tracker.StoryTracker(SMALL, next_id=5000)
        ids += set(stories.give(stream, Lane.of(worker)).tolist()) - {-1}
    assert len(ids) == len(set(ids)) > 100
    assert min(ids) >= 5000


def test_ids_stay_used_while_stories_are_off_and_their_words_go():
    learner, stream = Learner(ROOMY), events(600)
    assign(learner, stream.part(0, 300))
    off, later = reopened(learner, Options(stories=False)), stream.part(300, 600)
    replay(off, later, found := assign(learner, later))
    assert assign(off, documents([["new"]], 9000)).stories is None
    assert b"w17" in stored(learner)
    assert b"w17" not in stored(off)
    on = reopened(off, ROOMY)
    assert assign(on, stream.part(0, 100)).stories.max(initial=0) > found.stories.max()
    assert min(sizes(on)) > found.stories.max()


def test_stories_are_on_unless_k_is_given():
    choices = Options(), Options(k=3), Options(k=3, stories=True), Options(stories=False)
    assert [bool(Learner(options).stories) for options in choices] == [True, False, True, False]


@pytest.mark.parametrize("tags", [["a"], list("abcde")])
def test_endless_copies_are_one_story(tags):
    copies = Documents.numbered([tags] * 100_000, 0)
    assert set(tracker.StoryTracker(ROOMY).give(copies, Lane())) == {1}


def test_the_estimator_finds_a_new_event_from_its_first_document(tmp_path):
    rng = np.random.default_rng(0)
    usual = [
        [f"{topic}{i}" for i in rng.choice(5, 3, False)] for topic in rng.choice(list("abc"), 900)
    ]
    model = TagSetKMeans(stories=True)
    before = model.learn_stories(usual)
    model.learn_one(["quake", "nepal"])
    assert (story := model.predict_story(["nepal"])) > max(before)
    assert model.learn_stories([["quake", "nepal", "a1"]] * 40) == [story] * 40
    model.refit().save(tmp_path / "saved")
    first = TagSetKMeans.load(tmp_path / "saved").stories()[0]
    assert first == model.story(story)
    assert (first.size, first.cluster) == (41, model.predict_one(["quake", "nepal", "a1"]))
    assert first.trend > 5
    assert {"quake", "nepal"} <= set(first.label.split(", "))
    with pytest.raises(ValueError, match="stories=True"):
        TagSetKMeans().stories()


@pytest.mark.parametrize("burst", [["lone"], ["quake", "nepal"]])
@pytest.mark.parametrize("before", [["buy", "now", "cheap"], ["other"]])
def test_a_burst_of_identical_documents_after_another_is_one_story_of_its_own(before, burst):
    stream = Stream()
    stream.feed(planted(3, 2000)[0] + [before] * 300 + [burst] * 100)
    stories = np.concatenate([piece.stories for piece in stream.pieces])
    assert len(set(stories[-99:])) == 1
    assert stories[-1] not in stories[:-100]
