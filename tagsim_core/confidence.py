"""How far an assignment can be trusted, from 0 to 1."""

import numpy as np

from tagsim_core.arrays import Floats, Ints, Places, unsigned
from tagsim_core.kernels.jit import kernel


def confidences(
    weights: Floats, rows: Ints, bounds: Ints, spans: Floats, cosines: Floats, rivals: Floats
) -> Floats:
    """High if a document's tags are known, agree with each other, and fit one centre alone.

    Document `i` has the tags `rows[bounds[i]:bounds[i + 1]]`, with -1 for an unknown one.
    `spans` has the length of its point, and `cosines` and `rivals` its two best cosines.
    """
    agreement = np.zeros(len(spans), np.float32)
    rows, heaviest = rows.astype(np.int32, copy=False), float(weights.max(initial=0))
    _agreement(weights, heaviest, rows, unsigned(bounds), spans, agreement)
    lead = np.clip((cosines - rivals) / np.maximum(1 - rivals, 1e-6), 0, 1)
    found: Floats = agreement * np.sqrt(cosines * lead)
    return found


@kernel
def _agreement(
    weights: Floats, heaviest: float, rows: Ints, bounds: Places, spans: Floats, found: Floats
) -> None:
    """The weighted mean cosine between a document's tags, in which unknown tags count as 0."""
    for document in range(len(found)):
        total = squares = known_squares = 0.0
        for row in rows[bounds[document] : bounds[document + 1]]:
            weight = weights[row] if 0 <= row < len(weights) else heaviest
            total += weight
            squares += weight**2
            known_squares += weight**2 * (row >= 0)
        pairs = total**2 - squares
        mean = (spans[document] ** 2 - known_squares) / pairs if pairs > 1e-6 else 0.75
        found[document] = min(max(mean, 0), 1)
