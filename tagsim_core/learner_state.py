"""A learner as it is stored."""

from dataclasses import dataclass, replace
from typing import Self

from tagsim_core.corpus.corpus import CorpusState
from tagsim_core.curation.curation import Curation
from tagsim_core.encoder.tag_cache import Embeddings
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.stories.tracker import TrackerState


@dataclass(frozen=True)
class LearnerState:
    """All that a learner needs to go on."""

    options: Options
    corpus: CorpusState
    model: Model
    stories: TrackerState | None
    next_story: int
    """It outlasts a time with stories off, so that no id is used again."""
    curation: Curation
    embeddings: Embeddings | None

    def erased(self) -> Self:
        """Without any tag or word that only edited or deleted documents held."""
        model = self.model.limited_to(set(self.corpus.spellings))
        if model.space.words:
            model = replace(model, space=model.space.keeping_words(self.corpus.table.words))
        return replace(self, model=model)

    def with_embeddings(self) -> Self:
        """Those of the model's tags, so that an encoder need not make them again."""
        projection = self.model.space.projection
        return (
            replace(self, embeddings=projection.embeddings(self.model.tags)) if projection else self
        )
