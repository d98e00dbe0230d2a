"""Reading a corpus, and streaming it through the model as `tagsim cluster` does."""

import gzip
import json
from dataclasses import dataclass

import numpy as np

from tagsim.batch import Batch
from tagsim.inputs.batching import BATCH_SIZE
from tagsim_core.driver import Driver
from tagsim_core.learner import Learner
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.spelling import tag_key
from tagsim_core.tagsets import TagSets


def read(path):
    """Its records. Tags are normalised and distinct, so that the peers get the same ones."""
    with gzip.open(path) as file:
        records = list(map(json.loads, file))
    for record in records:
        record["tags"] = list(dict.fromkeys(filter(None, map(tag_key, record["tags"]))))
    return records


def shuffled(records, seed):
    return [records[index] for index in np.random.default_rng(seed).permutation(len(records))]


@dataclass
class Run:
    emitted: np.ndarray
    models: list[Model]
    """The last is that of the final refit."""


def run(tag_sets, **options):
    driver, emitted, models = Driver(Learner(Options(**options))), [], []
    for start in range(0, len(tag_sets), BATCH_SIZE):
        tags = TagSets.of(tag_sets[start : start + BATCH_SIZE])
        ids = [str(start + index) for index in range(len(tags))]
        batch = Batch.of(ids, tags, np.full(len(ids), np.nan), np.zeros(len(ids), bool))
        for output in driver.feed(batch.documents):
            if isinstance(output, Model):
                models.append(output)
            else:
                emitted.append(output.clusters)
    return Run(np.concatenate(emitted), [*models, *driver.finish()])


def print_row(*cells):
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def print_head(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
