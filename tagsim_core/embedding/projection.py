"""From a pretrained embedding to the space of the tags, for a tag that has no vector there."""

from collections.abc import Collection
from dataclasses import dataclass

from tagsim_core.arrays import Floats
from tagsim_core.encoder.loading import same_encoder
from tagsim_core.encoder.tag_cache import Embeddings, tag_cache
from tagsim_core.kernels.geometry import unit


@dataclass(frozen=True, eq=False)
class Projection:
    encoder: str
    digest: str
    """The encoder's."""
    mean: Floats
    matrix: Floats
    """One row for each number of an embedding, and a last one that is always added."""
    postponed: int = 0
    """How many of the space's tags the refit had no time to encode."""
    blocking: bool = True
    """Whether it encodes new tags itself, or leaves that to another thread. It is not stored."""

    def vectors(self, tags: Collection[str]) -> Floats:
        """Zero for a tag without an embedding. Raises `EncoderError` if `blocking`."""
        cache = tag_cache(self.digest)
        if self.blocking and (new := cache.missing(tags)):
            cache.add(new, same_encoder(self.encoder, self.digest))
        embeddings = cache.vectors(tags, len(self.mean))
        vectors: Floats = unit(embeddings - self.mean) @ self.matrix[:-1] + self.matrix[-1]
        return vectors * embeddings.any(axis=1, keepdims=True)

    def embeddings(self, tags: list[str]) -> Embeddings:
        return tag_cache(self.digest).stored(tags, len(self.mean))
