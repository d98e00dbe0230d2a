"""The step from a batch to its assignments, which files, the service and the library share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Protocol, TypeAlias

import numpy as np

from tagsim_core.arrays import Floats
from tagsim_core.documents import Documents
from tagsim_core.evidence import Evidence
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model

# In seconds. A time this far ahead of ours is taken for now.
CLOCK_SKEW = 300


class Task(Protocol):
    """Work in the background, such as a future of `concurrent.futures` or of `asyncio`."""

    def done(self) -> bool: ...

    def result(self) -> Any: ...


@dataclass(frozen=True)
class Wait:
    """Asks the engine's caller to wait for a task, and at most so long."""

    task: Task
    seconds: float = inf


Steps: TypeAlias = Iterator[Wait | Model | Assignments]


class Policy(Protocol):
    """When to refit. `waiting` is the number of documents that are counted but not assigned."""

    def piece(self, times: Floats) -> int:
        """How many documents to assign in one go, given the times of those that are left."""

    def starts_refit(self, waiting: int) -> bool:
        """Whether to start one now. It is asked only while none is running."""

    def patience(self, waiting: int) -> float | None:
        """How long to wait for the running refit. None puts it off even if it has finished."""

    def assigned(self, assignments: Assignments) -> None: ...

    def failed(self) -> None:
        """A refit has ended without a model."""


class Engine:
    """Counts and assigns documents, and starts and adopts refits as a policy says.

    It never blocks, so that threads and asyncio can both drive it. Its methods yield `Wait` when
    the caller is to wait, and each `Model` that they adopt. They must be run to their end.
    """

    def __init__(
        self,
        learner: Learner,
        policy: Policy,
        start: Callable[[Callable[[], object]], Task],
        start_refit: Callable[[Evidence], Task],
    ) -> None:
        """`start` runs a function in the background. A refit's result is a `Model` or None."""
        self._learner, self._policy = learner, policy
        self._start, self._start_refit = start, start_refit
        self._refit: Task | None = None
        self._known = learner.curation
        """As the running refit has it."""
        self._pair_sums: Task | None = None

    def pieces(self, documents: Documents) -> Iterator[slice]:
        """The parts in which to assign a batch. Each is chosen once the last has been assigned."""
        stop = 0
        while stop < len(documents):
            yield slice(stop, stop := stop + self._policy.piece(documents.times[stop:]))

    def assign(self, documents: Documents, pair_share: float = 1.0) -> Steps:
        """The last step is the assignments."""
        counted = self._learner.count(documents, pair_share)
        yield from self._refits(len(documents))
        assignments = self._learner.assign(counted)
        self._policy.assigned(assignments)
        yield assignments

    def maintain(self) -> Steps:
        """Call this after each `assign`, and from time to time when no documents come."""
        yield from self._refits(0)
        counts = self._learner.corpus.counts
        due = counts.should_be_summed
        if due or (self._pair_sums and self._pair_sums.done()):
            yield from self._end_pair_sums()
        # Early, so that it happens beside the stream and leaves the next refit less to do.
        if due:
            self._pair_sums = self._start(counts.pairs().triangle)

    def finish(self, thorough: bool = True) -> Steps:
        """One more refit, now. The last one of a stream is `thorough`: it searches longer."""
        yield from self._end_pair_sums()
        yield from self._adopt(inf)
        self._begin_refit(thorough)
        yield from self._adopt(inf)

    def _end_pair_sums(self) -> Steps:
        """Raises what they raised."""
        if self._pair_sums:
            if not self._pair_sums.done():
                yield Wait(self._pair_sums)
            self._pair_sums.result()
            self._pair_sums = None

    def _refits(self, waiting: int) -> Steps:
        # A running refit knows nothing of the waiting documents, so they may need a second one.
        for _ in range(2):
            if self._refit is None and self._policy.starts_refit(waiting):
                self._begin_refit(False)
            if self._refit is None or (patience := self._policy.patience(waiting)) is None:
                return
            yield from self._adopt(patience)

    def _begin_refit(self, thorough: bool) -> None:
        self._known = self._learner.curation
        self._refit = self._start_refit(self._learner.evidence(thorough))

    def _adopt(self, patience: float) -> Steps:
        if self._refit and patience > 0:
            yield Wait(self._refit, patience)
        if self._refit and self._refit.done():
            model, self._refit = self._refit.result(), None
            if model is None:
                self._policy.failed()
            elif self._learner.curation.overrules(self._known, model):
                self._begin_refit(False)
                yield from self._adopt(patience if patience == inf else 0)
            else:
                self._learner.adopt(model)
                yield self._learner.model


def dated(documents: Documents, now: float, arrived: float | Floats = np.nan) -> Documents:
    """A document without a time, or with one that is still to come, gets that of its arrival."""
    own = documents.times <= now + CLOCK_SKEW
    times = np.minimum(np.where(own, documents.times, arrived), now)
    return replace(documents, times=times, undated=~own | documents.lacks_own_time)
