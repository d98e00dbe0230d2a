"""Every question that can be put to a model, for HTTP and the command line alike.

A method under `@read` is a route. Its signature and first line make the API's description.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np
from msgspec import Meta

from tagsim.errors import TagsimError
from tagsim.outputs import Update, utc
from tagsim.story_outputs import DatedStory, dated_stories
from tagsim.worker.answers import (
    ClusterDetail,
    ClusterHistory,
    FoundTag,
    FoundTags,
    Overview,
    Periods,
    Point,
    Riser,
    Suggestions,
    TagDetail,
    Timeline,
)
from tagsim.worker.delivery import Unavailable
from tagsim.worker.encoding import Encoding
from tagsim.worker.leader import Leader
from tagsim.worker.map import ClusterMap, MapCache
from tagsim.worker.role import Role
from tagsim_core.learner import Learner
from tagsim_core.queries import remembered
from tagsim_core.queries.corrections import Corrections, Rule
from tagsim_core.queries.documents import Catalogue
from tagsim_core.queries.groups import Group, grouped
from tagsim_core.queries.periods import STEP, Archive, History, burst_of, by_period, cluster_history
from tagsim_core.queries.rates import RISING
from tagsim_core.queries.summary import Cluster
from tagsim_core.queries.synonyms import Synonym
from tagsim_core.spelling import tag_key
from tagsim_core.tagsets import TagSets

Id: TypeAlias = Annotated[int, Meta(ge=0)]
Limit: TypeAlias = Annotated[int, Meta(ge=1, le=1000)]
Tags: TypeAlias = Annotated[list[str], Meta(min_length=1)]
Step: TypeAlias = Annotated[str, Meta(pattern=f"^{STEP}$", description="10m, 1h, 1d, 1w, 1mo")]
Query = TypeVar("Query", bound=Callable[..., Awaitable[Any]])

READS: dict[str, tuple[str, Callable[..., Awaitable[Any]]]] = {}
"""By path: the operation's name, and the method."""

PERIODS = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo"}
# A cluster or a tag is given without its documents if a follower takes longer to load them.
DOCUMENTS_WAIT_SECONDS = 2.0
MAX_POINTS = 50_000


