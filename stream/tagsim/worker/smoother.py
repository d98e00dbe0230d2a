"""Makes each next model in the background, and decides when by the clock."""

import asyncio
import logging
import time

from tagsim.state.format import encode
from tagsim.state.schema import Blob, Publication
from tagsim.state.store import Store
from tagsim.worker import metrics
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
# Documents wait for no smoothing that has run this long.
WAIT_SECONDS = 5.0
PUBLISHED_NEIGHBOURS = 30


class Smoother:
    def __init__(self, store: Store, learner: Learner, every: float, *, shared: bool) -> None:
        self._store, self._learner, self._every, self._shared = store, learner, every, shared
        self._drift = DriftDetector()
        self._task: asyncio.Task[tuple[Model, Blob] | None] | None = None
        self._started, self._smoothed = time.monotonic(), learner.model.seen
        self._last_news, self._seen = float("inf"), learner.corpus.seen
        self._failed = float("-inf")
        if shared and learner.model.number:
            self.start()  # The other workers need the counts that come with a shared model.

    def watch(self, assignments: Assignments) -> None:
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
            self._task = self._smooth()

    async def wait(self) -> None:
        if self._task:
            await asyncio.wait(
                [self._task], timeout=self._started + WAIT_SECONDS - time.monotonic()
            )

    def take(self) -> tuple[Model, Blob] | None:
        """A model that is finished and stored, once."""
        if not (self._task and self._task.done()):
            return None
        task, self._task = self._task, None
        return task.result()

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    def _smooth(self) -> "asyncio.Task[tuple[Model, Blob] | None]":
        corpus, evidence = self._learner.corpus, self._learner.evidence()
        spellings = corpus.vocabulary.spellings.copy() if self._shared else None
        counts, pairs = corpus.counts.tags, corpus.counts.pairs()

        def fit() -> tuple[Model, bytes]:
            with metrics.SMOOTHING_SECONDS.time():
                model = refit(evidence)
            tags = None
            if spellings is not None:
                tags = TagCounts(spellings, counts, pairs.matrix()).thinned(PUBLISHED_NEIGHBOURS)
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
