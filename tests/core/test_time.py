"""Weights and history by the documents' own times, in whatever order they come."""

from datetime import UTC, datetime

import numpy as np
import pytest

from tagsim_core.corpus import history
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.engine.engine import dated
from tagsim_core.model import Assignments
from tagsim_core.options import HalfLife, Options
from tagsim_core.queries.periods import by_period, cluster_history
from tagsim_core.tuning import Scheduling, Tuning
from tests.support.documents import all_pairs, batch_of
from tests.support.topics import Stream, documents, planted

DAY, START = 86_400, 1_600_041_600  # A Monday.
DAILY = Options(half_life=HalfLife(DAY, "seconds"))
ORDERS = {
    "oldest-first": lambda rows: rows,
    "newest-first": lambda rows: rows[::-1],
    "shuffled": np.random.default_rng(0).permutation,
    "partition-by-partition": lambda rows: rows[np.argsort(rows % 6, kind="stable")],
}


def counted(times, batch, options=DAILY):
    corpus = Corpus(options)
    for start in range(0, len(times), batch):
        part = times[start : start + batch]
        rows = corpus.add(documents([["a", "b"]] * len(part), start, part)).rows
        corpus.record(rows, np.zeros(len(part), np.int32))
        if start // batch % 50 == 7:
            corpus = Corpus.restored(options, corpus.freeze()())
    return corpus


def assert_weighs(corpus, expected, rel=1e-6):
    found = corpus.weights[0], corpus.counts.tags[0], all_pairs(corpus)[0, 1]
    assert found == pytest.approx((expected,) * 3, rel=rel)


def formula(times):
    return np.exp2((times - times.max()) / DAY).sum()


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("count", "days", "batch"), [(30_000, 30, 5000), (600, 30, 1), (200, 900, 7), (10, 5, 1)]
)
def test_a_weight_follows_from_the_documents_own_time(order, count, days, batch):
    times = START + np.linspace(0, days * DAY, count)
    assert_weighs(counted(times[ORDERS[order](np.arange(count))], batch), formula(times))


@pytest.mark.parametrize("batch", [1, 10, 1000])
def test_the_first_documents_after_a_long_pause_get_their_weight_too(batch):
    times = START + np.append(np.arange(100), 30 * DAY + np.arange(40))
    assert_weighs(counted(times, batch), formula(times))


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("place", [0, 5, 200, 299])
def test_a_stray_time_moves_nothing(place, batch):
    times = START + np.arange(300) * 60.0
    times[place] += 3000 * DAY
    assert_weighs(counted(times, batch), formula(np.delete(times, place)) + 1, rel=0.01)


def test_times_that_are_still_to_come_are_no_times():
    times = START + np.arange(2040) * 600.0
    times[1000:1040] = datetime(2999, 1, 1, tzinfo=UTC).timestamp()
    corpus = Corpus(DAILY)
    corpus.add(dated(documents([["a"]] * 2040, 0, times), now=START + 5000 * DAY))
    assert corpus.decay.latest_time == times[-1]
    assert corpus.counts.tags[0] == pytest.approx(formula(times[1040:]), rel=0.02)


def test_deletions_that_are_sent_years_later_fade_nothing():
    corpus = counted(np.full(100, float(START)), 100)
    corpus.add(documents([None] * 50, 0, np.full(50, START + 999.0 * DAY)))
    assert_weighs(corpus, 50)


def daily(stream, cluster, step="1d"):
    _, times, counts = by_period(
        cluster_history(stream.learner.history(), stream.model, cluster), step
    )
    return dict(zip(((times - START) / DAY).tolist(), counts.tolist(), strict=True))


@pytest.mark.parametrize("remembered", [100, 10_000])
def test_history_counts_each_period_through_edits_and_deletions(remembered):
    stream, (tag_sets, _) = Stream(k=1, max_documents=remembered), planted(1, 300, noise=0)
    for day in [3, 0, 9, 1]:
        stream.feed(tag_sets, time=START + day * DAY + 60)
    stream.feed([None] * 10, first_id=1190)
    stream.feed(tag_sets[:20], first_id=1170, time=START + 3 * DAY)
    assert daily(stream, 0) == {0: 300, 1: 270, 3: 320, 9: 300}
    assert daily(stream, 0, "1w") == {0: 890, 7: 300}
    assert daily(stream, 0, "1mo") == {-13: 1190}
    restored = Corpus.restored(stream.learner.options, stream.learner.corpus.freeze()())
    stream.learner.corpus = restored
    assert daily(stream, 0) == {0: 300, 1: 270, 3: 320, 9: 300}


def test_forgotten_history_is_coarser_further_back_and_bounded(monkeypatch):
    times = START - np.random.default_rng(0).random(200_000) ** 8 * 7300 * DAY
    whole = history.History().plus(times, np.arange(len(times), dtype=np.int32) % 3)
    compact = whole.compacted(START)
    for step, days in [("1m", 0.2), ("1h", 30), ("1d", 3600), ("1mo", 9000)]:
        recent = [h.take(h.times >= START - days * DAY) for h in (whole, compact)]
        exact, kept = (h.summed(history.period_starts(h.times, step)) for h in recent)
        np.testing.assert_array_equal(kept.counts, exact.counts)
    monkeypatch.setattr(history, "MAX_CELLS", 2000)
    assert len(compact.times) > 2000 >= len(compact.compacted(START).times)
    assert compact.compacted(START).counts.sum() == len(times)


def test_a_merged_clusters_history_goes_to_its_successor():
    stream = Stream(k=2, half_life=None)
    stream.feed([["a", "b"], ["c", "d"]] * 50, time=START)
    stream.learner.options = stream.learner.corpus.options = Options(k=1, half_life=None)
    stream.learner.count(batch_of([("both", ["a", "c"])]).documents)
    (survivor,) = stream.refit().ids
    assert daily(stream, survivor) == {0: 100}


@pytest.mark.parametrize(
    ("order", "strays", "expected"),
    [
        ("oldest-first", False, [500] * 6),
        ("oldest-first", True, [500] * 6),
        ("newest-first", False, [3000]),
        ("shuffled", False, [3000]),
    ],
)
def test_a_file_is_cut_only_where_its_times_move_on(order, strays, expected):
    tuning = Tuning(scheduling=Scheduling(mature=1000))
    stream = Stream(half_life=DAILY.half_life, tuning=tuning)
    times = START + 30.0 * DAY * ORDERS[order](np.arange(4000) // 500)
    if strays:
        times[1050::100] += 9000 * DAY
    steps = stream.driver.feed(documents(planted(3, 4000)[0], 0, times))
    assert [len(s.clusters) for s in steps if isinstance(s, Assignments)] == [1000, *expected]
