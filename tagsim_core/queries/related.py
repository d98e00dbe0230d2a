"""Which tags go with a tag, or with a tag set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, entry_rows, found_at, looked_up
from tagsim_core.corpus.counts import FADED, FrozenCounts, jaccard_of
from tagsim_core.corpus.vocabulary import Vocabulary, blanked
from tagsim_core.kernels.geometry import unit
from tagsim_core.learner import Learner
from tagsim_core.model import Model
from tagsim_core.queries.coarse import CoarseVectors
from tagsim_core.queries.synonyms import Synonym, synonyms

# For each tag asked for, this many candidates are weighed.
CANDIDATES = 20


@dataclass(frozen=True)
class RelatedTag:
    tag: str
    count: float
    explicit: float
    """Jaccard: the share of the two tags' documents that hold both."""
    implicit: float
    """The cosine of their smoothed vectors, which needs no document in common."""


@dataclass(frozen=True)
class TagReport:
    tag: str
    count: float
    related: list[RelatedTag]


@dataclass(frozen=True)
class Suggestion:
    tag: str
    score: float


@dataclass(frozen=True, eq=False)
class TagCounts:
    """Frozen counts, as plain data."""

    spellings: list[str] = field(default_factory=list)
    counts: Floats = field(default_factory=lambda: np.zeros(0))
    pairs: csr_array = field(default_factory=lambda: csr_array((0, 0)))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.spellings)

    @classmethod
    def thinned(cls, frozen: FrozenCounts, neighbours: int) -> Self:
        """With only each tag's most similar neighbours, and no tag that has ceased to count."""
        counts, pairs = frozen.tags, frozen.pairs
        whole = pairs.between(np.arange(pairs.triangle().shape[0]))
        rows, columns = entry_rows(whole.indptr), whole.indices
        order = np.argsort(rows - jaccard_of(whole.data, counts[rows], counts[columns]) / 2)
        kept = order[np.arange(whole.nnz) - whole.indptr[rows[order]] < neighbours]
        thin = csr_array((whole.data[kept], (rows[kept], columns[kept])), whole.shape)
        return cls(blanked(frozen.spellings, counts >= FADED), counts, thin)

    def partners(self, tags: Ints) -> csr_array:
        return self.pairs[tags]


