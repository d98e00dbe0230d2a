"""Makes each next model in the background, and decides when by the clock."""

import asyncio
import logging
import time

from tagsim.state.format import encode
from tagsim.state.schema import Blob, Publication
from tagsim.state.store import Store
from tagsim.worker import metrics
from tagsim.worker.role import outgrown
from tagsim_core.drift import DriftDetector
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.refit import refit
from tagsim_core.related import TagCounts

log = logging.getLogger(__name__)

# A stream that has gone quiet for this long is smoothed, if this share of it is news.
QUIET_SECONDS = 1.0
QUIET_SHARE = 0.02
RETRY_SECONDS = 5.0
# Below this many documents a smoothing takes milliseconds, so it is done before assigning.
TINY = 1000
# Documents wait for no smoothing that has run this long.
YOUNG_WAIT_SECONDS, NEWS_WAIT_SECONDS = 5.0, 1.0
# A backlog would carry a new topic's first thousands of documents past the smoothing that finds it.
BACKLOG_RATE, BACKLOG_BATCH = 25_000, 5000
PUBLISHED_NEIGHBOURS = 30


class Smoother:
    def __init__(self, store: Store, learner: Learner, every: float, *, shared: bool) -> None:
        self._store, self._learner, self._every, self._shared = store, learner, every, shared
        self._drift = DriftDetector()
        self._task: asyncio.Task[tuple[Model, Blob] | None] | None = None
        self._started, self._smoothed = time.monotonic(), learner.model.seen
        self._last_news, self._seen = float("inf"), learner.corpus.seen
        self._failed = self._assigned = float("-inf")
        self._for_news = False
        if shared and learner.model.number:
            self.start()  # The other workers need the counts that come with a shared model.

    def watch(self, assignments: Assignments) -> None:
        self._assigned = time.monotonic()
        if self._drift.update(assignments):
            metrics.DRIFTS.inc()
            self._learner.hurry()

    def start_if_due(self) -> None:
        now, corpus = time.monotonic(), self._learner.corpus
        if corpus.seen != self._seen:
            self._last_news, self._seen = now, corpus.seen
        news = corpus.seen - self._smoothed
        quiet = now - self._last_news > QUIET_SECONDS and news >= QUIET_SHARE * corpus.documents
        if news and (self._learner.due or quiet or now - self._started > self._every):
            self.start()

    def start(self) -> None:
        if self._task is None and time.monotonic() - self._failed > RETRY_SECONDS:
            self._started, self._smoothed = time.monotonic(), self._learner.corpus.seen
            self._for_news = self._learner.schedule.urgent
            self._task = self._smooth()

    async def wait_if_needed(self, documents: int) -> None:
        """Hold a batch that has just been counted, if the model in use would fail it."""
        learner, seen = self._learner, self._learner.corpus.seen
        if outgrown(learner.model, seen - learner.model.seen) or (seen < TINY and learner.due):
            patience = YOUNG_WAIT_SECONDS
        elif self._is_backlog(documents) and (learner.schedule.urgent or self._for_news):
            patience = NEWS_WAIT_SECONDS
        else:
            return
        self.start()
        if self._task:
            await asyncio.wait([self._task], timeout=self._started + patience - time.monotonic())

    def take(self) -> tuple[Model, Blob] | None:
        """A model that is finished and stored, once."""
        if not (self._task and self._task.done()):
            return None
        task, self._task, self._for_news = self._task, None, False
        return task.result()

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    def _is_backlog(self, documents: int) -> bool:
        return documents >= min(BACKLOG_BATCH, BACKLOG_RATE * (time.monotonic() - self._assigned))

    def _smooth(self) -> "asyncio.Task[tuple[Model, Blob] | None]":
        corpus, evidence = self._learner.corpus, self._learner.evidence()
        spellings = corpus.vocabulary.spellings.copy() if self._shared else None
        counts, pairs = corpus.counts.tags, corpus.counts.pairs()

        def fit() -> tuple[Model, memoryview]:
            with metrics.SMOOTHING_SECONDS.time():
                model = refit(evidence)
            tags = None
            if spellings is not None:
                tags = TagCounts.thinned(spellings, counts, pairs, PUBLISHED_NEIGHBOURS)
            return model, encode(Publication(model, tags))

        async def fit_and_store() -> tuple[Model, Blob] | None:
            try:
                model, data = await asyncio.to_thread(fit)
            except Exception:
                log.exception("A smoothing failed, so the last model goes on serving")
                metrics.SMOOTHINGS.labels("failed").inc()
                self._failed, self._smoothed = time.monotonic(), self._learner.model.seen
                return None
            metrics.SMOOTHINGS.labels("succeeded").inc()
            return model, await self._store.put("model", data)

        return asyncio.create_task(fit_and_store())
