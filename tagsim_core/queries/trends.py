"""What is rising now: the newest documents, in windows of every length, against those before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, entry_rows, padded
from tagsim_core.corpus.decay import QUORUM
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.corpus.history import is_time
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.kernels.sampling import one_in
from tagsim_core.learner import Learner
from tagsim_core.queries.rates import RISING, previous_by_author, ratio
from tagsim_core.queries.summary import by_successor

# In documents. The longest also bounds the sample of older ones, and so the cost.
WINDOWS = np.round(16 * np.sqrt(2) ** np.arange(21)).astype(int)
LONGEST = int(WINDOWS[-1])
# The usual pause is the longest among so many documents, and at least a minute.
PAUSE_DOCUMENTS, MIN_PAUSE = 256, 60.0
# After this many usual pauses the stream had stopped, and no window reaches back past that.
STOPPED = 8
# Fewer documents after a stop may just have stray times.
MIN_RESUMED = 8
TAGS_PER_DOCUMENT, LISTED_TAGS = 64, 50


@dataclass(frozen=True)
class Trend:
    """A cluster or a tag, whichever is not None."""

    cluster: int | None
    tag: str | None
    trend: float
    documents: int
    """In the window or period."""
    expected: float
    """What its baseline would give there."""
    since: float | None
    """When that began."""


@dataclass(frozen=True)
class Trends:
    """The clusters whose trend is not 1, and the rising tags, each fastest first."""

    found: Sequence[Trend] = ()
    usual_pause: float = MIN_PAUSE

    @property
    def by_cluster(self) -> dict[int | None, float]:
        return {one.cluster: one.trend for one in self.found if not one.tag}

    def power_after(self, silence: float) -> float:
        """Each usual pause without a document, after the first, halves a trend's logarithm."""
        return 2 ** min(1 - silence / self.usual_pause, 0)

    def after(self, silence: float) -> Self:
        power = self.power_after(silence)
        faded = [replace(one, trend=round(one.trend**power, 2)) for one in self.found]
        kept = [one for one in faded if (one.trend >= RISING if one.tag else one.trend != 1)]
        return replace(self, found=kept)


class Observed(NamedTuple):
    """Remembered documents, newest first: all of the newest, and then a sample."""

    rows: Ints
    times: Floats
    stands_for: Floats
    authors: Ints
    windows: Ints
    usual_pause: float


def current_trends(learner: Learner) -> Trends:
    """Every document counts for the cluster that it would get now, so that a split is no rise."""
    seen, corpus = observe(learner), learner.corpus
    found = trends_among(seen, learner.clusters_now(seen.rows))
    sizes = by_successor(learner.model, corpus.sizes)
    found = [one for one in found if one.cluster is not None and sizes[one.cluster]]
    if seen.windows[0]:
        tags = corpus.ruled.tags(*corpus.table.tags(seen.rows, TAGS_PER_DOCUMENT))
        found += _trends(seen, *tags, corpus.vocabulary.spellings)
    return Trends(found, seen.usual_pause).after(0)


