"""Runs a learner by document counts alone, so that the same input gives the same output."""

from collections.abc import Iterator
from concurrent.futures import Executor

from tagsim_core.documents import Documents
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments, Model
from tagsim_core.refit import refit


class Driver:
    def __init__(self, learner: Learner, executor: Executor | None = None) -> None:
        self.learner = learner

    def feed(self, documents: Documents) -> Iterator[Assignments | Model]:
        counted = self.learner.count(documents)
        if self.learner.due:
            yield from self.finish()
        yield self.learner.assign(counted)

    def finish(self) -> Iterator[Model]:
        self.learner.adopt(refit(self.learner.evidence()))
        yield self.learner.model
