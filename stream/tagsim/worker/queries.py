"""Every question that can be put to a model, for HTTP and the command line alike.

A method under `@read` is a route. Its signature and first line make the API's description.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from msgspec import Meta

from tagsim.errors import TagsimError
from tagsim.outputs import Update, utc
from tagsim.story_outputs import DatedStory, dated_story
from tagsim.worker.recent import Recent, RecentDocument
from tagsim.worker.role import Role
from tagsim_core.queries.groups import Group, grouped
from tagsim_core.queries.periods import STEP, cluster_history
from tagsim_core.queries.rates import RISING
from tagsim_core.queries.related import Suggestion, TagReport
from tagsim_core.queries.summary import Cluster
from tagsim_core.tagsets import TagSets

Id: TypeAlias = Annotated[int, Meta(ge=0)]
Limit: TypeAlias = Annotated[int, Meta(ge=1, le=1000)]
Tags: TypeAlias = Annotated[list[str], Meta(min_length=1)]
Step: TypeAlias = Annotated[str, Meta(pattern=f"^{STEP}$", description="10m, 1h, 1d, 1w, 1mo")]
Query = TypeVar("Query", bound=Callable[..., Awaitable[Any]])

READS: dict[str, tuple[str, Callable[..., Awaitable[Any]]]] = {}
"""By path: the operation's name, and the method."""

PERIODS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo"}
MAX_POINTS = 50_000


class QueryError(TagsimError):
    """A question without an answer, and the HTTP status that says why."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class ClusterDetail(Cluster):
    """A cluster, and the documents that this worker last assigned to it, newest first."""

    recent: list[RecentDocument]


@dataclass(frozen=True)
class Point:
    time: datetime
    documents: int


@dataclass(frozen=True)
class ClusterHistory:
    """The periods in which a cluster got documents, oldest first."""

    cluster: int
    step: str
    points: list[Point]


@dataclass(frozen=True)
class Riser:
    """A cluster or a tag that has `documents` from `since` on, where `expected` would be usual."""

    since: datetime | None
    cluster: int | None
    tag: str | None
    label: str
    trend: float
    documents: int
    expected: float


@dataclass(frozen=True)
class Suggestions:
    """Where a tag set would go, and the tags that it lacks."""

    cluster: int | None
    similarity: float
    confidence: float
    suggestions: list[Suggestion]


def read(path: str, name: str) -> Callable[[Query], Query]:
    def register(method: Query) -> Query:
        READS[path] = name, method
        return method

    return register


@dataclass(frozen=True)
class Queries:
    """Any method may raise `QueryError`. Slow ones work in a thread."""

    role: Role
    renamed: Callable[[Sequence[str]], list[str]]
    """Applies the input's aliases and ignored tags."""
    recent: Recent

    @read("/api/clusters", "listClusters")
    async def clusters(self) -> list[Cluster]:
        """The live clusters, largest first"""
        return self.role.clusters()

    @read("/api/clusters/{id}", "getCluster")
    async def cluster(self, id: Id, limit: Limit = 20) -> ClusterDetail:
        """A cluster, or the one that it was merged into"""
        found = self._successor(id)
        recent = self.recent.of(found.cluster, self.role.model, limit)
        return ClusterDetail(**vars(found), recent=recent)

    @read("/api/clusters/{id}/history", "getHistory")
    async def history(self, id: Id, step: Step | None = None) -> ClusterHistory:
        """A cluster's documents by period, with those of the clusters merged into it"""
        cluster, model, history = self._successor(id).cluster, self.role.model, self.role.history()
        step, times, counts = await asyncio.to_thread(
            cluster_history, history, model, cluster, step
        )
        if len(times) > MAX_POINTS:
            raise QueryError(400, f"there are over {MAX_POINTS:,} periods: choose a longer step")
        points = [Point(*point) for point in zip(map(utc, times), counts.tolist(), strict=True)]
        return ClusterHistory(cluster, step, points)

    @read("/api/stories", "listStories")
    async def stories(self, cluster: Id | None = None, limit: Limit = 100) -> list[DatedStory]:
        """The stories that have gathered support: the rising ones first, and then by size"""
        stories = self.role.stories()
        rows = stories.ranked()
        if cluster is not None:
            rows = rows[stories.clusters[rows] == self._successor(cluster).cluster]
        return [dated_story(stories, row) for row in rows[:limit]]

    @read("/api/stories/{id}", "getStory")
    async def story(self, id: Id) -> DatedStory:
        """A story of any size, or the one that it was merged into"""
        stories = self.role.stories()
        if (row := stories.row_of(id)) is not None:
            return dated_story(stories, row)
        if 0 < id < stories.next_id:
            raise QueryError(410, f"story {id} is not open")
        raise QueryError(404, "no story is known to have had this id")

    @read("/api/trends", "listTrends")
    async def trends(
        self, by: Literal["hour", "day", "week", "month"] | None = None, limit: Limit = 10
    ) -> list[Riser]:
        """The clusters and then the tags that are rising, or that rose in each period"""
        model = self.role.model
        if by:
            found = await asyncio.to_thread(self.role.archive().risers, PERIODS[by], limit)
        else:
            rising = [one for one in self.role.trends() if one.trend >= RISING]
            found = [one for one in rising if not one.tag][:limit]
            found += [one for one in rising if one.tag][:limit]
        labels = dict(zip(model.ids.tolist(), model.labels, strict=True))
        return [
            Riser(since, one.cluster, one.tag, label, one.trend, one.documents, one.expected)
            for one in found
            for since in [None if one.since is None else utc(one.since)]
            if (label := one.tag or labels.get(one.cluster))
        ]

    @read("/api/tree", "getTree")
    async def tree(self) -> list[Group]:
        """The clusters gathered into broader groups, largest first"""
        return await asyncio.to_thread(grouped, self.role.model, self.role.clusters())

    @read("/api/events", "listEvents")
    async def events(self) -> list[Update]:
        """The latest births, merges, splits and retirements, newest first"""
        return self.role.head.events[::-1]

    @read("/api/tags/{tag}", "getTag")
    async def tag(self, tag: str, limit: Limit = 20) -> TagReport:
        """A tag's count and nearest tags"""
        neighbours, names = self.role.neighbours(), self.renamed([tag])
        if names and (report := await asyncio.to_thread(neighbours.report, names[0], limit)):
            return report
        raise QueryError(404, f"No document holds the tag {tag}.")

    @read("/api/suggest", "suggestTags")
    async def suggest(self, tag: Tags, limit: Limit = 10) -> Suggestions:
        """A tag set's cluster and the tags that go with it; learns nothing"""
        tags = self.renamed(tag)
        found = self.role.predict(TagSets.of([tags]))
        return Suggestions(
            cluster=int(found.clusters[0]) if found.clusters[0] >= 0 else None,
            similarity=round(float(found.similarities[0]), 4),
            confidence=round(float(found.confidences[0]), 4),
            suggestions=await asyncio.to_thread(self.role.neighbours().suggestions, tags, limit),
        )

    def _successor(self, id: int) -> Cluster:
        successors = self.role.model.successors
        if id >= len(successors):
            raise QueryError(404, "no cluster has had this id")
        for cluster in self.role.clusters():
            if cluster.cluster == successors[id]:
                return cluster
        raise QueryError(410, f"cluster {id} was retired")