def observe(learner: Learner) -> Observed:
    table = learner.corpus.table
    rows, stands_for = _newest_first(table, learner.document_time)
    times, authors = table.times[rows], table.authors[rows].view(np.int64)
    pauses = -np.diff(np.where(is_time(times), times, np.nan)[: LONGEST + 1])
    windows = np.unique(np.minimum(WINDOWS, min(_until_stop(pauses), len(rows) // 2)))
    usual_pause = float(np.nanmax(pauses[:PAUSE_DOCUMENTS], initial=MIN_PAUSE))
    return Observed(rows, times, stands_for, authors, windows, usual_pause)


def trends_among(seen: Observed, groups: Ints) -> list[Trend]:
    """Of each observed document's group, or -1. A trend has its group as `cluster`."""
    return _trends(seen, groups, np.arange(len(groups) + 1), None) if seen.windows[0] else []


def _newest_first(table: DocumentTable, clock: float | None) -> tuple[Ints, Floats]:
    """By time, and else by arrival. Also returns how many documents each row stands for."""
    times = table.times[: len(table)]
    stray = times > (clock or 0)
    # The very last documents may be ahead of the clock because they follow a pause.
    stray[len(stray) - np.argmin(np.append(stray[:-QUORUM:-1], False)) :] = False
    rows = np.flatnonzero(table.live[: len(table)] & ~stray)
    times = times[rows]
    # Where documents came roughly in order, this leaves few to sort.
    newest = np.flatnonzero(times >= times[-LONGEST:].min(initial=np.inf))
    times = times[newest]
    # A date or a whole minute says nothing of the order within it, and nor does a file's order.
    times += (times % 60 == 0) * is_time(times) * (table.keys[rows[newest]] / 2.0**64)
    newest = newest[np.argsort(times, kind="stable")[-LONGEST:]]
    stride = 1 << ((len(rows) - len(newest)) // LONGEST).bit_length()
    older = np.setdiff1d(one_in(stride, len(rows)), newest, assume_unique=True)
    stands_for = np.repeat([1.0, stride], [len(newest), len(older)])
    return rows[np.append(newest[::-1], older[::-1])], stands_for


def _until_stop(pauses: Floats) -> int:
    """The documents since the stream last stopped."""
    blocks = padded(pauses, -(-len(pauses) // PAUSE_DOCUMENTS) * PAUSE_DOCUMENTS)
    longest = blocks.reshape(-1, PAUSE_DOCUMENTS).max(axis=1)
    usual = np.maximum(longest[1:], MIN_PAUSE).repeat(PAUSE_DOCUMENTS)
    stops = np.flatnonzero(pauses[: len(usual)] > STOPPED * usual) + 1
    stops = stops[stops >= MIN_RESUMED]
    return int(stops[0]) if len(stops) else LONGEST


def _trends(seen: Observed, items: Ints, bounds: Ints, spellings: Spellings | None) -> list[Trend]:
    """Document `i` has the items `items[bounds[i]:bounds[i + 1]]`: tags, or else its cluster."""
    holders, windows = entry_rows(bounds), seen.windows
    # A tag with only a few sightings cannot be rising.
    sightings = np.bincount(items[: bounds[windows[-1]] if spellings else None] + 1, minlength=1)
    names = np.flatnonzero(sightings[1:] >= (8 if spellings else 1))
    columns = np.full(items.max(initial=0) + 2, -1)
    columns[names] = np.arange(len(names))
    holders, items = holders[columns[items] >= 0], columns[items][columns[items] >= 0]

    def count(entries: slice, weights: Floats | Flags | None = None) -> Floats:
        return np.bincount(items[entries], weights, len(names)).astype(float)

    ends = np.searchsorted(holders, windows)
    held = np.cumsum([count(slice(*part)) for part in zip([0, *ends], ends, strict=False)], axis=0)
    voices, usual_voices = held, np.ones_like(held)
    if seen.authors.any():
        voices, previous = held.copy(), previous_by_author(items, seen.authors[holders])
        for row, end in enumerate(ends):
            twice = np.searchsorted(holders, 2 * windows[row])
            voices[row], before = count(slice(end), previous[:end] < 0), slice(end, twice)
            usual_voices[row] = (count(before, previous[before] < end) + 1) / (count(before) + 1)
    total = windows[:, None].astype(float)
    earlier = seen.stands_for.sum() - total
    share = (count(slice(None), seen.stands_for[holders]) - held) / earlier
    worth = earlier**2 / (seen.stands_for @ seen.stands_for - total)
    least, most, expected = ratio(held, total, share, worth, voices, usual_voices)

    # A rise counts only as far as every shorter window agrees that it still goes on.
    most = np.minimum.accumulate(most)
    rises = np.minimum(least, most)
    is_rising = rises.max(axis=0) > 1
    trends = np.where(is_rising, rises.max(axis=0), np.minimum(most[-1], 1))
    best = np.where(is_rising, rises.argmax(axis=0), most.argmin(axis=0))
    found = []
    for column in np.argsort(-trends, kind="stable")[: LISTED_TAGS if spellings else None]:
        name, row = int(names[column]), best[column]
        since = float(seen.times[windows[row] - 1])
        found.append(
            Trend(
                cluster=None if spellings else name,
                tag=spellings[name] if spellings else None,
                trend=float(trends[column]),
                documents=int(held[row, column]),
                expected=round(float(expected[row, column]), 1),
                since=since if is_time(np.array(since)) else None,
            )
        )
    return found
