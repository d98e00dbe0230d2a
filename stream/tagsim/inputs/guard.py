"""Stopping a run whose mapping does not fit its records."""

from collections.abc import Sequence

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.options import InputOptions


def check_mapping(batch: Batch, samples: Sequence[bytes | None], inputs: InputOptions) -> None:
    if len(batch.rejections) >= 50 and not len(batch):
        raise TagsimError("No record is a document.")