class Neighbours:
    """Answers from counts and a model. The vocabulary may have grown since the counts."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        counts: Floats,
        partners: Callable[[Ints], csr_array],
        model: Model,
    ) -> None:
        """`partners` gives a row of pair counts for each of some tags."""
        self._vocabulary, self._counts, self._model = vocabulary, counts, model
        self._partners = partners

    @classmethod
    def of(cls, learner: Learner, model: Model) -> Self:
        """It answers in any thread. The first answer may take long, to sum the pairs."""
        return cls(learner.corpus.vocabulary, *learner.corpus.ruled.for_queries(), model)

    def report(self, tag: str, limit: int) -> TagReport | None:
        """A tag's count and nearest tags, or None if no document holds it."""
        given = self._counted([tag])
        if not len(given):
            return None
        count = self._counts[given[0]]
        pairs = self._partners(given)
        partners = pairs.indices
        explicit = jaccard_of(pairs.data, count, self._counts[partners])
        direction = self._direction(given)
        direct = partners[_largest(explicit, CANDIDATES * limit)]
        others = np.setdiff1d(np.append(direct, self._near(direction, CANDIDATES * limit)), given)
        explicit = looked_up(explicit, found_at(partners, others), 0)
        implicit = self._cosines(others, direction)
        # A rare tag lies wherever its few documents put it, so its cosine is trusted less.
        trust = self._counts[others] / (self._counts[others] + np.sqrt(count))
        related = [
            RelatedTag(
                self._vocabulary.spellings[others[place]],
                _count(self._counts[others[place]]),
                round(float(explicit[place]), 4),
                round(float(implicit[place]), 4),
            )
            for place in _largest(explicit + trust * implicit**3 / 10, limit)
        ]
        return TagReport(self._vocabulary.spellings[given[0]], _count(count), related)

    def suggestions(self, tags: Sequence[str], limit: int) -> list[Suggestion]:
        """Tags that often come with the given ones, and lie near them as a whole."""
        given = self._counted(tags)
        if not len(given):
            return self._by_meaning(tags, limit)
        pairs = self._partners(given)
        partners, columns = np.unique(pairs.indices, return_inverse=True)
        shares = pairs.data / self._counts[given][entry_rows(pairs.indptr)]
        likelihood = np.minimum(np.bincount(columns, shares) / len(given), 1)
        likely = np.sort(_largest(likelihood * ~np.isin(partners, given), CANDIDATES * limit))
        implicit = self._cosines(others := partners[likely], self._direction(given))
        scores = likelihood[likely] * (1 + np.maximum(implicit, 0)) / 2
        return [
            Suggestion(self._vocabulary.spellings[others[place]], round(float(scores[place]), 4))
            for place in _largest(scores, limit)
        ]

    def matching(self, text: str, first: Sequence[str], limit: int) -> list[tuple[str, float]]:
        """The tags `first`, and then the commonest that hold the text, each with its count."""
        whole = self._counted(first)
        parts = np.setdiff1d(self._held(self._vocabulary.containing(text)), whole)
        ids = np.append(whole, parts[_largest(self._counts[parts], limit)])[:limit]
        return [(self._vocabulary.spellings[id], _count(self._counts[id])) for id in ids]

    def synonyms(self) -> list[Synonym]:
        return synonyms(self._vocabulary.spellings, self._counts, self._partners)

    def knows(self, tags: Sequence[str]) -> bool:
        """Whether any document holds one of them."""
        return len(self._counted(tags)) > 0

    def _by_meaning(self, tags: Sequence[str], limit: int) -> list[Suggestion]:
        """For tags that no document holds: those that lie where an encoder places them."""
        space, spellings = self._model.space, self._vocabulary.spellings
        if not space.projection:
            return []
        point = space.projection.vectors(self._model.rules.renamed(tags)).sum(axis=0)
        cosines = space.vectors @ unit(point[None])[0]
        near = self._counted([space.tags[row] for row in _largest(cosines, CANDIDATES * limit)])
        cosines = looked_up(cosines, space.vocabulary.find([spellings[id] for id in near]), 0)
        scores = cosines**3 * self._counts[near] / (self._counts[near] + 1)
        return [
            Suggestion(spellings[near[place]], round(float(scores[place]), 4))
            for place in _largest(scores, limit)
        ]

    def _counted(self, tags: Sequence[str]) -> Ints:
        return self._held(np.unique(self._vocabulary.find(self._model.rules.renamed(tags))))

    def _held(self, ids: Ints) -> Ints:
        ids = ids[(ids >= 0) & (ids < len(self._counts))]
        return ids[self._counts[ids] >= FADED]

    def _rows(self, ids: Ints) -> Ints:
        return self._model.space.vocabulary.find(self._vocabulary.spellings.texts(ids))

    def _direction(self, ids: Ints) -> Floats:
        space, rows = self._model.space, self._rows(ids)
        # A tag on nearly every document weighs nothing, and alone still has a direction.
        direction: Floats = (space.weights[rows[rows >= 0]] + 1e-3) @ space.vectors[rows[rows >= 0]]
        return direction / max(float(np.linalg.norm(direction)), 1e-9)

    def _near(self, direction: Floats, count: int) -> Ints:
        rows = _largest(CoarseVectors.of(self._model.space).cosines(direction), count)
        return self._counted([self._model.tags[row] for row in rows.tolist()])

    def _cosines(self, ids: Ints, direction: Floats) -> Floats:
        rows, cosines = self._rows(ids), np.zeros(len(ids))
        cosines[rows >= 0] = self._model.vectors[rows[rows >= 0]] @ direction
        return cosines.clip(-1, 1)


def _largest(values: Floats, limit: int) -> Ints:
    """The places of the largest values, without those that are as good as zero."""
    places = np.flatnonzero(values > 1e-6)
    if len(places) > limit:
        places = places[values[places] >= np.partition(values[places], -limit)[-limit]]
    return places[np.argsort(-values[places], kind="stable")[:limit]]


def _count(weight: float) -> float:
    rounded = round(float(weight), 2 if weight < 10 else 0)
    return int(rounded) if rounded.is_integer() else rounded
