"""What the counts say about each tag: how much it matters, and whether it is news."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tagsim_core.arrays import Flags, Floats
from tagsim_core.corpus.counts import FADED
from tagsim_core.corpus.sample import Sample
from tagsim_core.kernels.geometry import tally
from tagsim_core.tuning import Weighting


def bursting(sightings: Floats, usual: Floats, tuning: Weighting) -> Flags:
    return sightings > tuning.burst_ratio * usual + tuning.burst_margin


@dataclass(frozen=True)
class TagStats:
    """One entry a tag."""

    prominence: Floats
    """Its count. For a bursting tag, what that would be if it had always come at this rate."""
    bursting: Flags
    steady: Flags
    """It comes at its usual rate, in a stream where nearly all tags do."""
    weights: Floats
    """The square root of its inverse document frequency, or 0 if it is ubiquitous."""

    @classmethod
    def of(cls, counts: Floats, sample: Sample, tuning: Weighting) -> Self:
        lengths = np.diff(sample.documents.indptr)
        documents = counts.sum() / np.average(lengths, weights=sample.weights)
        recent = sample.weights[sample.newest].sum()
        entries = np.repeat(sample.weights[sample.newest], lengths[sample.newest])
        tags = sample.documents.indices[sample.documents.nnz - len(entries) :]
        sightings = tally(tags, len(counts), entries)
        usual = np.maximum(counts - sightings, 0) * recent / max(documents - recent, 1)
        bursts = bursting(sightings, usual, tuning) & (documents > 2 * recent)
        prominence = np.where(bursts, sightings * documents / recent, counts)
        calm = documents > 2 * recent and sightings @ bursts <= tuning.calm * sightings.sum()
        # A tag has gone quiet if its usual rate would be a burst against its present one.
        steady = calm & (counts >= 1) & ~bursting(usual, sightings, tuning)

        rarity = np.sqrt(np.log(np.maximum(documents / np.maximum(counts, 1), 1.1)))
        common = counts >= tuning.ubiquitous * documents
        # Where most documents hold nothing else, the common tags are the topic.
        described = sample.documents @ (~common & (counts >= FADED))
        if np.count_nonzero(described) >= max(tuning.min_documents, len(lengths) / 2):
            rarity[common] = 0
        return cls(prominence, bursts, steady, rarity)
