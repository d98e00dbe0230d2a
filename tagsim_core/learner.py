"""Counts documents, assigns them, and says when the next model is wanted."""

import numpy as np

from tagsim_core.corpus import Corpus, Counted
from tagsim_core.documents import Documents
from tagsim_core.evidence import Evidence
from tagsim_core.model import Assignments, Model
from tagsim_core.options import Options
from tagsim_core.tagsets import TagSets


class Learner:
    def __init__(
        self, options: Options, corpus: Corpus | None = None, model: Model | None = None
    ) -> None:
        self.options = options
        self.corpus = corpus or Corpus(options)
        self.model = model or Model.empty()
        self._asked_at, self._hurried = self.model.seen, False

    def count(self, documents: Documents, pair_share: float = 1.0) -> Counted:
        return self.corpus.add(documents, pair_share)

    def assign(self, counted: Counted) -> Assignments:
        matrix = counted.matrix
        tags = TagSets(self.corpus.vocabulary.spellings, matrix.indices, matrix.indptr)
        assignments = self.predict(tags)
        self.corpus.record(counted.rows, assignments.clusters)
        return assignments

    def predict(self, tags: TagSets) -> Assignments:
        return self.model.predict(tags)

    @property
    def due(self) -> bool:
        return self._hurried or self.corpus.seen > 1.25 * self._asked_at

    def hurry(self) -> None:
        self._hurried = True

    def evidence(self, thorough: bool = False) -> Evidence:
        corpus, memory = self.corpus, self.corpus.memory
        self._asked_at, self._hurried = corpus.seen, False
        rows = np.flatnonzero(memory.live[: len(memory)])[-5000:]
        return Evidence(
            self.options,
            self.model,
            corpus.seen,
            corpus.vocabulary.spellings.copy(),
            corpus.counts.tags,
            corpus.counts.pairs(),
            memory.matrix(rows, len(corpus.vocabulary)),
            thorough,
        )

    def adopt(self, model: Model) -> None:
        self.model = model

    def current(self) -> Model:
        return self.model
