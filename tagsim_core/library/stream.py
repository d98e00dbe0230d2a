"""Learning from a stream of tag sets, predicting, and saving what was learned."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from uuid import uuid4
from warnings import warn

from tagsim_core.documents import Documents
from tagsim_core.driver import Driver
from tagsim_core.learner import Learner
from tagsim_core.learner_state import LearnerState
from tagsim_core.library.columns import Column, batches, content_of, tags_of, values
from tagsim_core.library.parameters import Parameters, parameters_of
from tagsim_core.model import Assignments, Model
from tagsim_core.options import Options
from tagsim_core.spelling import tag_key
from tagsim_core.storage import codec, old_pickles
from tagsim_core.storage.records import SnapshotRecord

# `learn_one` gathers batches of limited size. Without a k, each is this share of all before it.
GATHERED_SHARE, MAX_GATHERED = 0.125, 500
_PICKLE_STARTS = b"\x80", b"ccopy_reg"


@dataclass(frozen=True)
class _Saved(LearnerState):
    gathered: list[list[str]] = field(default_factory=list)


class _Running:
    """A learner, and the documents that `learn_one` has gathered for it."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.driver = learner, Driver(learner)
        self.gathered: list[list[str]] = []
        self._company: dict[str, list[str]] = {}
        """By tag key: the last of the first `_indexed` gathered documents that holds the tag."""
        self._indexed = 0

    @property
    def has_enough(self) -> bool:
        """With a given k, no document founds a cluster, so all can wait for the next refit."""
        learner = self.learner
        enough = learner.schedule.remaining if learner.options.k else GATHERED_SHARE * learner.seen
        return len(self.gathered) >= min(enough, MAX_GATHERED) or bool(learner.stories)

    def flushed(self) -> Learner:
        gathered, self.gathered, self._company, self._indexed = self.gathered, [], {}, 0
        if gathered:
            self.feed(Documents.numbered(gathered, self.learner.seen))
        return self.learner

    def feed(self, documents: Documents) -> list[Assignments]:
        steps = [step for step in self.driver.feed(documents) if isinstance(step, Assignments)]
        half_life = self.learner.options.half_life
        if half_life and half_life.unit == "seconds" and self.learner.document_time is None:
            warn("No document has a time, so none fades. Pass times.", stacklevel=1)
        return steps

    def by_company(self, tags: Any) -> int | None:
        """For tags that are gathered but not yet learned, the tags they came with stand in."""
        if not (gathered := self.gathered):
            return None
        for one in gathered[self._indexed :]:
            self._company.update(dict.fromkeys(map(tag_key, one), one))
        self._indexed = len(gathered)
        company = [other for tag in tags_of(tags) for other in self._company.get(tag_key(tag), ())]
        cluster = self.learner.predict_one(company)
        return cluster if cluster >= 0 else None


