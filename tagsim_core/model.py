"""All that assigning needs: a tag space, and clusters in it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, looked_up, rows_of
from tagsim_core.clustering.clusters import Clusters
from tagsim_core.clustering.labels import Profile
from tagsim_core.clustering.young import Claims, Young
from tagsim_core.confidence import coherence, confidences
from tagsim_core.corpus.vocabulary import Vocabulary
from tagsim_core.embedding.space import TagSpace
from tagsim_core.options import Options
from tagsim_core.rules import TagRules
from tagsim_core.storage import codec
from tagsim_core.storage.records import ModelRecord
from tagsim_core.stories.changes import StoryChanges
from tagsim_core.tagsets import TagSets

# Points take hundreds of bytes each, so a larger batch is assigned in parts.
ROWS_AT_ONCE = 25_000


@dataclass(frozen=True)
class Assignments:
    """One row a document."""

    clusters: Ints
    """Cluster ids, or -1 where nothing fits."""
    similarities: Floats
    """The cosine between the document and its cluster's centre, or 0 where nothing fits."""
    confidences: Floats
    """From 0 to 1. Low if a document's tags disagree, are unknown, or fit two clusters alike."""
    model: int
    stories: Ints | None = None
    """Story ids, or -1 for a document without terms. None if stories are off."""
    story_changes: StoryChanges | None = None

    def __len__(self) -> int:
        return len(self.clusters)


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and so safe in any thread. The default is model 0, which knows nothing."""

    number: int = 0
    seen: int = 0
    """How many documents the corpus had seen when this was fitted."""
    space: TagSpace = field(default_factory=TagSpace)
    clusters: Clusters = field(default_factory=Clusters)
    rules: TagRules = field(default_factory=TagRules)
    """The aliases and ignored tags under which it was fitted, and under which it assigns."""

    @property
    def tags(self) -> list[str]:
        return self.space.tags

    @property
    def vectors(self) -> Floats:
        return self.space.vectors

    @property
    def ids(self) -> Ints:
        return self.clusters.ids

    @property
    def centres(self) -> Floats:
        return self.clusters.centres

    @property
    def labels(self) -> list[str]:
        return self.clusters.labels

    @property
    def profiles(self) -> list[Profile]:
        return self.clusters.profiles

    @property
    def successors(self) -> Ints:
        return self.clusters.successors

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (bytes(codec.encode(self, ModelRecord)),)

    @cached_property
    def _claims(self) -> tuple[Vocabulary, Claims | None]:
        vocabulary = Vocabulary()
        return vocabulary, self.clusters.claims(vocabulary.add)

    def predict(self, tags: TagSets) -> Assignments:
        """Assign tag sets. Without an encoder, an unknown tag adds nothing to a set's point."""
        tags = self.rules.apply(tags)
        rows = self.space.vocabulary.find(tags.spellings)
        return self.predict_by(tags, rows, self.space.points, *self._claims)

    def points(self, tags: TagSets) -> Floats:
        """Where `predict` puts these tag sets."""
        tags = self.rules.apply(tags)
        documents, known = _with_unknown_columns(tags, self.space.vocabulary.find(tags.spellings))
        columns, bounds = documents.indices, documents.indptr
        found = self.space.points(np.where(columns < known, columns, -1), bounds)
        return self._completed(found, tags, columns - known, bounds, slice(None))

    def predict_by(
        self,
        tags: TagSets,
        rows: Ints,
        points: Callable[[Ints, Ints], Floats],
        vocabulary: Vocabulary,
        claims: Claims | None,
    ) -> Assignments:
        """`points` adds up `rows`, which has one for each spelling. `claims` go by `vocabulary`."""
        documents, known = _with_unknown_columns(tags, rows)

        def locate(columns: Ints, bounds: Ints, part: slice) -> tuple[Ints, Floats, Floats]:
            rows = np.where(columns < known, columns, -1)
            found = points(rows, bounds)
            coherences = self.coherence(found, rows, bounds)
            found = self._completed(found, tags, columns - known, bounds, part)
            found[self.clusters.unexplained(rows_of(np.flatnonzero(rows < 0), bounds), bounds)] = 0
            return self.locate(found, coherences)

        claimed = None
        if claims:
            own = tags.matrix(vocabulary.find(tags.spellings), len(vocabulary))
            claimed = claims.assign(own.indices, own.indptr, np.diff(documents.indptr))
        return self.assign(documents, locate, claimed)

    def coherence(self, points: Floats, rows: Ints, bounds: Ints) -> Floats:
        """How well each document's tags agree. `rows` has them all, with -1 for unknown ones."""
        return coherence(self.space, self.clusters, points, rows, bounds)

    def locate(self, points: Floats, coherences: Floats) -> tuple[Ints, Floats, Floats]:
        """Each point's row of `ids`, or -1, its similarity and its confidence."""
        rows, cosines, rivals = self.clusters.locate(points)
        tuning = self.clusters.tuning.confidence
        return rows, cosines, confidences(coherences, cosines, rivals, tuning)

    def assign(
        self,
        documents: csr_array,
        locate: Callable[[Ints, Ints, slice], tuple[Ints, Floats, Floats]],
        claimed: tuple[Ints, Floats, Floats] | None,
    ) -> Assignments:
        """`locate` is given the tags, bounds and rows of some documents, and finds their centres.

        What the young clusters have `claimed` goes before that.
        """
        found = []
        for start in range(0, documents.shape[0] or 1, ROWS_AT_ONCE):
            bounds = documents.indptr[start : start + ROWS_AT_ONCE + 1]
            tags = documents.indices[bounds[0] : bounds[-1]]
            found.append(locate(tags, bounds - bounds[0], slice(start, start + ROWS_AT_ONCE)))
        rows, similarities, sure = map(np.concatenate, zip(*found, strict=True))
        clusters = looked_up(self.ids, rows)
        if claimed:
            taken = claimed[0] >= 0
            clusters[taken], similarities[taken] = claimed[0][taken], claimed[1][taken]
            sure[taken] = claimed[2][taken]
        return Assignments(clusters, similarities, sure, self.number)

    def under(self, options: Options) -> "Model":
        """Encoding new tags only if the options name its encoder, and allow the wait."""
        projection = self.space.projection
        if not projection:
            return self
        blocking = options.encoder == projection.encoder and not options.live
        space = replace(self.space, projection=replace(projection, blocking=blocking))
        return self if blocking == projection.blocking else replace(self, space=space)

    def with_young(self, young: list[Young]) -> "Model":
        """With these young clusters added or brought up to date. Its number stays."""
        return replace(self, clusters=self.clusters.with_young(young)) if young else self

    def limited_to(self, tags: set[str]) -> "Model":
        """This model without any other tag, in its space or in its labels."""
        known = np.fromiter(map(tags.__contains__, self.tags), bool, len(self.tags))
        if known.all() and not self.clusters.young:
            return self
        clusters = self.clusters.limited_to(tags)
        return replace(self, space=self.space.keeping(known), clusters=clusters)

    def _completed(
        self, points: Floats, tags: TagSets, spellings: Ints, bounds: Ints, part: slice
    ) -> Floats:
        """With this part's unknown tags and words. `spellings` is negative for a known tag."""
        if self.space.projection:
            unknown = np.flatnonzero(spellings >= 0)
            holders, spelled = rows_of(unknown, bounds), tags.spellings.take
            points = self.space.with_unknown(points, spellings[unknown], holders, spelled)
        return self.space.with_words(points, tags.words and tags.words.take(part))


def _with_unknown_columns(tags: TagSets, rows: Ints) -> tuple[csr_array, int]:
    """The sets by these rows, and how many columns those take. Each spelling has one after them."""
    known = rows.max(initial=-1) + 1
    columns = np.where(rows < 0, known + np.arange(len(rows)), rows)
    return tags.matrix(columns, known + len(rows)), known


def _unpickled(data: bytes) -> Model:
    return codec.decode(data, ModelRecord, Model)
