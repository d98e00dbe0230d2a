"""Loading the kernels before there is work that would have to wait for them."""

from dataclasses import replace

import numpy as np

from tagsim_core.clustering.young import Young
from tagsim_core.documents import Documents
from tagsim_core.driver import Driver
from tagsim_core.kernels.lines import side_by_side
from tagsim_core.kernels.nearest import places_of
from tagsim_core.kernels.sketches import SKETCH_WIDTH, RoughCosines, Sketches, byte_products
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts


def warm_up(*, stories: bool = False) -> None:
    """Cluster a few made-up documents. After an installation, this compiles the kernels."""
    documents = Documents.numbered([["a", "b"], ["b", "c"]], first=0)
    documents = replace(documents, ids=Texts.of(["0", "1"]))
    learner = Learner(Options(max_documents=len(documents), stories=stories))
    list(Driver(learner).feed(documents))
    learner.resume([Young(len(learner.model.successors), ["a"], [1.0], [1.0])])
    learner.predict(documents.tags)
    learner.corpus.table.ids.texts(learner.corpus.table.find(documents.keys))
    side_by_side([b"\n"], 1)
    learner.corpus.table.renumber_tags(np.arange(len(learner.corpus.vocabulary)))
    if learner.stories:
        # Taking their tags away ends the stories, which takes the other kernels.
        list(Driver(learner).feed(replace(documents, tags=TagSets.of([[], []]))))
        learner.stories.table.top_terms(1)
    # Last, because by now a reading process may have compiled it.
    StringTable().number(documents.tags.spellings)


def warm_up_scans() -> None:
    """The same for the kernels that only questions about documents use."""
    ids, zeros = np.zeros(3, np.int32), np.zeros((1, SKETCH_WIDTH), np.float32)
    places_of(ids, ids)
    places_of(ids.astype(np.int64), ids)
    byte_products(zeros.astype(np.int8), zeros[0])
    sketches = Sketches.of(zeros, ids, ids, ids)
    rough = RoughCosines.of(sketches, zeros[0, :1], zeros[0, :1])
    sketches.cosines(rough.reaching(rough.at(ids[:1])[0]))
