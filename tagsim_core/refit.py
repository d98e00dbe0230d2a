"""From evidence to the next model."""

from dataclasses import replace

import numpy as np

from tagsim_core.cholesky import pivoted_cholesky
from tagsim_core.counts import jaccard
from tagsim_core.evidence import Evidence
from tagsim_core.geometry import membership, nearest, unit
from tagsim_core.model import Change, Model


def refit(evidence: Evidence) -> Model:
    """Pure, and safe to run in another thread while the learner goes on."""
    previous, options = evidence.previous, evidence.options
    documents = evidence.documents[np.diff(evidence.documents.indptr) > 0]
    if not documents.shape[0]:
        return replace(previous, number=previous.number + 1, seen=evidence.seen, changes=[])
    matrix = jaccard(evidence.tag_counts, evidence.pairs.matrix()).astype(np.float32)
    scale = matrix.sum(axis=1)[:, None] ** -0.5
    pivots = np.argsort(-evidence.tag_counts)[:128]
    columns = matrix[pivots].toarray().T * scale
    for _ in range(3):
        columns = scale * (matrix @ (scale * columns))
    columns *= scale[pivots].T
    kept, factor = pivoted_cholesky(columns[pivots], 1e-6)
    vectors = unit(columns[:, kept] @ np.linalg.inv(factor).T)
    points = unit(documents @ vectors)
    k = max(len(previous.ids), min(options.k or 3, len(points)))
    centres = points[np.arange(k) % len(points)]
    for _ in range(min(k, 50)):
        groups, cosines = nearest(points, centres, "cosine")
        members = membership(groups, np.ones(len(points)), k)
        centres = unit(members @ points)
        if not (sizes := members.sum(axis=1)).all():
            centres[sizes.argmin()] = points[cosines.argmin()]
    shares = (members @ documents).toarray() / np.maximum(sizes, 1)[:, None]
    profiles = [[(evidence.spellings[t], float(s[t])) for t in np.argsort(-s)[:10]] for s in shares]
    ids = np.arange(k, dtype=np.int32)
    return Model(
        number=previous.number + 1,
        seen=evidence.seen,
        metric=options.metric,
        tags=evidence.spellings,
        vectors=vectors,
        tag_weights=np.ones(len(vectors), np.float32),
        dropped_pivots=len(pivots) - len(kept),
        rank=len(kept),
        ids=ids,
        centres=centres,
        masses=sizes,
        labels=[", ".join(tag for tag, _ in profile[:3]) for profile in profiles],
        profiles=profiles,
        successors=ids,
        changes=[Change("created", new) for new in range(len(previous.ids), k)],
    )
