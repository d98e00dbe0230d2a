"""A model between two refits: new tags get vectors, and the centres follow the stream."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, looked_up, padded
from tagsim_core.geometry import lengths, tally, unit, weighted
from tagsim_core.model import MAX_NUMBERS, MIN_WIDTH, Assignments, Model
from tagsim_core.sums import group_sums, product
from tagsim_core.tagsets import TagSets
from tagsim_core.vocabulary import Vocabulary

# Room for the vectors of new tags. When it is full, further ones wait for the next refit.
SPARE_NUMBERS = MAX_NUMBERS // 4


class OnlineModel:
    """Works on the tag ids of a vocabulary that may grow, but must keep its numbering."""

    def __init__(self, model: Model, vocabulary: Vocabulary) -> None:
        self.fitted = model
        """Its centres and masses move, by replacement. Its tags stay."""
        self._vocabulary = vocabulary
        self._new_tags: list[str] = []
        self._vectors, self._weights = model.vectors, model.tag_weights
        ids = vocabulary.find(model.tags)
        self._rows = np.full(len(vocabulary), -1, np.int32)
        self._rows[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        # Tags that the vocabulary has evicted, or has yet to meet again during a recovery.
        absent = np.flatnonzero(ids < 0)
        self._absent = Vocabulary(map(model.tags.__getitem__, absent.tolist()))
        self._absent_rows = absent.astype(np.int32)

    def rows(self) -> Ints:
        """By tag id: the row of its vector, or -1."""
        if len(self._rows) < len(self._vocabulary):
            arrived = self._vocabulary.spellings[len(self._rows) :]
            if len(self._absent):
                self._rows = np.append(self._rows, self._find_absent(arrived))
            self._rows = padded(self._rows, len(self._vocabulary), -1)
        return self._rows

    def predict(self, tags: TagSets) -> Assignments:
        documents = tags.matrix(self._find(tags.spellings), len(self._weights))
        documents.data = self._weights[documents.indices]
        return self.fitted.assignments(*self.fitted.locate(product(documents, self._vectors)))

    def predict_one(self, tags: Sequence[str]) -> int:
        """The same cluster as `predict` gives, without the fixed cost of a sparse matrix."""
        rows = sorted(set(self._find(tags).tolist()) - {-1})
        if not rows:
            return -1
        point = self._weights.take(rows) @ self._vectors.take(rows, axis=0)
        row = self.fitted.locate(point[None])[0][0]
        return -1 if row < 0 else int(self.fitted.ids[row])

    def learn(self, documents: csr_array, fading: float) -> Assignments:
        """Assign documents, and move each centre to the mean of its faded mass and its new ones."""
        model = self.fitted
        points = self._points(documents)
        self._place_new_tags(documents, points)
        groups, similarities = model.locate(points)
        pulls = 1 / lengths(points) if model.metric == "cosine" else np.ones(len(points))
        if (count := len(model.ids)) > 0:
            arrivals = tally(groups, count)
            masses = model.masses * fading + arrivals
            drag = group_sums(points, groups, pulls, count) - arrivals[:, None] * model.centres
            centres = (model.centres + drag / np.maximum(masses, 1)[:, None]).astype(np.float32)
            self.fitted = replace(model, centres=centres, masses=masses)
        return model.assignments(groups, similarities)

    def frozen(self) -> Model:
        """With the new tags. Their rows are never written again, so they can be shared."""
        tags = self.fitted.tags + self._new_tags
        vectors, weights = self._vectors[: len(tags)], self._weights[: len(tags)]
        return replace(self.fitted, tags=tags, vectors=vectors, tag_weights=weights)

    def _find(self, spellings: Collection[str]) -> Ints:
        ids = self._vocabulary.find(spellings)
        rows = np.where(ids < 0, ids, self.rows()[ids]) if len(self._vocabulary) else ids
        if len(self._absent):
            rows = np.maximum(rows, self._find_absent(spellings))
        return rows

    def _find_absent(self, spellings: Collection[str]) -> Ints:
        return looked_up(self._absent_rows, self._absent.find(spellings))

    def _points(self, documents: csr_array) -> Floats:
        return product(weighted(documents, self.rows(), self._weights), self._vectors)

    def _place_new_tags(self, documents: csr_array, points: Floats) -> None:
        """Put each new tag where its documents lie, and add it to their points."""
        unknown = np.flatnonzero(self._rows[documents.indices] < 0)
        used, width = len(self.fitted.tags) + len(self._new_tags), points.shape[1]
        room = (MAX_NUMBERS + SPARE_NUMBERS) // max(width, MIN_WIDTH) - used
        if not len(unknown) or not width or room <= 0:
            return
        holders = np.searchsorted(documents.indptr, unknown, side="right") - 1
        tags, columns = np.unique(documents.indices[unknown], return_inverse=True)
        ones = np.ones(len(unknown), np.float32)
        holding = csr_array((ones, (columns, holders)), (len(tags), len(points)))
        vectors = unit(product(holding, points))
        found = np.flatnonzero(lengths(vectors) > 0.5)[:room]
        if not len(found):
            return
        if used + len(found) > len(self._vectors):
            # Untouched pages cost nothing, so this is sized once for the cap.
            grown = np.empty((used + room, width), np.float32)
            grown[:used] = self._vectors
            self._vectors = grown
            self._weights = padded(self._weights, len(grown), self._weights.max())
        new = np.arange(used, used + len(found), dtype=np.int32)
        self._vectors[new], self._rows[tags[found]] = vectors[found], new
        self._new_tags += map(self._vocabulary.spellings.__getitem__, tags[found].tolist())
        changed = np.unique(holders)
        points[changed] = self._points(documents[changed])
