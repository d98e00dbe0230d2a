"""What a refit is given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Ints
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.corpus.counts import FrozenCounts
from tagsim_core.corpus.ruled import Ruled
from tagsim_core.corpus.sample import Sample, draw
from tagsim_core.curation.curation import Curation
from tagsim_core.model import Model
from tagsim_core.online import OnlineModel
from tagsim_core.options import Options


@dataclass(frozen=True)
class Evidence:
    """A frozen view of a learner. Tags go by the corpus's ids of that moment."""

    options: Options
    seen: int
    counts: FrozenCounts
    sample: Sample
    """Both are under the curation's rules."""
    curation: Curation
    previous: Model
    """The last model, with its centres where the stream has moved them."""
    previous_rows: Ints
    """Each tag's row in it, or -1."""
    previous_documents: csr_array
    """The sample under its rules."""
    claimed: Ints
    """For each sampled document, the id of the young cluster that takes it, or -1."""
    young_tags: Flags
    top_tags: Flags
    """Which tags are in the profiles of its clusters."""
    thorough: bool
    """Nothing waits for this refit, so it may search longer."""

    @classmethod
    def of(
        cls, corpus: Corpus, ruled: Ruled, curation: Curation, online: OnlineModel, thorough: bool
    ) -> Self:
        """`ruled` is the corpus under the curation's rules."""
        previous, rows = online.fitted, online.rows()
        tuning = corpus.options.tuning.sampling
        older = tuning.older_if_thorough if thorough else tuning.older
        sample = draw(corpus, previous.successors, older)
        previous_documents = corpus.ruled.documents(sample.documents)
        claimed = online.claimed(previous_documents)
        ignored = ruled.rules.for_words.ignored
        words = sample.words.without(ignored) if sample.words and ignored else sample.words
        return cls(
            options=corpus.options,
            seen=corpus.seen,
            counts=corpus.frozen_counts(ruled),
            sample=replace(sample, documents=ruled.documents(sample.documents), words=words),
            curation=curation,
            previous_documents=previous_documents,
            claimed=claimed[0] if claimed else np.full(len(sample.weights), -1),
            previous=previous,
            previous_rows=np.where(rows < len(previous.tags), rows, -1),
            young_tags=corpus.vocabulary.flags(
                [tag for one in previous.clusters.young for tag in one.tags]
            ),
            top_tags=corpus.vocabulary.flags(ruled.rules.renamed(previous.clusters.top_tags)),
            thorough=thorough,
        )

    @property
    def holding(self) -> bool:
        """Whether steady ids come first. The last refit for a given k seeks the best partition."""
        grown = self.seen >= self.options.tuning.stability.hold_from
        return grown and not (self.thorough and self.options.k)
