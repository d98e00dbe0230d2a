"""When to refit, by document counts alone."""

import numpy as np

from tagsim_core.arrays import Floats, padded
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.embedding.tag_stats import bursting
from tagsim_core.model import Model

CHECK_EVERY = 250
# In a large vocabulary some tags burst by chance, so each needs this many more sightings.
EXTRA_SIGHTINGS = 1


class Schedule:
    """Wants a refit when the corpus has grown, aged, or brought news."""

    _marks: list[tuple[Floats, float]]
    """The tag counts and their age at the start of the last one or two windows."""
    _marked: int
    _checked: int
    _next: int
    _latest: int = 0
    """While few tags are new, the refit for growth waits until so many documents have come."""
    _old_tags: int = 0
    """How many tags there were at the last refit."""

    def __init__(self, corpus: Corpus, model: Model) -> None:
        self._corpus, self._model, self._tuning = corpus, model, corpus.options.tuning.scheduling
        self._tokens, self._urgent = float(self._tuning.early_refits), False
        self._restart(model.seen)

    @property
    def remaining(self) -> int:
        """The documents until growth alone calls for a refit."""
        return self._next - self._corpus.seen

    @property
    def urgent(self) -> bool:
        """Something new has come, and the rate limit allows a refit for it."""
        return self._urgent and self._tokens >= 1

    @property
    def due(self) -> bool:
        stale = (
            self._corpus.decay.now - self._refitted_at > self._tuning.max_age and self._tokens >= 1
        )
        return self.remaining <= 0 or self.urgent or stale

    def hurry(self) -> None:
        """Want a refit as soon as the rate limit allows."""
        self._urgent = True

    def adopt(self, model: Model) -> None:
        if model.rules != self._model.rules:
            self._forget_marks()
        self._model = model

    def refitting(self) -> None:
        """Start again from now. A refit that came early for news or age costs a token."""
        if self.due and self.remaining > 0:
            self._tokens -= 1
        self._urgent = False
        seen, options = self._corpus.seen, self._corpus.options
        self._restart(seen)
        # Borders that are held move little. Without a given k, there are clusters to find too.
        held = options.k and options.tuning.stability.hold_from <= seen < self._tuning.mature
        self._latest = int(seen * self._tuning.growth[1]) if held else 0
        self._old_tags = len(self._corpus.vocabulary)

    def counted(self, documents: int, renumbered: bool) -> None:
        seen, (fewest, most) = self._corpus.seen, self._tuning.refill_documents
        refill = min(max(self._tuning.refill_share * seen, fewest), most)
        self._tokens = min(self._tokens + documents / refill, self._tuning.early_refits)
        if renumbered:
            self._latest = 0
            self._forget_marks()
        if self._next <= seen < self._latest and self._has_few_new_tags():
            self._next = min(seen + self.interval(seen), self._latest)
        if seen - self._checked >= CHECK_EVERY and not self._urgent:
            self._checked, self._urgent = seen, self._bursting()
            if seen - self._marked >= self._tuning.burst_window:
                self._marks, self._marked = [self._marks[-1], self._mark()], seen

    def interval(self, seen: int) -> int:
        """The documents from a refit at `seen` until growth calls for the next."""
        tuning = self._tuning
        young = tuning.young_with_k if self._corpus.options.k else tuning.mature
        growth = np.interp(np.log10(max(seen / young, 1)), (0, 1), tuning.growth)
        least = min(seen, tuning.min_interval_with_k) if self._corpus.options.k else 0
        return min(max(int(seen * growth) + 1 - seen, least), tuning.max_interval)

    def _has_few_new_tags(self) -> bool:
        counts = self._corpus.counts.tags
        return bool(counts[self._old_tags :].sum() < self._tuning.few_new_tags * counts.sum())

    def _restart(self, seen: int) -> None:
        self._next = seen + self.interval(seen)
        self._refitted_at = self._corpus.decay.now
        self._forget_marks()

    def _forget_marks(self) -> None:
        self._marks = [self._mark()]
        self._base = self._marks[0][0]
        self._marked = self._checked = self._corpus.seen

    def _mark(self) -> tuple[Floats, float]:
        return self._corpus.ruled.rough_tags(), self._corpus.decay.now

    def _bursting(self) -> bool:
        """Whether tags that are no cluster's top tags have come far above their usual rate."""
        corpus, (then, time) = self._corpus, self._marks[0]
        fresh = corpus.ruled.rough_tags().copy()
        fresh[: len(then)] -= then * 2 ** (time - corpus.decay.now)
        base = padded(self._base, len(fresh))
        if (sightings := self._news(fresh, base)) < self._tuning.burst_sightings:
            return False
        # In a long tail some tags always burst. Dealing the sightings at random shows how many.
        both = np.maximum(base + fresh, 0)
        share = np.clip(fresh.sum() / both.sum(), 0, 1)
        dealt = np.random.default_rng(corpus.seen).binomial(both.round().astype(int), share)
        by_chance = self._news(dealt, np.maximum(both - dealt, 0)) if base.any() else 0
        return sightings >= self._tuning.burst_sightings + self._tuning.chance_margin * by_chance

    def _news(self, fresh: Floats, base: Floats) -> float:
        """The sightings of bursting tags that are no cluster's top tags."""
        news = bursting(
            fresh - EXTRA_SIGHTINGS,
            base * (fresh.sum() / max(base.sum(), 1)),
            self._corpus.options.tuning.weighting,
        )
        if news.any():
            news &= ~self._corpus.vocabulary.flags(self._model.clusters.top_tags)
        return float(fresh[news].sum())
