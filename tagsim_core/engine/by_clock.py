"""Refits for a live stream, which seldom waits for one."""

from collections.abc import Callable
from math import inf

from tagsim_core.arrays import Floats
from tagsim_core.engine.drift import DriftDetector
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.options import Options

# A stream is refitted in a pause this long, if this share of it is newer than the model.
QUIET_SECONDS, QUIET_SHARE = 1.0, 0.02
RETRY_SECONDS = 5.0
# Documents wait for no refit that has run this long: for a young model, and for a new topic.
YOUNG_WAIT_SECONDS, NEWS_WAIT_SECONDS = 5.0, 1.0
# At this rate or batch size, thousands of a new topic's documents would miss the refit for it.
BACKLOG_RATE, BACKLOG_BATCH = 25_000, 5000


def outgrown(model: Model, newcomers: int, batch: int, options: Options) -> bool:
    """Whether a batch should wait for the next model, as in a backlog at a cold start.

    `newcomers` counts all documents since the model, with the batch.
    """
    young = model.seen < options.tuning.scheduling.mature
    return young and (newcomers >= max(model.seen, 1) or batch >= _large_batch(model, options))


def _large_batch(model: Model, options: Options) -> float:
    """Under a short half-life a model rests on few documents, however many it has seen."""
    tuning, half_life = options.tuning.scheduling, options.half_life
    if not half_life or (half_life.unit == "documents" and half_life.length >= tuning.mature):
        return inf
    return (tuning.growth[0] - 1) * max(float(model.clusters.masses.sum()), tuning.first_model)


class ByClock:
    """A `Policy`. It refits for the counts, for drift, in a pause, and `every` so often."""

    def __init__(
        self,
        learner: Learner,
        seconds: Callable[[], float],
        every: float,
        on_drift: Callable[[], object],
        *,
        at_once: bool = False,
    ) -> None:
        """`seconds` is a monotonic clock. `at_once` starts with a refit."""
        self._learner, self._seconds, self._every = learner, seconds, every
        self._tuning = learner.options.tuning.scheduling
        self._drift, self._on_drift, self._at_once = DriftDetector(), on_drift, at_once
        self._started_at, self._started_seen = seconds(), learner.model.seen
        self._last_seen_at, self._last_seen = inf, learner.seen
        self._failed_at = self._assigned_at = -inf
        self._for_news, self._promised_wait = False, 0.0

    def piece(self, times: Floats) -> int:
        return len(times)

    def starts_refit(self, waiting: int) -> bool:
        now, self._for_news = self._seconds(), False
        self._promised_wait = self._longest_wait(waiting) if waiting else 0
        wanted = self._promised_wait if waiting else self._at_once or self._is_due(now)
        if not wanted or now - self._failed_at <= RETRY_SECONDS:
            return False
        self._started_at, self._started_seen = now, self._learner.seen
        self._for_news, self._at_once = self._learner.schedule.urgent, False
        return True

    def patience(self, waiting: int) -> float:
        wait = max(self._promised_wait, self._longest_wait(waiting)) if waiting else 0
        return self._started_at + wait - self._seconds()

    def assigned(self, assignments: Assignments) -> None:
        self._assigned_at, self._promised_wait = self._seconds(), 0
        if self._drift.update(assignments):
            self._on_drift()
            self._learner.schedule.hurry()

    def failed(self) -> None:
        self._failed_at, self._started_seen = self._seconds(), self._learner.model.seen

    def _is_due(self, now: float) -> bool:
        learner = self._learner
        if learner.seen != self._last_seen:
            self._last_seen_at, self._last_seen = now, learner.seen
        newer = learner.seen - self._started_seen
        quiet = (
            now - self._last_seen_at > QUIET_SECONDS and newer >= QUIET_SHARE * learner.documents
        )
        # Another worker's documents may be waiting for the next model.
        due = learner.due or outgrown(learner.model, newer, newer, learner.options)
        due = newer > 0 and (due or quiet or now - self._started_at > self._every)
        projection = learner.model.space.projection
        return due or learner.outdated or bool(projection and projection.postponed)

    def _longest_wait(self, waiting: int) -> float:
        """For documents that the model in use would fail. Otherwise 0."""
        learner, model, now = self._learner, self._learner.model, self._seconds()
        tiny = learner.seen < self._tuning.first_model  # Its refit takes milliseconds.
        if outgrown(model, learner.seen - model.seen, waiting, learner.options) or (
            tiny and learner.due
        ):
            return YOUNG_WAIT_SECONDS
        at_rate = BACKLOG_RATE * (now - self._assigned_at)
        backlog = waiting >= min(BACKLOG_BATCH, at_rate, _large_batch(model, learner.options))
        return NEWS_WAIT_SECONDS * (backlog and (learner.schedule.urgent or self._for_news))
