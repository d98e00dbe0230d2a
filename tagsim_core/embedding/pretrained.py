"""Lets each tag lean on its pretrained embedding, as far as its own counts are thin."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tagsim_core.arrays import Floats
from tagsim_core.embedding.projection import Projection
from tagsim_core.embedding.space import TagSpace, main_axes
from tagsim_core.encoder.loading import EncoderError, load_encoder, same_encoder
from tagsim_core.encoder.onnx import Encoder
from tagsim_core.encoder.tag_cache import tag_cache
from tagsim_core.kernels.geometry import TINY, lengths, unit
from tagsim_core.options import Options
from tagsim_core.tuning import Encoding


def leaning(
    space: TagSpace,
    counts: Floats,
    points: Callable[[Floats], Floats],
    earlier: Projection | None,
    options: Options,
) -> TagSpace:
    """With longer vectors, and a projection for tags that have no counts. It encodes new tags.

    A vector has two parts. The first is the tag's own, drawn towards where a regression on the
    embeddings puts it. The second is the embedding, along its main axes. `points` adds up any
    vectors of the space's tags for a sample of the documents.
    """
    if not options.encoder:
        return space
    encoder = find_encoder(options.encoder, earlier)
    tuning, own = options.tuning.encoding, space.vectors
    cache = tag_cache(encoder.digest)
    new = cache.missing(space.tags)
    done = len(space.tags) - len(new)
    room = int(np.clip(done // 2, *tuning.live_tags)) if options.live else len(new)
    cache.add(new[:room], encoder)
    embeddings = cache.vectors(space.tags, encoder.width)
    read, placed = lengths(embeddings) > 0.5, lengths(own) > 0.5
    if np.count_nonzero(read & placed) < 2:
        return space
    mean = np.average(embeddings, 0, read * np.sqrt(counts)).astype(np.float32)
    embeddings = unit(embeddings - mean) * read[:, None]

    thin = read * tuning.thin_count / (tuning.thin_count + counts)
    # A tag without an embedding teaches the regression nothing, however common it is.
    untaught = 1 - (read - thin) @ counts / counts.sum()
    trusted = np.interp(untaught, tuning.taught_shares, tuning.trusted_counts)
    trust = (placed * counts / (counts + trusted)).astype(np.float32)
    slopes, offset = _regression(embeddings, own, trust * read, tuning)
    doubt = (read * (1 - trust))[:, None]
    own = (1 - doubt) * own + doubt * (embeddings @ slopes + offset)

    sums = unit(points(embeddings))
    axes = main_axes(sums - sums.mean(axis=0), tuning.directions)
    axes /= np.sqrt(np.average(lengths(embeddings @ axes) ** 2, 0, counts * read) + TINY)
    most = np.interp(thin @ counts / counts.sum(), tuning.thin_shares, tuning.leanings)
    lean = (most * thin).astype(np.float32)[:, None]
    vectors = np.hstack([np.sqrt(1 - lean) * own, np.sqrt(lean) * (embeddings @ axes)])
    matrix = np.block([[slopes, axes], [offset, np.zeros(axes.shape[1])]])
    matrix *= np.sqrt(np.repeat([1 - most, most], [own.shape[1], axes.shape[1]]))
    projection = Projection(
        options.encoder, encoder.digest, mean, matrix.astype(np.float32), len(new[room:])
    )
    return replace(space, vectors=vectors.astype(np.float32), projection=projection)


def find_encoder(name: str, earlier: Projection | None) -> Encoder:
    """On another machine, the encoder of the model before may be loaded under another name."""
    try:
        return load_encoder(name)
    except EncoderError:
        if earlier and earlier.encoder == name:
            return same_encoder(name, earlier.digest)
        raise


def _regression(
    embeddings: Floats, own: Floats, weights: Floats, tuning: Encoding
) -> tuple[Floats, Floats]:
    offset, weighted = np.average(own, 0, weights), embeddings.T * weights
    squares = weighted @ embeddings + tuning.ridge * np.eye(len(weighted), dtype=np.float32)
    return tuning.stretch * np.linalg.solve(squares, weighted @ (own - offset)), offset
