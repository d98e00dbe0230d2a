"""The leader's state in memory: recovering it from a store, announcing it and saving it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
import numpy as np

from tagsim.outputs import Update, cluster_updates
from tagsim.state.format import UnusableState, decode, encode
from tagsim.state.schema import Cursor, Entry, Head, Offsets, Publication, Snapshot
from tagsim.state.store import Commit, Store
from tagsim.story_outputs import StoryUpdate, story_updates
from tagsim_core.clustering.labels import label
from tagsim_core.curation.edits import Edit
from tagsim_core.learner import Learner
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.queries.stories import StoryList, current_stories
from tagsim_core.queries.summary import last_state, summarise
from tagsim_core.queries.trends import MIN_PAUSE, Trends, current_trends
from tagsim_core.rules import TagRules

log = logging.getLogger(__name__)

KEPT_EVENTS = 100

# A snapshot is due at any of these, which bound the journal and so the time to recover.
SNAPSHOT_DOCUMENTS = 1_000_000
SNAPSHOT_MOVES = 5_000_000
SNAPSHOT_BYTES = 2**27
SNAPSHOT_ENTRIES = 10_000


def check_options(stored: Options, wanted: Options) -> None:
    """Raises `UnusableState` if the smoothing or metric differs: ids would change their meaning."""
    for name in ("smoothing", "metric"):
        if (value := getattr(stored, name)) != getattr(wanted, name):
            raise UnusableState(
                f"The stored state was made with --{name} {value}, which is incompatible with "
                f"--{name} {getattr(wanted, name)}. It was left as it is. Pass --{name} {value}, "
                "or start afresh under another --state or --name."
            )


@dataclass
class State:
    """A learner, with how far it has read a store's journal and how much of that is in a snapshot.

    Coroutines wait on the store, and raise what it raises or `UnusableState`.
    """

    learner: Learner
    cursor: Cursor = field(default_factory=Cursor)
    offsets: Offsets = field(default_factory=dict)
    saved: Cursor = field(default_factory=Cursor)
    """How much of the journal the last snapshot covers."""
    unsaved: float = 0.0
    """How far the journal has grown past the last snapshot. At 1, the next one is due."""
    erased_to: int = 0
    """A value of `learner.seen`. The tags of documents removed until then have left the store."""
    models: dict[int, int] = field(default_factory=dict)
    """By input partition: the earliest model that a follower which owns it may still use."""
    edits: list[Edit] = field(default_factory=list)
    """For the leader's next commit. Those from the journal may have been handled already."""
    _trends: Trends = Trends()
    _trends_of: tuple[int, Model] | None = None
    _stories: StoryList = field(default_factory=StoryList)
    _stories_of: object = None

    @classmethod
    def of(cls, snapshot: Snapshot, options: Options) -> Self:
        learner = Learner.restored(snapshot, options)
        cursor = snapshot.cursor
        return cls(learner, cursor, snapshot.offsets, saved=cursor, erased_to=snapshot.model.seen)

    @classmethod
    async def recover(
        cls,
        store: Store,
        head: Head,
        options: Options,
        kept: Self | None = None,
        pair_share: float = 1.0,
    ) -> Self:
        """The snapshot, or a `kept` state, then the journal after it, then the newest model."""
        check_options(head.options, options)
        if head.options.encoder and not options.encoder:
            log.warning(
                "The state was made with --encoder %r. Without that option, new tags are not "
                "placed, and the next model is made without the encoder.",
                head.options.encoder,
            )
        # Read first, because a running service may drop it while the journal is replayed.
        published = None
        if head.model and not (kept and kept.learner.model.number == head.model_number):
            published = await store.get(head.model)
        if kept:
            state = kept
        elif head.snapshot:
            data = await store.get(head.snapshot)
            state = await asyncio.to_thread(lambda: cls.of(decode(data, Snapshot), options))
        else:
            state = cls(Learner(options))
        await state.catch_up(store, pair_share=pair_share)
        # The snapshot's copy of the same model is the later one: its centres have moved.
        if published is not None:
            model = decode(published, Publication).model
            if model.number > state.learner.model.number:
                state.learner.adopt(model)
        state.learner.resume(head.young)
        state.learner.curate(head.curation)
        return state

    def apply_options(self, rules: TagRules) -> None:
        """Let `--alias` and `--ignore-tag` apply to what was already learned."""
        self.learner.curate(self.learner.curation.with_options(rules.names))

    @property
    def has_removed_tags(self) -> bool:
        """Whether the store may hold tags that only edited or deleted documents had."""
        return self.learner.removed_at > self.erased_to

    async def catch_up(
        self, store: Store, *, wait: bool = True, pair_share: float = 1.0, found: bool = False
    ) -> None:
        """Count the entries past the cursor. Only a running leader lets them `found` clusters."""
        async for entry, cursor in store.entries(self.cursor, wait=wait):
            if entry:
                await self.make_room(len(entry.documents))
                self._replay(entry, pair_share, found)
            self.cursor = cursor
            await asyncio.sleep(0)

    async def make_room(self, documents: int) -> None:
        """Forget the oldest if the table is full. Nothing may change the learner meanwhile.

        Only the dump runs in a thread. Loading there too would keep a third copy in memory.
        """
        corpus, now = self.learner.corpus, self.learner.document_time
        if documents and not corpus.table.has_room(documents):
            corpus.compact(await asyncio.to_thread(corpus.table.dump, now), documents)

    def _replay(self, entry: Entry, pair_share: float, found: bool) -> None:
        learner, documents, clock = self.learner, entry.documents, self.learner.document_time
        if entry.late_as_new and clock is not None:
            documents = replace(documents, times=np.maximum(documents.times, clock))
        if len(documents) or entry.story_changes:
            given = entry.clusters, pair_share, entry.stories, entry.story_changes
            learner.replay(documents, *given, found=found, model=entry.model)
        if entry.moves:
            entry.moves.apply(learner.corpus)
        if entry.edit:
            self.edits.append(entry.edit)
        self.models |= dict.fromkeys(entry.partitions, entry.model)
        self.note(entry, entry.offsets)

    def note(self, entry: Entry | None, offsets: Offsets) -> None:
        """Take note of a commit, whose entry the learner has counted."""
        self.offsets = self.offsets | offsets
        if entry:
            # They may have been found while its documents were counted but not yet assigned.
            self._trends_of = self._stories_of = None
            self.unsaved += max(
                len(entry.documents) / SNAPSHOT_DOCUMENTS,
                len(entry.moves.keys if entry.moves else ()) / SNAPSHOT_MOVES,
                entry.documents.size / SNAPSHOT_BYTES,
                1 / SNAPSHOT_ENTRIES,
            )

    def freeze(self) -> Callable[[], Snapshot]:
        """Copy the state now. The function finishes the slow part, and may run in any thread."""
        frozen, cursor, offsets = self.learner.freeze(), self.cursor, self.offsets
        return lambda: Snapshot(**vars(frozen()), cursor=cursor, offsets=offsets)

    @property
    def usual_pause(self) -> float:
        """As of the last trends that were asked for."""
        return self._trends.usual_pause

    def trends(self, silence: float) -> Trends:
        """As they are after `silence` seconds without a document."""
        if self._trends_of != (of := (self.learner.seen, self.learner.model)):
            self._trends_of, self._trends = of, current_trends(self.learner)
        return self._trends.after(silence)

    def stories(self, silence: float) -> StoryList:
        """As they are after `silence` seconds without a document."""
        learner = self.learner
        if not learner.stories:
            return current_stories(learner)
        if self._stories_of != (of := (learner.seen, learner.model, learner.stories.version)):
            self._stories_of, self._stories = of, current_stories(learner)
        return self._stories.faded(
            self.trends(0).power_after(silence) if silence > MIN_PAUSE else 1
        )

    def announce_stories(self, head: Head, time: float) -> tuple[Head, list[StoryUpdate]]:
        """Like `announce`. A head with a new model or snapshot must have been through both."""
        before = head.stories or StoryList()
        stories = self.stories(time - head.last_arrival).since(before)
        fresh = replace(head, stories=stories, cursor=self.cursor)
        return fresh, story_updates(before, stories, time)

    def announce(
        self, head: Head, model: Model, time: float, trends: Trends
    ) -> tuple[Head, list[Update]]:
        """The head brought up to date, and the updates that tell of the difference."""
        clusters = summarise(model, self.learner, trends.by_cluster)
        before = [last_state(c, model, self.learner) for c in head.clusters]
        updates = cluster_updates(before, clusters, model, time, self.learner.document_time)
        events = head.events + [update for update in updates if update.event != "updated"]
        fresh = replace(
            head,
            options=self.learner.options,
            model_number=model.number,
            offsets=self.offsets,
            documents=self.learner.documents,
            clusters=clusters,
            events=events[-KEPT_EVENTS:],
            young=model.clusters.young,
            trends=list(trends.found),
            curation=self.learner.curation,
        )
        return fresh, updates

    async def save(self, store: Store, head: Head, time: float) -> None:
        """Make this the whole of a store's state, in one commit."""
        snapshot = self.freeze()()
        saved = await store.put("snapshot", encode(snapshot), time)
        model = await store.put("model", encode(Publication(snapshot.model)), time)
        head = replace(head, snapshot=saved, model=model)
        head, updates = self.announce(
            head, snapshot.model, time, self.trends(time - head.last_arrival)
        )
        head = without_tags(head, dropped_tags(head, snapshot))
        head, stories = self.announce_stories(head, time)
        await store.commit(Commit(head=head, updates=updates, story_updates=stories), self.cursor)
        await trim(store, head, self.cursor)


async def trim(store: Store, head: Head, covered: Cursor) -> None:
    """Free all that the head's snapshot and model replace."""
    for blob in filter(None, [head.snapshot, head.model]):
        await store.drop_blobs(blob)
    await store.drop_entries(covered)


def dropped_tags(head: Head, snapshot: Snapshot) -> set[str]:
    """The tags in the head's events that the snapshot no longer has."""
    named = {tag.tag for event in head.events for tag in event.tags}
    return named.difference(snapshot.corpus.spellings)


def without_tags(head: Head, tags: set[str]) -> Head:
    def cleaned(event: Update) -> Update:
        kept = [tag for tag in event.tags if tag.tag not in tags]
        if len(kept) == len(event.tags):
            return event
        name = label([(tag.tag, tag.weight) for tag in kept], head.options.tuning.labelling)
        return msgspec.structs.replace(event, tags=kept, label=name)

    return replace(head, events=list(map(cleaned, head.events)))
