"""Counts documents, assigns them, and says when the next model is wanted."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from tagsim_core.arrays import Ints, Keys
from tagsim_core.clustering.young import Young
from tagsim_core.corpus.corpus import Corpus, Counted
from tagsim_core.corpus.history import History
from tagsim_core.corpus.ruled import Ruled
from tagsim_core.curation.curation import Curation
from tagsim_core.documents import Documents
from tagsim_core.encoder.tag_cache import tag_cache
from tagsim_core.evidence import Evidence
from tagsim_core.founding import Founder
from tagsim_core.learner_state import LearnerState
from tagsim_core.model import Assignments, Model
from tagsim_core.online import OnlineModel, Placement
from tagsim_core.options import Options
from tagsim_core.predictions import Predictions
from tagsim_core.rules import TagRules
from tagsim_core.schedule import Schedule
from tagsim_core.stories.changes import StoryChanges
from tagsim_core.stories.sharing import SharedStories
from tagsim_core.stories.tracker import Rows, StoryTracker
from tagsim_core.tagsets import TagSets

MAX_ABSENT_BYTES = 20_000_000


class Learner:
    """The changing half of the method, for one thread. No call waits for a refit.

    The caller runs the refits, where it likes and one at a time:
    `learner.adopt(refit(learner.evidence()))`.
    """

    _online: OnlineModel
    _assigned_at: float

    def __init__(
        self, options: Options, corpus: Corpus | None = None, model: Model | None = None
    ) -> None:
        self.options = options
        self.corpus = corpus or Corpus(options)
        self.model = model or Model()
        """As adopted, with the clusters founded since. `current` has all that was learned."""
        self.stories = StoryTracker(options) if options.stories else None
        self.sharing: SharedStories | None = None
        self.story_thread: Executor | None = None
        """If set, `assign` finds a batch's stories there, beside its clusters."""
        self._next_story = 1
        self.curation, self._next_ruled = Curation(), self.corpus.ruled
        self.schedule = Schedule(self.corpus, self.model)
        self._founder = Founder(self.corpus, self.model.clusters)
        self._predictions = Predictions(self.corpus)
        self.adopt(self.model)

    @classmethod
    def restored(cls, state: LearnerState, options: Options | None = None) -> Self:
        options = options or state.options
        corpus = state.corpus
        if not options.stories:
            corpus = replace(corpus, table=corpus.table.without_stories())
        if stored := state.embeddings:
            tag_cache(stored.digest).put(stored.tags, stored.codes)
        learner = cls(options, Corpus.restored(options, corpus), state.model)
        learner._next_story, learner.curation = state.next_story, state.curation
        if options.stories and state.stories:
            learner.stories = StoryTracker.restored(options, state.stories)
        elif options.stories:
            learner.stories = StoryTracker(options, state.next_story)
        return learner

    @property
    def next_story(self) -> int:
        """Above every story id so far."""
        return self.stories.table.next_id if self.stories else self._next_story

    @property
    def seen(self) -> int:
        """Every document ever counted, edits and deletions too."""
        return self.corpus.seen

    @property
    def documents(self) -> int:
        """The documents that count now."""
        return self.corpus.documents

    @property
    def removed_at(self) -> int:
        """What `seen` was, at most, when a document was last edited or deleted."""
        return self.corpus.removed_at

    @property
    def document_time(self) -> float | None:
        """How far the documents' own times have come."""
        return self.corpus.decay.latest_time

    @property
    def due(self) -> bool:
        """Whether a refit is wanted now."""
        return self.schedule.due

    @property
    def outdated(self) -> bool:
        """Whether some of the curation waits for a refit."""
        return not self.curation.is_in(self.model)

    def curate(self, curation: Curation) -> None:
        """Names and pins hold at once. Rules and merges make the model `outdated`."""
        self.curation = curation
        if not self.seen and self.outdated:
            self.adopt(replace(self.model, rules=curation.tag_rules))

    def count(self, documents: Documents, pair_share: float = 1.0) -> Counted:
        counted = self.corpus.add(documents, pair_share)
        if self.model.rules:
            counted = replace(counted, matrix=self.corpus.ruled.documents(counted.matrix))
        if counted.new_ids is not None:
            vocabulary = self.corpus.vocabulary
            self._online = self._online.renumbered(vocabulary, counted.new_ids)
            # Evicted tags go on working until the next refit, unless they are too long to keep.
            if self._online.absent_size > MAX_ABSENT_BYTES:
                model = self.current().limited_to(set(vocabulary.spellings))
                self._online = OnlineModel(model, vocabulary)
            self._founder = Founder(self.corpus, self.model.clusters)
        self.schedule.counted(len(documents), counted.renumbered)
        return counted

    def assign(self, counted: Counted) -> Assignments:
        """Assign the batch just counted, and learn from that."""
        given = self._give_stories(counted)
        self._found(counted)
        now = self.corpus.decay.now
        fading = 2 ** (self._assigned_at - now)
        words = counted.documents.content.words
        assignments = self._online.learn(counted.matrix, words, counted.new, fading)
        self._assigned_at = now
        self.corpus.record(counted.rows, assignments.clusters, assignments.model)
        if not given:
            return assignments
        stories, changes = given()
        return replace(assignments, stories=stories, story_changes=changes)

    def replay(
        self,
        documents: Documents,
        clusters: Ints,
        pair_share: float = 1.0,
        stories: Ints | None = None,
        story_changes: StoryChanges | None = None,
        *,
        found: bool = False,
        model: int = 0,
    ) -> None:
        """Count documents that were assigned earlier, or by another worker.

        With `found` they may found clusters. A recovery takes those from `resume` instead.
        """
        counted = self.count(documents, pair_share)
        self.corpus.record(counted.rows, clusters, model)
        if found:
            self._found(counted)
        if tracker := self.sharing or self.stories:
            ruled = self.model.rules.apply_to(documents)
            tracker.replay(ruled, stories, story_changes, self._rows(counted))
        elif stories is not None:
            self._next_story = max(self._next_story, int(stories.max(initial=0)) + 1)

    def share_stories(self, shared: bool) -> None:
        """Say whether other workers give stories too."""
        self.sharing = (
            SharedStories(self.stories, self.options) if shared and self.stories else None
        )

    def merge_story_twins(self) -> None:
        """Those that several workers have founded. The next `StoryChanges` tell of it."""
        if self.sharing:
            self.sharing.merge_twins(self.corpus.table)

    def resume(self, young: list[Young]) -> None:
        """End a recovery, with the young clusters as they were last stored."""
        self._add_young(young)
        self._founder = Founder(self.corpus, self.model.clusters)

    def reassign(self) -> None:
        """Move all remembered documents to the clusters that `predict` now gives."""
        table = self.corpus.table
        rows = np.flatnonzero(table.live[: len(table)])
        found = self.predict(self.corpus.tags_of(rows))
        self.corpus.record(rows, found.clusters, self.model.number)

    def move(self, keys: Keys, clusters: Ints) -> None:
        """Move those of these documents that are remembered. A key's last cluster holds."""
        last = np.full(len(self.corpus.table) + 1, -1)
        np.maximum.at(last, self.corpus.table.find(keys), np.arange(len(keys)))
        rows = np.flatnonzero(last[:-1] >= 0)
        self.corpus.record(rows, clusters[last[rows]], self.model.number)

    def placement(self) -> Placement:
        """Where the corpus's tags and the centres are now."""
        self.corpus.ruled.update()  # It may add tags, so it comes first.
        placement = self._online.placement()
        return replace(placement, rows=self.corpus.ruled.as_targets(placement.rows))

    def clusters_now(self, rows: Ints) -> Ints:
        """What `predict` gives these rows' first tags, as it first did under these clusters."""
        return self._predictions.of(rows, self.model, self.predict)

    def history(self) -> History:
        """A copy of each document's time and cluster."""
        table = self.corpus.table
        live = np.flatnonzero(table.live[: len(table)])
        return table.forgotten.plus(table.times[live], table.clusters[live])

    def predict(self, tags: TagSets) -> Assignments:
        """Changes nothing."""
        return self._online.predict(tags)

    def predict_one(self, tags: Sequence[str]) -> int:
        """The cluster of one tag set, or -1."""
        return self._online.predict_one(tags)

    def evidence(self, thorough: bool = False) -> Evidence:
        """Freeze what a refit needs, and restart the schedule."""
        self.schedule.refitting()
        ruled = self._ruled(self.curation.tag_rules)
        return Evidence.of(self.corpus, ruled, self.curation, self._online, thorough)

    def adopt(self, model: Model) -> None:
        """Assign with this model from now on, whatever was counted since its evidence.

        Clusters that were founded since then are added to it, so read it back from `model`.
        """
        first = model.clusters.first_new_id
        late = [one for one in self.model.clusters.young if one.cluster >= first]
        if model.rules:
            late = [
                one.limited_to({t for t in one.tags if model.rules.name(t) == t}) for one in late
            ]
        if model.rules != self.model.rules or model.clusters.parts.released:
            self.corpus.table.left[:] = 0  # A document may go back at once when a change is undone.
        self.model = model = model.with_young(late).under(self.options)
        self.curation = self.curation.after(model.clusters)
        self.corpus.ruled = self._ruled(model.rules)
        self._founder.follow(model.clusters)
        self._online = OnlineModel(model, self.corpus.vocabulary)
        self._assigned_at = self.corpus.decay.now
        self.schedule.adopt(model)

    def current(self) -> Model:
        """The model with its moved centres and new tags. It predicts as this learner does."""
        return self._online.frozen()

    def freeze(self) -> Callable[[], LearnerState]:
        """Copy the state now. The function finishes the slow part, and may run in any thread.

        The copy has no tag or word that only edited or deleted documents held.
        """
        options, frozen, model = self.options, self.corpus.freeze(), self.current()
        removed, next_story, curation = self.removed_at, self.next_story, self.curation
        stories = self.stories.freeze() if self.stories else lambda: None

        def finish() -> LearnerState:
            state = LearnerState(options, frozen(), model, stories(), next_story, curation, None)
            return (state.erased() if removed else state).with_embeddings()

        return finish

    def _ruled(self, rules: TagRules) -> Ruled:
        """The view for a refit is kept for its model, because it has searched all documents."""
        known = (ruled for ruled in (self.corpus.ruled, self._next_ruled) if ruled.rules == rules)
        self._next_ruled = ruled = next(known, None) or Ruled(self.corpus, rules)
        ruled.update()
        return ruled

    def _give_stories(self, counted: Counted) -> Callable[[], tuple[Ints, StoryChanges]] | None:
        """Call the result to get them. They do not depend on the clusters."""
        if not (tracker := self.sharing or self.stories):
            return None
        ruled = self.model.rules.apply_to(counted.documents)
        give = partial(tracker.assign, ruled, self._rows(counted))
        return self.story_thread.submit(give).result if self.story_thread else give

    def _rows(self, counted: Counted) -> Rows:
        # Rules give the tracker other spellings than the corpus has numbered.
        numbered = None if self.model.rules else (self.corpus.vocabulary, counted.ids)
        return Rows(self.corpus.table, counted.rows, counted.removed, numbered)

    def _found(self, counted: Counted) -> None:
        if self.options.k or not len(self.model.ids):
            return
        if young := self._founder.learn(counted, self.model.clusters):
            self._add_young(young)

    def _add_young(self, young: list[Young]) -> None:
        self.model = self.model.with_young(young)
        self._online.add_young(young)
