"""A model between two refits: new tags get vectors, and the centres follow the stream."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, found_at, looked_up, padded, rows_of
from tagsim_core.clustering.young import Young
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.corpus.vocabulary import MAX_NEW_TAGS, Vocabulary
from tagsim_core.embedding.space import MAX_NUMBERS, Spelled, room_for_tags
from tagsim_core.kernels.geometry import lengths, tally, unit
from tagsim_core.kernels.sums import add_to_groups, group_sums
from tagsim_core.model import Assignments, Model
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts
from tagsim_core.words import Words

# Room for the vectors of new tags. When it is full, further ones wait for the next refit.
SPARE_NUMBERS = MAX_NUMBERS // 4


@dataclass(frozen=True)
class Placement:
    """An online model at one moment, by the corpus's tag ids. Any thread may read it."""

    fitted: Model
    rows: Ints
    """By tag id: the row of its vector, or -1. The last is -1, for a tag that was evicted."""
    new_vectors: Floats
    new_weight: float
    add_up: Callable[[Ints, Ints], Floats]
    spelled: Spelled

    def points(self, table: DocumentTable, rows: Ints) -> Floats:
        tags, bounds = table.tags(rows)
        space, found = self.fitted.space, self.rows[tags]
        points, unknown = self.add_up(found, bounds), np.flatnonzero((found < 0) & (tags >= 0))
        points = space.with_unknown(points, tags[unknown], rows_of(unknown, bounds), self.spelled)
        return space.with_words(points, table.words(rows))

    def centres(self, clusters: Ints) -> Floats:
        """Those of these ids, at length 1. Zero for one that is young, or not live."""
        return unit(looked_up(self.fitted.centres, found_at(self.fitted.ids, clusters), 0))

    def cosines(self, points: Floats, clusters: Ints) -> Floats:
        """Each point's with the centre of its cluster, or with the nearest part of a merged one."""
        along, parts = np.vecdot(points, self.centres(clusters)), self.fitted.clusters.parts
        if len(merged := np.flatnonzero(np.isin(clusters, parts.owners))):
            own = clusters[merged, None] == parts.owners
            along[merged] = np.where(own, points[merged] @ unit(parts.centres).T, -1).max(axis=1)
        cosines: Floats = along / lengths(points)
        return cosines


