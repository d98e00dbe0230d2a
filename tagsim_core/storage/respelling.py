"""Merges the tags that format 2 kept apart and that now have one key, such as İzmir and izmir."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array, tril

from tagsim_core.arrays import Ints
from tagsim_core.spelling import tag_key
from tagsim_core.storage import records


def respelled(record: Any) -> Any:
    """Any record, with one tag for each key."""
    match record:
        case records.SnapshotRecord():
            return replace(record, corpus=_corpus(record.corpus), model=_model(record.model))
        case records.PublicationRecord():
            tags = record.tags and _counts(record.tags, _first_alike(record.tags.spellings))
            return replace(record, model=_model(record.model), tags=tags)
    return record


def _first_alike(spellings: list[str]) -> Ints:
    """For each tag, the first one with its key."""
    firsts: dict[str | int, int] = {}
    return np.array([firsts.setdefault(tag_key(s) or n, n) for n, s in enumerate(spellings)], int)


def _is_first(into: Ints) -> Any:
    return into == np.arange(len(into))


def _model(model: records.ModelRecord) -> records.ModelRecord:
    """The commonest spelling, which has the least weight, keeps its vector."""
    space = model.space
    order = np.argsort(space.weights, kind="stable")
    kept = np.sort(order[_is_first(_first_alike([space.tags[row] for row in order]))])
    if len(kept) == len(order):
        return model
    tags = [space.tags[row] for row in kept]
    space = replace(space, tags=tags, vectors=space.vectors[kept], weights=space.weights[kept])
    return replace(model, space=space)


def _counts(old: records.TagCountsRecord, into: Ints) -> records.TagCountsRecord:
    """A merged tag is left blank and uncounted, so that the others keep their numbers."""
    if (is_first := _is_first(into)).all():
        return old
    spellings = [tag if first else "" for tag, first in zip(old.spellings, is_first, strict=True)]
    counts = np.bincount(into[: len(old.counts)], old.counts, len(old.counts))
    pairs = old.pairs.tocoo()
    pairs = csr_array((pairs.data, (into[pairs.row], into[pairs.col])), pairs.shape)
    return records.TagCountsRecord(spellings, counts, _triangle(pairs + pairs.T, old.pairs))


def _triangle(pairs: csr_array, like: csr_array) -> csr_array:
    """The positive counts below the diagonal, in the types that the kernels take."""
    lower = csr_array(tril(pairs.multiply(pairs > 0), -1), dtype=like.dtype)
    lower.sort_indices()
    indices, indptr = (
        lower.indices.astype(like.indices.dtype),
        lower.indptr.astype(like.indptr.dtype),
    )
    return csr_array((lower.data, indices, indptr), like.shape)


def _corpus(corpus: records.CorpusRecord) -> records.CorpusRecord:
    into, table = _first_alike(corpus.spellings), corpus.table
    if _is_first(into).all():
        return corpus
    old = records.TagCountsRecord(corpus.spellings, corpus.tag_counts, corpus.pair_counts)
    new = _counts(old, into)
    tags = np.append(into, -1)[table.tags].astype(table.tags.dtype)
    rows = np.repeat(np.arange(len(table.keys)), np.diff(table.bounds))
    known = tags >= 0
    shape = len(table.keys), len(new.counts)
    holds = csr_array((np.ones(known.sum()), (rows[known], tags[known])), shape)

    # A document with two of the spellings was counted twice, and its deletion takes back one.
    repeating = np.unique(holds.tocoo().row[holds.data > 1])
    twice, once = holds[repeating], holds[repeating].sign()
    weights = np.exp2(table.stamps[repeating] - corpus.decay.now)
    counts = np.maximum(new.counts - weights @ (twice - once), 0)
    paired = (weights * table.pair_factors[repeating])[:, None]
    surplus = twice.T @ twice.multiply(paired) - once.T @ once.multiply(paired)
    size = new.pairs.shape[0]
    pairs = _triangle(new.pairs - csr_array(surplus)[:size, :size], new.pairs)
    # In the table, -1 is a tag that is gone.
    firsts = np.unique(rows * (len(into) + 1) + tags, return_index=True)[1]
    tags[np.setdiff1d(np.arange(len(tags)), firsts, assume_unique=True)] = -1
    return replace(
        corpus,
        spellings=new.spellings,
        tag_counts=counts,
        pair_counts=pairs,
        table=replace(table, tags=tags),
    )
