"""The records that tagsim emits about stories."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap
from math import inf, isfinite
from typing import Any, Literal

import msgspec
import numpy as np

from tagsim.outputs import utc
from tagsim_core.arrays import Ints
from tagsim_core.queries.stories import Story, StoryList
from tagsim_core.queries.summary import WeightedTag

StoryEvent = Literal["created", "updated", "merged", "ended"]


@dataclass(frozen=True)
class DatedStory(Story):
    """A narrow group of documents about one thing, with the times of its first and its last."""

    first_time: datetime | None
    last_time: datetime | None


class StoryUpdate(msgspec.Struct, omit_defaults=True):
    event: StoryEvent
    story: int
    label: str
    size: int
    trend: float
    cluster: int | None
    tags: list[WeightedTag]
    first_time: datetime | None
    last_time: datetime | None
    time: datetime
    into: int | None = None


def dated_stories(stories: StoryList, rows: Ints) -> list[DatedStory]:
    return list(starmap(DatedStory, _dated_fields(stories, rows)))


def story_updates(before: StoryList, after: StoryList, time: float) -> list[StoryUpdate]:
    """What to tell someone who knows `before`.

    Every merge is told, even of a story that was never listed, because assignments have named it.
    """
    announced = {int(before.ids[row]): row for row in np.flatnonzero(before.listed).tolist()}

    now = utc(time)

    def updates(event: StoryEvent, rows: Ints) -> list[StoryUpdate]:
        told = ((event, *fields, now) for fields in _dated_fields(after, rows))
        return list(starmap(StoryUpdate, told))

    def last_update(id: int, into: int | None) -> StoryUpdate:
        # Without tags, since a compacted topic keeps it, and its documents may have been deleted.
        size, cluster, times = 0, -1, [inf, inf]
        if (row := announced.get(id)) is not None:
            size, cluster = int(before.sizes[row]), int(before.clusters[row])
            times = before.times[row].tolist()
        event: StoryEvent = "merged" if into else "ended"
        home, (first, last) = cluster if cluster >= 0 else None, map(_date, times)
        return StoryUpdate(event, id, "", size, 1.0, home, [], first, last, now, into)

    created, updated = after.changed(before)
    # By id and not by count, since a recovery does not repeat the merge of a story that it has
    # already ended. Those before the first known one are older than `before` remembers.
    new = ~np.isin(after.merged, before.merged)
    if not new.all():
        new[: new.argmin()] = False
    merges = dict(zip(after.merged[new].tolist(), after.into[new].tolist(), strict=True))
    ended = sorted(announced.keys() - merges.keys() - set(after.ids.tolist()))
    return [
        *updates("created", created),
        *(last_update(id, merges.get(id)) for id in [*merges, *ended]),
        *updates("updated", updated),
    ]


def _dated_fields(stories: StoryList, rows: Ints) -> Iterator[tuple[Any, ...]]:
    times = stories.times[rows].tolist()
    for fields, (first, last) in zip(stories.fields(rows), times, strict=True):
        yield *fields, _date(first), _date(last)


def _date(time: float) -> datetime | None:
    return utc(time) if isfinite(time) else None
