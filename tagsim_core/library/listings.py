"""What a model has found, as records that make a data frame."""

from collections.abc import Collection
from typing import get_args

from tagsim_core.library.columns import Column, batches, id_of, tags_of
from tagsim_core.library.stream import StreamModel
from tagsim_core.queries.documents import Catalogue, Order, StoredDocument
from tagsim_core.queries.related import Neighbours, RelatedTag, Suggestion
from tagsim_core.queries.stories import Story, StoryList, current_stories
from tagsim_core.queries.summary import Cluster, summarise
from tagsim_core.queries.trends import current_trends
from tagsim_core.stories.tracker import StoryTracker


class Listings(StreamModel):
    """Each method first learns the documents that `learn_one` has gathered."""

    _listed: tuple[object, StoryList] | None = None

    def clusters(self) -> list[Cluster]:
        """The live clusters, largest first."""
        learner = self._running.flushed()
        return summarise(learner.model, learner, current_trends(learner).by_cluster)

    def related(self, tag: str, limit: int = 20) -> list[RelatedTag]:
        """The tags that are most similar to a tag, or none if no document holds it."""
        report = self._neighbours().report(tag, _checked(limit))
        return report.related if report else []

    def suggest(self, tags: Collection[str], limit: int = 20) -> list[Suggestion]:
        """More tags for a document that has these."""
        return self._neighbours().suggestions(tags_of(tags), _checked(limit))

    def document(self, id: object) -> StoredDocument | None:
        """A remembered document, with its cluster, story, time and tags."""
        return Catalogue.of(self._running.flushed()).document(id_of(id))

    def documents(
        self, cluster: int, limit: int = 20, order: Order = "typical"
    ) -> list[StoredDocument]:
        """Those of a cluster's documents that have ids. Raises `KeyError` if it is not live."""
        catalogue = Catalogue.of(self._running.flushed())
        if order not in get_args(Order):
            raise ValueError(f"order must be 'typical' or 'newest', got {order!r}")
        if cluster not in self.labels:
            raise KeyError(f"no live cluster has the id {cluster!r}")
        return catalogue.of_cluster(cluster, order, _checked(limit), None)["documents"]

    def similar(self, id: object, limit: int = 10) -> list[StoredDocument]:
        """The documents most like this one. Raises `KeyError` if it is not remembered."""
        catalogue = Catalogue.of(self._running.flushed())
        if (found := catalogue.similar(id_of(id), _checked(limit))) is None:
            raise KeyError(f"no document that was learned with ids has the id {id!r}")
        return found

    def learn_stories(
        self,
        tag_sets: Column,
        *,
        ids: Column | None = None,
        times: Column | None = None,
        words: Column | None = None,
    ) -> list[int | None]:
        """Like `learn_many`, but returns the story that each tag set joined or founded."""
        self._tracker()
        pieces = self._learn(tag_sets, ids, times, words)
        found = (piece.stories for piece in pieces if piece.stories is not None)
        return [id if id >= 0 else None for stories in found for id in stories.tolist()]

    def predict_story(
        self, tags: Collection[str], *, words: Collection[str] | None = None
    ) -> int | None:
        """The story that one tag set would join. Nothing is learned."""
        [document] = batches([tags], None, None, 0, [words])
        story = int(self._tracker().choose(self._running.learner.model.rules.apply_to(document))[0])
        return story if story >= 0 else None

    def story(self, id: int) -> Story | None:
        """A story, or the one that it was merged into. `None` once that has ended."""
        stories = self._story_list()
        return None if (row := stories.row_of(id)) is None else stories.story(row)

    def stories(self) -> list[Story]:
        """The stories that have gathered support: the rising ones first, and then by size."""
        stories = self._story_list()
        return list(map(stories.story, stories.ranked()))

    def _neighbours(self) -> Neighbours:
        learner = self._running.flushed()
        return Neighbours.of(learner, learner.model)

    def _tracker(self) -> StoryTracker:
        if not (tracker := self._running.learner.stories):
            raise ValueError("stories are off: use TagSetKMeans(stories=True)")
        return tracker

    def _story_list(self) -> StoryList:
        self._tracker()
        learner = self._running.learner
        now = learner.seen, learner.model
        if not self._listed or self._listed[0] != now:
            self._listed = now, current_stories(learner)
        return self._listed[1]


def _checked(limit: int) -> int:
    if limit < 1:
        raise ValueError(f"limit must be at least 1, got {limit}")
    return limit
