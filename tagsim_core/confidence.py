"""How far an assignment can be trusted, from 0 to 1.

Smoothed vectors all lean the same way, so any sum of them is near some centre. What tells sense
from nonsense is whether a document's tags still agree once that common direction is taken off.
"""

import numpy as np

from tagsim_core.arrays import Floats, Ints, Places, unsigned
from tagsim_core.clustering.clusters import Clusters
from tagsim_core.embedding.space import TagSpace
from tagsim_core.kernels.geometry import TINY, unit
from tagsim_core.kernels.jit import kernel
from tagsim_core.tuning import Confidence


def coherence(
    space: TagSpace, clusters: Clusters, points: Floats, rows: Ints, bounds: Ints
) -> Floats:
    """High for a document whose tags are known, are not too common, and agree with each other.

    Document `i` has the tags `rows[bounds[i]:bounds[i + 1]]`, with -1 for an unknown one, and
    its point is the sum of the known ones. Rows beyond the space are new tags.
    """
    found, tuning = np.zeros(len(points), np.float32), clusters.tuning.confidence
    if clusters.masses.any():
        _coherence(
            space.weights,
            space.max_weight,
            rows.astype(np.int32, copy=False),
            unsigned(bounds),
            np.vecdot(points, points),
            points @ _common_direction(clusters),
            (tuning.self_agreement, tuning.doubt * space.max_weight**2),
            found,
        )
    return found


def confidences(coherences: Floats, cosines: Floats, rivals: Floats, tuning: Confidence) -> Floats:
    """`cosines` are with each document's own centre, and `rivals` with the next best."""
    lead = (cosines - rivals) / np.maximum(1 - rivals, TINY)
    found: Floats = coherences * np.sqrt(cosines) * (1 + np.clip(lead / tuning.clear_lead, 0, 1))
    return found / 2


def _common_direction(clusters: Clusters) -> Floats:
    """The mean document's. It is shortened where one cluster has most of the documents, because
    it is then that cluster's own direction."""
    shares = clusters.masses / clusters.masses.sum()
    length = np.sqrt(max(1 - (shares @ shares) ** 2, 0))
    direction: Floats = length * unit(shares[None] @ clusters.centres)[0]
    return direction.astype(np.float32)


@kernel
def _coherence(
    weights: Floats,
    new_weight: float,
    rows: Ints,
    bounds: Places,
    squared_lengths: Floats,
    along_common: Floats,
    priors: tuple[float, float],
    found: Floats,
) -> None:
    """A point's squared length holds the products of all pairs of its tags, so none is formed."""
    self_agreement, doubt = priors
    for document in range(len(found)):
        total = squares = known = 0.0
        for row in rows[bounds[document] : bounds[document + 1]]:
            if row >= 0:
                weight = weights[row] if row < len(weights) else new_weight
                total, squares, known = total + weight, squares + weight**2, known + 1
        if total > 0:
            # Each tag is taken to lean along the common direction as much as their mean does.
            left = max(1 - (along_common[document] / total) ** 2, 0)
            own = (1 - self_agreement) * squares * left
            products = squared_lengths[document] - along_common[document] ** 2 - own
            mean_cosine = min(max(products / (total**2 * left - own + doubt), 0), 1)
            known_share = known / (bounds[document + 1] - bounds[document])
            found[document] = (1 - (1 - mean_cosine) ** 2) * np.sqrt(known_share)