class OnlineModel:
    """Works on the tag ids of a vocabulary that may grow. After an eviction, see `renumbered`."""

    def __init__(self, model: Model, vocabulary: Vocabulary) -> None:
        self.fitted = model
        """Its centres and masses move, by replacement. Its tags stay."""
        self._vocabulary, self._space = vocabulary, model.space
        self._new_tags: list[str] = []
        self._new_vectors = model.vectors[:0]
        """Apart from the model's, which are too many to copy. Their rows come after those."""
        self._new_weight = model.space.max_weight
        tags = Texts.of(model.tags)
        ids = vocabulary.find(tags)
        self._rows = np.full(len(vocabulary), -1, np.int32)
        self._rows[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        # Tags that the vocabulary has evicted, or has yet to meet again during a recovery.
        absent = np.flatnonzero(ids < 0)
        self._absent = Vocabulary(tags.take(absent))
        self._absent_rows = absent.astype(np.int32)
        self.add_young([])

    def rows(self) -> Ints:
        """By tag id: the row of its vector, or -1."""
        if arrived := len(self._vocabulary) - len(self._rows):
            returned = self._absent.find_last_added(self._vocabulary, arrived)
            self._rows = np.append(self._rows, looked_up(self._absent_rows, returned))
        return self._rows

    @property
    def absent_size(self) -> int:
        """The bytes of the tags that have a vector but have left the vocabulary."""
        return self._absent.size

    def renumbered(self, vocabulary: Vocabulary, new_ids: Ints) -> "OnlineModel":
        """What takes this one's place once tag `t` is `new_ids[t]` of a new vocabulary."""
        rows, later = self.rows(), copy(self)
        evicted = np.flatnonzero((new_ids < 0) & (rows >= 0))
        for start in range(0, len(evicted), MAX_NEW_TAGS):
            tags = evicted[start : start + MAX_NEW_TAGS]
            absent = later._absent.add(self._vocabulary.spellings.texts(tags))
            later._absent_rows = padded(later._absent_rows, len(later._absent))
            later._absent_rows[absent[absent >= 0]] = rows[tags[absent >= 0]]
        later._vocabulary, later._rows = vocabulary, rows[new_ids >= 0]
        later.add_young([])
        return later

    def add_young(self, young: list[Young]) -> None:
        self.fitted = self.fitted.with_young(young)
        self._claims = self.fitted.clusters.claims(self._vocabulary.find)

    def predict(self, tags: TagSets) -> Assignments:
        tags = self.fitted.rules.apply(tags)
        rows = self._find(tags.spellings)
        return self.fitted.predict_by(tags, rows, self._points, self._vocabulary, self._claims)

    def predict_one(self, tags: Sequence[str]) -> int:
        """The same cluster as `predict` gives, without the fixed cost of a sparse matrix."""
        tags = self.fitted.rules.renamed(tags) if self.fitted.rules else tags
        clusters, spellings = self.fitted.clusters, list(dict.fromkeys(tags))
        found = self._find(spellings).tolist()
        rows, unknown = [row for row in dict.fromkeys(found) if row >= 0], found.count(-1)
        if unknown and self._space.projection:
            return int(self.predict(TagSets.of([tags])).clusters[0])
        if self._claims:
            own, length = np.unique(self._vocabulary.find(spellings)), len(rows) + unknown
            bounds, lengths = np.array([0, len(own)]), np.array([length])
            if (young := self._claims.assign(own, bounds, lengths)[0][0]) >= 0:
                return int(young)
        if not rows or unknown - len(rows) > clusters.max_unknown:
            return -1
        point = self._points(np.array(rows, np.int32), np.array([0, len(rows)], np.int32))
        row = clusters.locate_one(point[0])
        return -1 if row < 0 else int(self.fitted.ids[row])

    def learn(
        self, documents: csr_array, words: Words | None, new: Flags, fading: float
    ) -> Assignments:
        """Assign documents, and move each centre to the mean of its faded mass and `new` ones."""
        claimed = self.claimed(documents)

        def step(tags: Ints, bounds: Ints, part: slice) -> tuple[Ints, Floats, Floats]:
            rows = self.rows().take(tags)
            points, unknown = self._points(rows, bounds), np.flatnonzero(rows < 0)
            sightings, holders = tags[unknown], rows_of(unknown, bounds)
            refused = self.fitted.clusters.unexplained(holders, bounds)
            if claimed:
                refused |= claimed[0][part] >= 0
            # Before new tags are placed, since they would agree with whatever came with them.
            coherences = self.fitted.coherence(points, rows, bounds)
            self._place_new_tags(sightings, holders, points, refused)
            left = self._rows[sightings] < 0
            points = self._space.with_unknown(points, sightings[left], holders[left], self._spelled)
            points = self._space.with_words(points, words and words.take(part))
            points[refused] = 0
            groups, similarities, confidences = self.fitted.locate(points, coherences)
            self._move_centres(points, np.where(new[part], groups, -1), 1 if part.start else fading)
            return groups, similarities, confidences

        return self.fitted.assign(documents, step, claimed)

    def claimed(self, documents: csr_array) -> tuple[Ints, Floats, Floats] | None:
        """The young cluster that takes each document, or -1, its similarity and its confidence."""
        bounds = documents.indptr
        if not self._claims:
            return None
        return self._claims.assign(documents.indices, bounds, np.diff(bounds))

    def placement(self) -> Placement:
        rows, new = np.append(self.rows(), np.int32(-1)), self._new_vectors[: len(self._new_tags)]
        return Placement(self.fitted, rows, new, self._new_weight, self._points, self._spelled)

    def frozen(self) -> Model:
        """With the new tags."""
        space, tags = self._space, self._space.tags + self._new_tags
        if not self._new_tags:
            return self.fitted
        vectors = np.concatenate([space.vectors, self._new_vectors[: len(self._new_tags)]])
        weights = padded(space.weights, len(tags), self._new_weight)
        space = replace(space, tags=tags, vectors=vectors, weights=weights)
        return replace(self.fitted, space=space)

    def _find(self, spellings: Collection[str]) -> Ints:
        ids = self._vocabulary.find(spellings)
        rows = np.where(ids < 0, ids, self.rows()[ids]) if len(self._vocabulary) else ids
        if len(self._absent):
            rows = np.maximum(rows, looked_up(self._absent_rows, self._absent.find(spellings)))
        return rows

    def _spelled(self, tags: Ints) -> list[str]:
        return self._vocabulary.spellings.take(tags)

    def _points(self, rows: Ints, bounds: Ints) -> Floats:
        points, old = self._space.points(rows, bounds), len(self._space.tags)
        if len(new := np.flatnonzero(rows >= old)):
            self._add_new(points, self._new_vectors[rows[new] - old], rows_of(new, bounds))
        return points

    def _add_new(self, points: Floats, vectors: Floats, holders: Ints) -> None:
        add_to_groups(points, vectors, holders, np.full(len(holders), self._new_weight))

    def _move_centres(self, points: Floats, groups: Ints, fading: float) -> None:
        clusters, count = self.fitted.clusters, len(self.fitted.ids)
        if not count:
            return
        pulls = 1 / lengths(points) if clusters.metric == "cosine" else np.ones(len(points))
        arrivals = tally(groups, count)
        masses = clusters.masses * fading + arrivals
        drag = group_sums(points, groups, pulls, count) - arrivals[:, None] * clusters.centres
        centres = (clusters.centres + drag / np.maximum(masses, 1)[:, None]).astype(np.float32)
        clusters = replace(clusters, centres=centres, masses=masses)
        self.fitted = replace(self.fitted, clusters=clusters)

    def _place_new_tags(
        self, sightings: Ints, holders: Ints, points: Floats, refused: Flags
    ) -> None:
        """Put each new tag where its documents lie, and add it to their points.

        It gets no place unless most of them fit a centre by their other tags, or by an encoder.
        """
        old, used, width = len(self._space.tags), len(self._new_tags), points.shape[1]
        room = room_for_tags(MAX_NUMBERS + SPARE_NUMBERS, width) - old - used
        if not len(sightings) or not width or room <= 0:
            return
        tags, columns = np.unique(sightings, return_inverse=True)
        places = self._space.with_unknown(points, sightings, holders, self._spelled)
        # Chosen before their vectors are made, since a batch can hold millions of new tags.
        votes = np.where(refused, -1, lengths(places) > 1e-9)[holders]
        found = np.flatnonzero(np.bincount(columns, votes) > 0)[:room]
        self._rows[tags[found]] = old + used + np.arange(len(found))
        placed = np.flatnonzero(self._rows[sightings] >= 0)
        groups, holders = self._rows[sightings[placed]] - old - used, holders[placed]
        vectors = unit(group_sums(places[holders], groups, np.ones(len(placed)), len(found)))
        if used + len(found) > len(self._new_vectors):
            self._new_vectors = padded(self._new_vectors, 2 * used + len(found))
        self._new_vectors[used : used + len(found)] = vectors
        self._new_tags += self._spelled(tags[found])
        self._add_new(points, vectors[groups], holders)
