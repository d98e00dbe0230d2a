"""Narrows a search for similar documents down to those that are worth an exact comparison."""

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, padded
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.kernels.sampling import one_in
from tagsim_core.kernels.sketches import RoughCosines, Sketches
from tagsim_core.online import Placement
from tagsim_core.queries.coarse import CoarseVectors

# A sample shows what the candidates are like. About so many of its rows are among them.
SAMPLED_CANDIDATES = 32
SLACK = 0.9


def candidates(
    table: DocumentTable, live: Flags, placement: Placement, own: Ints, target: Floats, count: int
) -> Ints:
    """So many `live` rows whose sketches are nearest to the target, and among equals the last.

    The target is the point of the `own` row, at length 1. A sketch has a point's part along it,
    and a random projection of the rest.
    """
    if len(live) <= count:
        return np.flatnonzero(live)
    space, held = placement.fitted.space, table.tag_column
    coarse = CoarseVectors.of(space)
    basis = coarse.basis(target)
    sketches = np.concatenate([coarse.sketches(target), placement.new_vectors @ basis])
    weights = padded(space.weights, len(sketches), placement.new_weight)
    sketches *= weights[:, None]
    tags = Sketches.of(sketches, placement.rows, held.items, held.bounds[: len(live) + 1])
    if words := space.words:
        said, held = (words.vectors @ basis) * words.weights[:, None], table.word_column
        of_words = Sketches.of_words(said, words.hashes, held.items, held.bounds[: held.length + 1])
        rows = np.flatnonzero(live)
        cosines = tags.cosines(rows, of_words, words.share, words.doubt)
    else:
        rows = _likely(tags, RoughCosines.of(tags, sketches[:, 0], weights), live, own, count)
        cosines = tags.cosines(rows)
    least = np.partition(cosines, -count)[-count] if len(rows) > count else 0
    near = np.flatnonzero(cosines >= max(least, 1e-9))
    return rows[near[np.argsort(cosines[near], kind="stable")[-count:]]]


def _likely(tags: Sketches, rough: RoughCosines, live: Flags, own: Ints, count: int) -> Ints:
    """The rows whose rough cosine is not far below the `own` row's, or a usual candidate's."""
    sample = one_in(max(count // SAMPLED_CANDIDATES, 1), len(live))
    sample = sample[live[sample]]
    best = sample[np.argsort(tags.cosines(sample))[-SAMPLED_CANDIDATES:]]
    examples = rough.at(np.append(own, best))
    rows = rough.reaching(SLACK * min(examples[0], float(np.median(examples))))
    return rows[live[rows]]
