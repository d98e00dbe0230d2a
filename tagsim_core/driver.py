"""Runs a learner by document counts alone, so that the same input gives the same output."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial

from tagsim_core.documents import Documents
from tagsim_core.engine.by_count import ByCount
from tagsim_core.engine.engine import Engine, Steps, Task, Wait
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.refit import refit


class Driver:
    """The engine for a caller that may block.

    With an executor, routine refits run beside the stream. The output is the same.
    """

    def __init__(self, learner: Learner, executor: Executor | None = None) -> None:
        self.learner = learner
        start = executor.submit if executor else _run_now
        self._engine = Engine(learner, ByCount(learner), start, lambda e: start(partial(refit, e)))

    def feed(self, documents: Documents) -> Iterator[Assignments | Model]:
        """Yields assignments for consecutive pieces of the batch, and each model once adopted."""
        for rows in self._engine.pieces(documents):
            yield from _waiting(self._engine.assign(documents.part(rows.start, rows.stop)))
            yield from _waiting(self._engine.maintain())

    def finish(self, thorough: bool = True) -> Iterator[Model]:
        """One more refit, now. The last one of a stream is `thorough`: it searches longer."""
        return (s for s in _waiting(self._engine.finish(thorough)) if isinstance(s, Model))


def _waiting(steps: Steps) -> Iterator[Assignments | Model]:
    for step in steps:
        if isinstance(step, Wait):
            step.task.result()
        else:
            yield step


def _run_now(job: Callable[[], object]) -> Task:
    future: Future[object] = Future()
    future.set_result(job())
    return future