class QueryError(TagsimError):
    """A question without an answer, and the HTTP status that says why."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def read(path: str, name: str) -> Callable[[Query], Query]:
    def register(method: Query) -> Query:
        READS[path] = name, method
        return method

    return register


@dataclass(frozen=True)
class Queries:
    """Any method may raise `QueryError`. Slow ones work in a thread."""

    role: Role
    renamed_by_options: Callable[[Sequence[str]], list[str]]
    """Applies the input's aliases and ignored tags."""
    encoding: Encoding | None = None
    """A service's. Elsewhere the model encodes new tags itself."""
    maps: MapCache = field(default_factory=MapCache)

    @read("/api/overview", "getOverview")
    async def overview(self) -> Overview:
        """The stream's totals, and when its last document came"""
        learner, arrival = self._learner, self.role.head.last_document
        documents = (learner or self.role).documents
        reached = learner.document_time if learner else None
        return Overview(
            documents=documents,
            unassigned=documents - sum(cluster.size for cluster in self.role.clusters()),
            remembered=len(remembered.live_rows(learner)) if learner else None,
            tags=len(self.role.model.tags),
            last_arrival=utc(arrival) if arrival else None,
            document_time=None if reached is None else utc(reached),
        )

    @read("/api/clusters", "listClusters")
    async def clusters(self) -> list[Cluster]:
        """The live clusters, largest first"""
        return self.role.clusters()

    @read("/api/clusters/{id}", "getCluster")
    async def cluster(self, id: Id, limit: Limit = 20) -> ClusterDetail:
        """A cluster, or the one that it was merged into"""
        found, recent = self._successor(id), []
        with suppress(TimeoutError, Unavailable):
            catalogue = await asyncio.wait_for(self.catalogue(), DOCUMENTS_WAIT_SECONDS)
            page = await asyncio.to_thread(
                catalogue.of_cluster, found.cluster, "newest", limit, None
            )
            recent = page["documents"]
        return ClusterDetail(**vars(found), recent=recent)

    @read("/api/clusters/{id}/history", "getHistory")
    async def history(self, id: Id, step: Step | None = None) -> ClusterHistory:
        """A cluster's documents by period, with those of the clusters merged into it"""
        history = (await self.role.learner()).history()
        cluster, model = self.live_id(id), self.role.model
        own = await asyncio.to_thread(cluster_history, history, model, cluster)
        return ClusterHistory(**vars(await _timeline(own, step)), cluster=cluster)

    @read("/api/stories", "listStories")
    async def stories(self, cluster: Id | None = None, limit: Limit = 100) -> list[DatedStory]:
        """The stories that have gathered support: the rising ones first, and then by size"""
        stories = self.role.stories()
        rows = stories.ranked()
        if cluster is not None:
            rows = rows[stories.clusters[rows] == self.live_id(cluster)]
        return dated_stories(stories, rows[:limit])

    @read("/api/stories/{id}", "getStory")
    async def story(self, id: Id) -> DatedStory:
        """A story of any size, or the one that it was merged into"""
        stories = self.role.stories()
        if (row := stories.row_of(id)) is not None:
            return dated_stories(stories, np.array([row]))[0]
        if 0 < id < stories.next_id:
            raise QueryError(410, f"story {id} is not open")
        raise QueryError(404, "no story is known to have had this id")

    @read("/api/stories/{id}/history", "getStoryHistory")
    async def story_history(self, id: Id, step: Step | None = None) -> Timeline:
        """A story's remembered documents by period"""
        story, learner = (await self.story(id)).story, await self.role.learner()
        return await _timeline(remembered.story_history(learner, story), step)

    @read("/api/trends", "listTrends")
    async def trends(
        self, by: Literal["hour", "day", "week", "month"] | None = None, limit: Limit = 10
    ) -> list[Riser]:
        """The clusters and then the tags that are rising, or that rose in each period"""
        model = self.role.model
        if by:
            archive = Archive.of(await self.role.learner())
            found = await asyncio.to_thread(archive.risers, PERIODS[by], limit)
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

    @read("/api/map", "getMap")
    async def map(self) -> ClusterMap:
        """The clusters on a plane"""
        return await self.maps.of(self.role.model)

    @read("/api/events", "listEvents")
    async def events(self) -> list[Update]:
        """The latest births, merges, splits and retirements, newest first"""
        return self.role.head.events[::-1]

    @read("/api/tags", "findTags")
    async def tags(self, q: str = "", limit: Limit = 20) -> FoundTags:
        """The tags that hold a text: the one that is the text first, and then the commonest"""
        matching = self.role.neighbours().matching
        counted = await asyncio.to_thread(matching, q, self.renamed([q]), limit)
        return FoundTags(self._found(counted, self._learner))

    @read("/api/tags/{tag}/history", "getTagHistory")
    async def tag_history(self, tag: str, step: Step | None = None) -> Timeline:
        """A tag's remembered documents by period"""
        names, learner = self.renamed([tag]), await self.role.learner()
        if not self.role.neighbours().knows(names):
            raise _unknown_tag(tag, names)
        return await _timeline(remembered.tag_history(learner, names[0]), step)

    @read("/api/tags/{tag}/rule", "getRule")
    async def rule(self, tag: str) -> Rule:
        """Whether a tag is ignored, or read as another"""
        return Rule.of(tag_key(tag), self.role.head.curation)

    @read("/api/tags/{tag}", "getTag")
    async def tag(self, tag: str, limit: Limit = 20) -> TagDetail:
        """A tag's count and nearest tags"""
        neighbours, names = self.role.neighbours(), self.renamed([tag])
        if names and (report := await asyncio.to_thread(neighbours.report, names[0], limit)):
            learner = None
            with suppress(TimeoutError, Unavailable):
                learner = await asyncio.wait_for(self.role.learner(), DOCUMENTS_WAIT_SECONDS)
            [found] = self._found([(report.tag, report.count)], learner)
            return TagDetail(**vars(found), related=report.related)
        raise _unknown_tag(tag, names)

    @read("/api/suggest", "suggestTags")
    async def suggest(self, tag: Tags, limit: Limit = 10) -> Suggestions:
        """A tag set's cluster and the tags that go with it; learns nothing"""
        tags, neighbours = self.renamed(tag), self.role.neighbours()
        if self.encoding:
            await self.encoding.prepare(self.role.model, TagSets.of([tags]))
        found = self.role.predict(TagSets.of([tags]))
        return Suggestions(
            cluster=int(found.clusters[0]) if found.clusters[0] >= 0 else None,
            similarity=round(float(found.similarities[0]), 4),
            confidence=round(float(found.confidences[0]), 4),
            suggestions=await asyncio.to_thread(neighbours.suggestions, tags, limit),
            unknown=[
                one for one in dict.fromkeys(tag) if not neighbours.knows(self.renamed([one]))
            ],
        )

    async def catalogue(self) -> Catalogue:
        learner = await self.role.learner()
        return Catalogue.of(learner, self.role.model.successors, self.role.uncommitted)

    def live_id(self, id: int) -> int:
        """That of the cluster, or of the one that it was merged into."""
        successors = self.role.model.successors
        if id >= len(successors):
            raise QueryError(404, "no cluster has had this id")
        if successors[id] < 0:
            raise QueryError(410, f"cluster {id} was retired")
        return int(successors[id])

    @property
    def _learner(self) -> Learner | None:
        return self.role.state.learner if isinstance(self.role, Leader) else None

    def _found(self, counted: list[tuple[str, float]], learner: Learner | None) -> list[FoundTag]:
        tags = [tag for tag, _ in counted]
        clusters = self.role.predict(TagSets.of([[tag] for tag in tags])).clusters.tolist()
        held = remembered.tag_documents(learner, tags) if learner else [None] * len(tags)
        return [
            FoundTag(tag, count, documents, cluster if cluster >= 0 else None)
            for (tag, count), documents, cluster in zip(counted, held, clusters, strict=True)
        ]

    @read("/api/curation", "getCuration")
    async def curation(self) -> Corrections:
        """The names, pins, merges and rules that are in force"""
        return Corrections.of(self.role.head.curation)

    @read("/api/synonyms", "listSynonyms")
    async def synonyms(self, limit: Annotated[int, Meta(ge=1)] = 200) -> list[Synonym]:
        """Proposed aliases, from spelling and from shared company"""
        return (await asyncio.to_thread(self.role.neighbours().synonyms))[:limit]

    def renamed(self, tags: Sequence[str]) -> list[str]:
        return self.role.model.rules.renamed(self.renamed_by_options(tags))

    def _successor(self, id: int) -> Cluster:
        live = self.live_id(id)
        for cluster in self.role.clusters():
            if cluster.cluster == live:
                return cluster
        raise QueryError(410, f"cluster {id} was retired")


def _unknown_tag(tag: str, names: list[str]) -> QueryError:
    """`names` is what the rules make of the tag."""
    reason = f"No document holds the tag {tag}." if names else f"The tag {tag} is ignored."
    return QueryError(404, reason)


async def _timeline(history: History, step: str | None) -> Timeline:
    whole = await _periods(history, step)
    burst = None if step else await asyncio.to_thread(burst_of, history)
    closer = await _periods(burst, None) if burst else None
    is_closer = closer and closer.step != whole.step
    return Timeline(whole.step, whole.points, closer if is_closer else None)


async def _periods(history: History, step: str | None) -> Periods:
    step, times, counts = await asyncio.to_thread(by_period, history, step)
    if len(times) > MAX_POINTS:
        raise QueryError(400, f"there are over {MAX_POINTS:,} periods: choose a longer step")
    return Periods(step, list(map(Point, map(utc, times), counts.tolist())))
