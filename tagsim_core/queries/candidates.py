"""Narrows a search for similar documents down to those that are worth an exact comparison."""

from functools import partial

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, padded
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.kernels.sampling import one_in
from tagsim_core.kernels.sketches import Sketches
from tagsim_core.online import Placement
from tagsim_core.queries.coarse import CoarseVectors

# A sample says how similar the candidates are. About so many of its rows are among them.
SAMPLED_CANDIDATES = 32
# Tags that point away from each other can take a row a little above its bound.
BOUND_SLACK = 0.9


def candidates(
    table: DocumentTable, live: Flags, placement: Placement, target: Floats, count: int
) -> Ints:
    """So many `live` rows whose sketches are nearest to a unit vector, and among equals the last.

    A sketch has a point's part along the target, and a random projection of the rest.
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
    cosines_of, from_words = partial(tags.cosines), 0.0
    if words := space.words:
        said, held = (words.vectors @ basis) * words.weights[:, None], table.word_column
        of_words = Sketches.of_words(said, words.hashes, held.items, held.bounds[: held.length + 1])
        cosines_of = partial(tags.cosines, words=of_words, share=words.share, doubt=words.doubt)
        from_words = words.share

    sample = one_in(max(count // SAMPLED_CANDIDATES, 1), len(live))
    least = _lowest_of_best(cosines_of(sample[live[sample]]), SAMPLED_CANDIDATES)
    rows = tags.reaching(BOUND_SLACK * least - from_words, sketches[:, 0], weights)
    cosines = cosines_of(rows := rows[live[rows]])
    near = np.flatnonzero(cosines >= max(_lowest_of_best(cosines, count), 1e-9))
    return rows[near[np.argsort(cosines[near], kind="stable")[-count:]]]


def _lowest_of_best(cosines: Floats, count: int) -> float:
    return float(np.partition(cosines, -count)[-count]) if len(cosines) > count else 0