class StreamModel(Parameters):
    """The half of `TagSetKMeans` that follows River's names. Learning blocks during refits."""

    @cached_property
    def _running(self) -> _Running:
        return _Running(Learner(self._wanted_options()))

    def learn_many(
        self,
        tag_sets: Column,
        *,
        ids: Column | None = None,
        times: Column | None = None,
        words: Column | None = None,
    ) -> Self:
        """Learn from tag sets in order. They may come from a generator of any length."""
        for _ in self._learn(tag_sets, ids, times, words):
            pass
        return self

    def learn_one(
        self,
        tags: Collection[str] | None,
        *,
        id: Any = None,
        time: Any = None,
        words: Collection[str] | None = None,
    ) -> None:
        """Learn from one tag set. It is counted with the next few, but its tags work at once.

        With an id, a time, words or stories it is counted at once, which is much slower.
        """
        if id is not None or time is not None or words is not None:
            self.learn_many([tags], ids=None if id is None else [id], times=[time], words=[words])
            return
        running = self._running
        running.gathered.append(tags_of(tags))
        if running.has_enough:
            running.flushed()

    def predict_many(self, tag_sets: Column, *, words: Column | None = None) -> list[int | None]:
        """The cluster of each tag set. Nothing is learned."""
        listed, running = list(values(tag_sets)), self._running
        clusters = running.learner.predict(content_of(listed, words)).clusters.tolist()
        return [
            cluster if cluster >= 0 else running.by_company(tags)
            for cluster, tags in zip(clusters, listed, strict=True)
        ]

    def predict_one(
        self, tags: Collection[str] | None, *, words: Collection[str] | None = None
    ) -> int | None:
        """The cluster of one tag set. Nothing is learned."""
        if words is not None:
            return self.predict_many([tags], words=[words])[0]
        cluster = self._running.learner.predict_one(tags_of(tags))
        return cluster if cluster >= 0 else self._running.by_company(tags)

    def refit(self) -> Self:
        """Smooth and cluster now, and thoroughly, as is worth doing at the end of a stream."""
        self._running.flushed()
        list(self._running.driver.finish())
        return self

    @property
    def options(self) -> Options:
        return self._running.learner.options

    @property
    def labels(self) -> dict[int, str]:
        """The label of each live cluster, by id."""
        model = self._running.learner.model
        return dict(zip(model.ids.tolist(), model.labels, strict=True))

    @property
    def model(self) -> Model:
        """A frozen copy of the model, with tag vectors, profiles and lineage."""
        return self._running.learner.current()

    def set_params(self, **params: Any) -> Self:
        """A model that has learned something takes them up at its next `fit`."""
        if not self._has_learned():
            vars(self).pop("_running", None)
        return super().set_params(**params)

    def save(self, path: str | Path) -> None:
        """Learn any gathered documents, and write a file as `tagsim state export` does."""
        self._running.flushed()
        draft = Path(path).with_name(f".tagsim-{uuid4().hex}.draft")
        try:
            draft.write_bytes(self._encoded())
            draft.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved estimator, an export, or a pickle of 0.1.0. Raises `ValueError`."""
        if Path(path).is_dir():
            raise ValueError(f"{path} is a folder. `tagsim state export` writes a state to a file.")
        estimator = cls.__new__(cls)
        with Path(path).open("rb") as file:
            if codec.is_stored(file.peek()):
                estimator.__setstate__(file.read())
            elif file.peek().startswith(_PICKLE_STARTS):
                plain = old_pickles.snapshot_in(file)
                estimator._restore(codec.loaded(plain, 2, SnapshotRecord, _Saved))
            else:
                raise ValueError(
                    f"{path} is no state: it is neither a saved nor a pickled estimator. "
                    "Write one with `save` or `tagsim state export`."
                )
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        kept = {n: v for n, v in vars(self).items() if n[0] != "_" or n.startswith("_sklearn")}
        return kept | {"_stories": self._stories, "_saved": self._encoded()}

    def __setstate__(self, state: dict[str, Any] | bytes) -> None:
        attributes = dict(state) if isinstance(state, dict) else {"_saved": state}
        self._restore(codec.decode(attributes.pop("_saved"), SnapshotRecord, _Saved))
        vars(self).update(attributes)

    def _encoded(self) -> bytes:
        saved = _Saved(**vars(self._running.learner.freeze()()), gathered=self._running.gathered)
        return bytes(codec.encode(saved, SnapshotRecord))

    def _restore(self, saved: _Saved) -> None:
        self.set_params(**parameters_of(saved.options))
        self._start(Learner.restored(saved))
        self._running.gathered = list(saved.gathered)

    def _start(self, learner: Learner) -> None:
        self._running = _Running(learner)

    def _has_learned(self) -> bool:
        running = vars(self).get("_running")
        return bool(running and (running.learner.seen or running.gathered))

    def _learn(
        self, tag_sets: Column, ids: Column | None, times: Column | None, words: Column | None
    ) -> Iterator[Assignments]:
        for documents in batches(tag_sets, ids, times, self._running.flushed().seen, words):
            yield from self._running.feed(documents)
