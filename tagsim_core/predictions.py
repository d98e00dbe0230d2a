"""Where the latest model puts remembered documents, worked out once for each."""

from collections.abc import Callable

import numpy as np

from tagsim_core.arrays import Ints, padded
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.model import Assignments, Model
from tagsim_core.tagsets import TagSets

_UNKNOWN = -2
_FIRST_TAGS = 64


class Predictions:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._clusters: Ints = np.zeros(0, np.int32)
        """By row of the corpus's table."""
        self._under: tuple[int, int] | None = None
        self._issued = 0

    def of(self, rows: Ints, model: Model, predict: Callable[[TagSets], Assignments]) -> Ints:
        corpus = self._corpus
        if self._under != (under := (model.number, corpus.compactions)):
            self._under, self._clusters = under, self._clusters[:0]
        clusters = self._clusters = padded(self._clusters, len(corpus.table), _UNKNOWN)
        # A new cluster can take only the documents that hold one of its tags.
        young = [one for one in model.clusters.young if one.cluster >= self._issued]
        if tags := [tag for one in young for tag in one.tags]:
            clusters[corpus.ruled.holding(tags)[0]] = _UNKNOWN
        self._issued = len(model.successors)
        if len(unknown := rows[clusters[rows] == _UNKNOWN]):
            clusters[unknown] = predict(corpus.tags_of(unknown, _FIRST_TAGS)).clusters
        return clusters[rows]
