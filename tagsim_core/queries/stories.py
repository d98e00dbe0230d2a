"""Stories as people see them: label, tags, size, trend, cluster and times."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, looked_up
from tagsim_core.clustering.labels import label
from tagsim_core.kernels.id_table import find_ids
from tagsim_core.learner import Learner
from tagsim_core.queries.rates import RISING
from tagsim_core.queries.summary import WeightedTag
from tagsim_core.queries.trends import observe, trends_among
from tagsim_core.rules import TagRules
from tagsim_core.spelling import tag_key
from tagsim_core.stories.tracker import StoryTracker
from tagsim_core.tagsets import TagSets
from tagsim_core.tuning import Labelling

TAGS = 6


def _empty(dtype: type, *columns: int) -> Callable[[], Any]:
    return lambda: np.zeros((0, *columns), dtype)


@dataclass(frozen=True)
class Story:
    story: int
    label: str
    size: int
    """The documents whose last assignment names it, or a story merged into it."""
    trend: float
    """How many times its usual rate it has at least, or below 1 at most. 1 is steady."""
    cluster: int | None
    """The cluster of most of its recent documents."""
    tags: list[WeightedTag]
    """Its heaviest tags and words."""


@dataclass(frozen=True, eq=False)
class StoryList:
    """Every open story, in columns, oldest first, and the latest merges. It is never changed."""

    ids: Ints = field(default_factory=_empty(int))
    sizes: Ints = field(default_factory=_empty(int))
    trends: Floats = field(default_factory=_empty(float))
    clusters: Ints = field(default_factory=_empty(int))
    times: Floats = field(default_factory=_empty(float, 2))
    """The first and the last. They are infinite if no document had one."""
    tags: list[str] = field(default_factory=list)
    """`TAGS` for each story, filled up with empty ones."""
    weights: Floats = field(default_factory=_empty(float, TAGS))
    listed: Flags = field(default_factory=_empty(bool))
    """Which have gathered support."""
    merged: Ints = field(default_factory=_empty(int))
    into: Ints = field(default_factory=_empty(int))
    merges: int = 0
    """How many were ever made."""
    next_id: int = 1
    """Above every id so far."""

    def story(self, row: int) -> Story:
        return Story(*next(self.fields(np.array([row]))))

    def fields(self, rows: Ints) -> Iterator[tuple[Any, ...]]:
        """Those of each row's `Story`, in order. An announcement needs thousands."""
        weights, tuning = self.weights[rows].astype(float), Labelling()
        columns = rows, self.ids[rows], self.sizes[rows], self.trends[rows], self.clusters[rows]
        for row, id, size, trend, cluster, exact, shown in zip(
            *(column.tolist() for column in (*columns, weights, weights.round(4))), strict=True
        ):
            terms = self.terms(row)
            name = label(list(zip(terms, exact, strict=False)), tuning)
            tags = list(map(WeightedTag, terms, shown))
            yield id, name, size, trend, cluster if cluster >= 0 else None, tags

    def terms(self, row: int) -> list[str]:
        return list(filter(None, self.tags[row * TAGS : (row + 1) * TAGS]))

    def row_of(self, id: int) -> int | None:
        """Of this story or of the one that it was merged into, if that is open."""
        rows = np.flatnonzero(self.ids == next(iter(self.into[self.merged == id]), id))
        return int(rows[0]) if len(rows) else None

    def ranked(self) -> Ints:
        """The rows of the listed stories: the rising ones, fastest first, and then by size."""
        order = np.lexsort((-self.sizes, -self.trends * (self.trends >= RISING)))
        return order[self.listed[order]]

    def faded(self, power: float) -> Self:
        return replace(self, trends=np.round(self.trends**power, 2))

    def since(self, before: "StoryList") -> Self:
        """A story that was listed `before` stays so, even if deletions have shrunk it."""
        return replace(self, listed=self.listed | np.isin(self.ids, before.ids[before.listed]))

    def changed(self, before: "StoryList") -> tuple[Ints, Ints]:
        """The rows of the stories that are newly listed, and of listed ones that differ."""
        places = find_ids(np.where(before.listed, before.ids, -1), self.ids)
        rows = np.flatnonzero(places >= 0)
        differs = (self._gist()[rows] != before._gist()[places[rows]]).any(axis=1)
        return np.flatnonzero(self.listed & (places < 0)), rows[differs]

    def _gist(self) -> np.ndarray:
        """Every document moves every trend a little, which is not worth an update."""
        trends, tags = np.round(np.log1p(self.trends), 1), np.array(self.tags, object)
        return np.column_stack([self.sizes, self.clusters, trends, tags.reshape(-1, TAGS)])


