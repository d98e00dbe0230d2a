"""`tagsim assign` from end to end: a folder's model or a service's, applied to batches."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagsim.batch import Batch
from tagsim.client import Client
from tagsim.errors import TagsimError
from tagsim.files.assignments import Answers
from tagsim.inputs.sent import encode_records
from tagsim.outputs import Assigned, Assignment
from tagsim_core.learner import Learner
from tagsim_core.model import Assignments


def by_learner(learner: Learner, batches: Iterable[Batch]) -> Iterator[Answers]:
    for batch in batches:
        documents = batch.documents
        ruled = learner.model.rules.apply_to(documents)
        stories = learner.stories.choose(ruled) if learner.stories else None
        found = replace(learner.predict(documents.content), stories=stories)
        assigned = Assigned.of(documents, found)
        yield Answers.of(assigned, learner, documents.fields)


def by_service(client: Client, batches: Iterable[Batch]) -> Iterator[Answers]:
    """The service may go on learning, so the labels are asked for again with each batch."""
    for batch in batches:
        # The kept fields stay here, since the service has no use for them.
        sent = replace(batch, documents=replace(batch.documents, fields=None))
        outcomes = client.post_documents(encode_records(sent), "/api/assign")
        try:
            records = msgspec.convert(outcomes, list[Assignment])
        except msgspec.ValidationError as error:
            reason = next((one["error"] for one in outcomes if "error" in one), error)
            raise TagsimError(f"The service did not assign every document: {reason}") from error
        clusters = client.call("/api/clusters")
        labels = {one["cluster"]: one["label"] for one in clusters}
        names = {one["cluster"]: one["name"] for one in clusters if one["name"]}
        start = 0
        for model, group in groupby(records, attrgetter("model")):
            found = _in_columns(list(group), model)
            part = batch.part(start, start := start + len(found))
            assigned = Assigned.of(part.documents, found)
            yield Answers(assigned, labels, part.documents.fields, names)


def _in_columns(records: list[Assignment], model: int) -> Assignments:
    def column(name: str) -> NDArray[Any]:
        values = map(attrgetter(name), records)
        return np.array([-1 if value is None else value for value in values])

    stories = None if records[0].story is msgspec.UNSET else column("story")
    return Assignments(
        column("cluster"), column("similarity"), column("confidence"), model, stories
    )
