"""Documents from lists, generators, and NumPy, pandas, Polars or Arrow columns."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import islice
from math import nan
from typing import Any, TypeAlias

import numpy as np

from tagsim_core.documents import Documents, keys_of
from tagsim_core.epochs import epoch_number, in_seconds
from tagsim_core.kernels import hashing
from tagsim_core.tagsets import TagSets, with_keywords
from tagsim_core.texts import Texts

Column: TypeAlias = Iterable[Any]

BATCH = 5000
_PLAIN = {list, tuple, set, frozenset}


def batches(
    tag_sets: Column,
    ids: Column | None,
    times: Column | None,
    first: int,
    words: Column | None = None,
) -> Iterator[Documents]:
    """Documents without ids are known by their place in the stream, counted from `first`."""
    given = {"tag sets": tag_sets, "ids": ids, "times": times, "words": words}
    columns = {name: values(column) for name, column in given.items() if column is not None}
    # Before anything is learned, where that is possible.
    _check_lengths({name: one for name, one in columns.items() if isinstance(one, Collection)})
    remaining = {name: iter(column) for name, column in columns.items()}
    while any((parts := {n: list(islice(one, BATCH)) for n, one in remaining.items()}).values()):
        _check_lengths(parts)
        tags = tag_sets_of(parts["tag sets"])
        keys = hashing.hashed(first + np.arange(len(tags)))
        documents = Documents(keys, tags, np.full(len(tags), nan), np.zeros(len(tags), bool))
        if words is not None:
            tags, found = with_keywords(tags, _words_of(parts["words"]))
            documents = replace(documents, tags=tags, words=found)
        if ids is not None:
            names = list(map(id_of, parts["ids"]))
            documents = replace(documents, keys=keys_of(names), ids=Texts.of(names))
        if times is not None:
            seconds = in_seconds(np.fromiter(map(_epoch_time, parts["times"]), float))
            documents = replace(documents, times=seconds)
        yield documents
        first += len(tags)


def content_of(tag_sets: Column, words: Column | None) -> TagSets:
    """What a model assigns these documents by."""
    columns = {"tag sets": list(values(tag_sets))}
    if words is None:
        return tag_sets_of(columns["tag sets"])
    _check_lengths(columns := columns | {"words": list(values(words))})
    tags, found = with_keywords(tag_sets_of(columns["tag sets"]), _words_of(columns["words"]))
    return tags.beside(found)


def values(column: Any) -> Column:
    """As Python objects. A data frame must have one column."""
    if hasattr(column, "columns"):
        if len(names := list(getattr(column, "column_names", column.columns))) != 1:
            raise ValueError(f"expected one column, such as frame['tags'], got {len(names)}")
        column = column[names[0]]
    if isinstance(column, str | bytes):
        raise TypeError(f"expected one value for each document, got the single string {column!r}")
    convert = getattr(column, "to_list", None) or getattr(column, "to_pylist", None)
    listed: Column = convert() if convert else column
    return listed


def tag_sets_of(sets: list[Any]) -> TagSets:
    if set(map(type, sets)) <= _PLAIN:
        with suppress(TypeError):
            return TagSets.of(sets)
    return TagSets.of(list(map(tags_of, sets)))


def tags_of(tags: Any) -> list[str]:
    """A missing value is an untagged document, and a missing tag is left out."""
    if isinstance(tags, str | bytes):
        raise TypeError(
            f"expected a collection of tags, got the single string {tags!r}. "
            "Split a column of text first, as with .str.split(',')."
        )
    if not isinstance(tags, Iterable) and _is_missing(tags):
        return []
    listed = tags.tolist() if isinstance(tags, np.ndarray) else list(tags)
    return [tag for tag in listed if isinstance(tag, str) or _is_kept(tag)]


def id_of(value: Any) -> str:
    """7 and 7.0 are one id, because pandas makes floats of whole numbers."""
    if _is_missing(value) or value == "":
        raise ValueError("a document's id is missing")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _words_of(sets: list[Any]) -> TagSets:
    if any(isinstance(one, str) for one in sets):
        hint = "Pass each through tagsim.text.keywords.text_tags."
        raise TypeError(f"expected the words of each text, got a whole text. {hint}")
    return tag_sets_of(sets)


def _is_kept(tag: Any) -> bool:
    if isinstance(tag, Iterable) or not _is_missing(tag):
        raise TypeError(f"expected a string as a tag, got {tag!r}")
    return False


def _is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves. Comparing pandas' NA gives NA.
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _epoch_time(value: Any) -> float:
    if _is_missing(value) or (isinstance(value, str) and not value):
        return nan
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    elif isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            hint = "Parse the column first, as with pandas.to_datetime."
            raise ValueError(f"expected a time in ISO 8601, got {value!r}. {hint}") from None
    if isinstance(value, datetime):
        return epoch_number((value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp())
    if isinstance(value, date):
        return _epoch_time(datetime(value.year, value.month, value.day, tzinfo=UTC))
    return float(value)


def _check_lengths(columns: dict[str, Any]) -> None:
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the {' and the '.join(columns)} differ in number")