def current_stories(learner: Learner) -> StoryList:
    """A story's trend is measured as a cluster's is."""
    if not learner.stories:
        return StoryList(next_id=learner.next_story)
    table, rules = learner.stories.table, _rules_for_terms(learner)
    slots = np.argsort(table.stories["id"])[len(table.stories) - int(table.clock["open"][0]) :]
    stories, (tags, weights) = table.stories[slots], _top_tags(learner.stories, slots, rules)
    listed = stories["size"] >= learner.options.tuning.stories.support

    seen = observe(learner)
    rows = find_ids(stories["id"], table.follow(learner.corpus.table.stories[seen.rows]))
    trends = np.ones(len(slots))
    for one in trends_among(seen, np.where(looked_up(listed, rows, False), rows, -1)):
        trends[one.cluster] = one.trend

    found = StoryList(
        ids=stories["id"],
        sizes=stories["size"],
        trends=np.round(trends, 2),
        clusters=_most_common(rows, learner.clusters_now(seen.rows), len(slots)),
        times=np.column_stack([stories["first_time"], stories["last_time"]]),
        tags=tags,
        weights=weights.astype(np.float32),
        listed=listed,
        merged=table.merged["id"].copy(),
        into=table.merged["into"].copy(),
        merges=learner.stories.merges,
        next_id=learner.next_story,
    )
    # A quiet story may have no document in the sample.
    unseen = np.setdiff1d(np.arange(len(slots)), rows)
    found.clusters[unseen] = learner.predict(TagSets.of(list(map(found.terms, unseen)))).clusters
    return found


def _rules_for_terms(learner: Learner) -> TagRules:
    """A story does not tell tags from words, so a term is read as a word unless it is a tag."""
    rules = learner.model.rules
    if not (words := list(rules.for_words.names.keys() - rules.names.keys())):
        return rules
    untagged = compress(words, learner.corpus.vocabulary.find(words) < 0)
    return TagRules(dict.fromkeys(untagged) | rules.names)


def _top_tags(tracker: StoryTracker, slots: Ints, rules: TagRules) -> tuple[list[str], Floats]:
    """`TAGS` for each of these stories, and their weights. A story may be older than a rule."""
    spellings = tracker.vocabulary.spellings
    terms, weights = tracker.table.top_terms(2 * TAGS if rules else TAGS)
    terms, weights = terms[slots], weights[slots]
    top = terms[:, :TAGS].ravel()
    named = np.full(len(top), "", object)
    named[top >= 0] = spellings.take(top[top >= 0])
    tags: list[str] = named.tolist()
    ruled = tracker.vocabulary.find(list(rules.names))
    for row in np.flatnonzero(np.isin(terms, ruled[ruled >= 0]).any(axis=1)):
        totals, names = Counter[str](), dict[str, str]()
        for term, weight in zip(terms[row].tolist(), weights[row].tolist(), strict=True):
            if term >= 0 and (name := rules.name(spellings[term])):
                totals[names.setdefault(tag_key(name), name)] += weight
        best = [*totals.most_common(TAGS), *[("", 0)] * TAGS][:TAGS]
        tags[row * TAGS : (row + 1) * TAGS], weights[row, :TAGS] = zip(*best, strict=True)
    return tags, weights[:, :TAGS]


def _most_common(groups: Ints, values: Ints, count: int) -> Ints:
    """For each group, its most common value, or -1. Negative groups and values do not count."""
    counted, width = (groups >= 0) & (values >= 0), int(values.max(initial=0)) + 1
    pairs, counts = np.unique(groups[counted] * width + values[counted], return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    held, first = np.unique(pairs // width, return_index=True)
    common = np.full(count, -1)
    common[held] = pairs[first] % width
    return common
