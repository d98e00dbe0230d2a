"""The past by period: a cluster's history, and what rose in each day, week or month."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tagsim_core.arrays import Floats, Ints, entry_rows, looked_up, padded
from tagsim_core.corpus.history import STEP as STEP
from tagsim_core.corpus.history import History as History
from tagsim_core.corpus.history import is_time, period_starts
from tagsim_core.kernels.geometry import tally
from tagsim_core.learner import Learner
from tagsim_core.model import Model
from tagsim_core.queries.rates import RISING, previous_by_author, ratio
from tagsim_core.queries.trends import Trend
from tagsim_core.tagsets import TagSets

STEPS = "1m", "10m", "1h", "6h", "1d", "1w", "1mo", "12mo"
# Without a given step, the shortest is taken that spans a history in so many periods.
PERIODS = 200
# A burst has so many documents at least, and this share of them in this share of the whole time.
MIN_BURST, BURST_SHARE, BURST_LENGTH = 20, 0.75, 0.05
# Only the newest documents' tags are read, up to this many, which bounds the memory.
MAX_TAGS = 5_000_000


def cluster_history(history: History, model: Model, cluster: int) -> History:
    """With those of the clusters that were merged into it."""
    ids = np.flatnonzero(model.successors == cluster)
    return history.take(np.isin(history.clusters, ids))


def burst_of(own: History) -> History | None:
    """The short stretch in which most documents came, if there is one, and a margin around it."""
    if (total := own.counts.sum()) < MIN_BURST:
        return None
    order = np.argsort(own.times)
    times, through = own.times[order], np.cumsum(own.counts[order])
    ends = np.searchsorted(through, through - own.counts[order] + BURST_SHARE * total)
    lengths = np.append(times, np.inf)[ends] - times
    start, length = times[lengths.argmin()], lengths.min()
    if not 0 < length < BURST_LENGTH * (times[-1] - times[0]):
        return None
    return own.take((own.times >= start - length / 2) & (own.times <= start + 2 * length))


def by_period(own: History, step: str | None) -> tuple[str, Floats, Ints]:
    """The step, and the start and count of each period that has documents."""
    if step is None:
        first, last = (own.times.min(), own.times.max()) if len(own.times) else (0, 0)
        span = np.linspace(first, last, 2 * PERIODS)
        fitting = (s for s in STEPS if len(np.unique(period_starts(span, s))) <= PERIODS)
        step = next(fitting, STEPS[-1])
    starts, periods = np.unique(period_starts(own.times, step), return_inverse=True)
    return step, starts, np.bincount(periods, own.counts).astype(np.int64)


@dataclass(frozen=True)
class Archive:
    """A copy of what is known of the past, to be read in any thread.

    A cell is a remembered document, or a count of forgotten ones. Only the last have their tags.
    """

    model: Model
    cells: History
    first_with_tags: int
    authors: Ints
    tags: TagSets

    @classmethod
    def of(cls, learner: Learner) -> Self:
        table = learner.corpus.table
        rows = np.flatnonzero(table.live[: len(table)] & is_time(table.times[: len(table)]))
        cells = table.forgotten.plus(table.times[rows], table.clusters[rows])
        authors = np.zeros(len(cells.times), np.int64)
        authors[len(table.forgotten.times) :] = table.authors[rows].view(np.int64)
        rows = rows[np.cumsum(table.lengths(rows)[::-1])[::-1] <= MAX_TAGS]
        return cls(
            learner.current(),
            cells,
            len(authors) - len(rows),
            authors,
            learner.model.rules.apply(learner.corpus.tags_of(rows)),
        )

    def risers(self, step: str, limit: int) -> list[Trend]:
        """For each period, the clusters and then the tags that rose against all earlier periods."""
        cells, first, tags = self.cells, self.first_with_tags, self.tags
        starts, periods = np.unique(period_starts(cells.times, step), return_inverse=True)
        successors = padded(self.model.successors, cells.clusters.max(initial=0) + 1, -1)
        clusters, each = looked_up(successors, cells.clusters), np.arange(len(periods))
        counts = cells.counts.astype(float)
        clusters[first:] = self.model.predict(tags).clusters
        found = [
            Trend(item, None, trend, held, expected, float(starts[period]))
            for period, item, trend, held, expected in self._risers(
                periods, each, clusters, counts, limit
            )
        ]
        holders, spellings = first + entry_rows(tags.bounds), list(tags.spellings)
        counts[:first] = 0  # Their tags are not known, so they are no part of a tag's baseline.
        found += [
            Trend(None, spellings[item], trend, held, expected, float(starts[period]))
            for period, item, trend, held, expected in self._risers(
                periods, holders, tags.entries, counts, limit
            )
        ]
        return sorted(found, key=lambda trend: trend.since or 0)

    def _risers(
        self, periods: Ints, holders: Ints, items: Ints, counts: Floats, limit: int
    ) -> list[Any]:
        """The period, item, trend, documents and expected documents of each riser."""
        totals, holders, items = (
            tally(periods, 0, counts),
            holders[items >= 0],
            items[items >= 0],
        )
        keys = items.astype(np.int64) * len(totals) + periods[holders]
        keys, cells = np.unique(keys, return_inverse=True)
        items, periods = np.divmod(keys, max(len(totals), 1))
        voices = held = tally(cells, 0, counts[holders])
        if self.authors.any():
            first = previous_by_author(cells, self.authors[holders]) < 0
            voices = tally(cells, 0, counts[holders] * first)

        def earlier(amounts: Floats) -> Floats:
            """For each cell, the sum of its item's cells before it."""
            before: Floats = np.cumsum(amounts) - amounts
            return before - before[np.searchsorted(items, items)]

        baseline = (np.cumsum(totals) - totals)[periods]
        share = earlier(held) / np.maximum(baseline, 1)
        usual_voices = (earlier(voices) + 1) / (earlier(held) + 1)
        trends, _, expected = ratio(held, totals[periods], share, baseline, voices, usual_voices)
        rising = np.flatnonzero(trends >= RISING)
        rising = rising[np.lexsort((-trends[rising], periods[rising]))]
        ranks = np.arange(len(rising)) - np.searchsorted(periods[rising], periods[rising])
        rising = rising[ranks < limit]
        columns = periods, items, trends.round(2), held.astype(int), expected.round(1)
        return list(zip(*(column[rising].tolist() for column in columns), strict=True))
