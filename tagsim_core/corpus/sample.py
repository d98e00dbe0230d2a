"""A weighted sample of the documents, for a refit."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Floats, Ints, padded
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.kernels.incidence import incidence
from tagsim_core.kernels.sampling import one_in, stratified
from tagsim_core.words import Words

# Older documents are drawn from at most this many, so that drawing is quick.
MAX_CANDIDATES = 2**16
# A longer document is cut, which bounds the memory of a refit.
MAX_TAGS = 512


@dataclass(frozen=True)
class Sample:
    documents: csr_array
    """Documents by the corpus's tag ids, oldest first."""
    weights: Floats
    """The faded weight of the documents that each stands for."""
    newest: slice
    """The last rows, which are all of the newest documents."""
    words: Words | None = None


def draw(corpus: Corpus, successors: Ints, size: int) -> Sample:
    """The newest documents, and about `size` older ones in proportion to their weight."""
    table, tuning = corpus.table, corpus.options.tuning.sampling
    counting = table.stamps[: len(table)] >= corpus.decay.now - tuning.horizon
    forgotten = np.flatnonzero(counting[: len(table.stands_for)])
    counting &= table.live[: len(table)]
    remembered = np.flatnonzero(counting)
    newest = remembered[-tuning.newest :]
    stride = 1 << ((len(remembered) - len(newest)) // max(MAX_CANDIDATES, size)).bit_length()
    older = one_in(stride, newest[0] if len(newest) else 0)
    older = older[counting[older]]
    stands_for = np.append(table.stands_for[forgotten], np.full(len(older), stride))
    older = np.append(forgotten, older)
    weights = corpus.decay.weights(table.stamps[older]) * stands_for
    named = table.clusters[older]
    # Ids can be ahead of the model during recovery. Those, and -1, share the last stratum.
    strata = padded(successors, max(named.max(initial=0) + 1, len(successors)) + 1, -1)[named] + 1
    drawn, chances = stratified(~older, weights, strata, size, tuning.min_per_cluster)
    rows = np.append(older[drawn], newest)
    stands_for = np.append(stands_for[drawn] / chances, np.ones(len(newest)))
    return Sample(
        incidence(*table.tags(rows, MAX_TAGS), len(corpus.vocabulary)),
        stands_for * corpus.decay.weights(table.stamps[rows]),
        slice(len(chances), None),
        table.words(rows),
    )
