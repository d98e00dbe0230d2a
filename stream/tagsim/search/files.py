"""Search results in files: JSON, tables and saved pages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias

import msgspec

from tagsim.errors import TagsimError
from tagsim.inputs.formats.columns import simplified
from tagsim.inputs.formats.delimited import delimited_table
from tagsim.inputs.formats.json_text import is_json_lines
from tagsim.inputs.formats.stream import Stream, open_stream
from tagsim.inputs.options import InputOptions
from tagsim.search.records import CONTENT_FIELDS, Result, unwrapped

MAX_FILE_BYTES = 2**29
LABEL_FIELDS = ("labels", "label")

_Records: TypeAlias = Iterator[tuple[str, Any]]
"""Each with the place where a person finds it."""

_QUERY_FIELD = re.compile(rb'"query"\s*:|\A(.*[,;\t])?"?query"?[,;\t\r\n]', re.IGNORECASE)


@dataclass
class ResultList:
    results: list[Result] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    """Each result's class, or None where it was not judged."""


def read_results(
    paths: Sequence[str],
    query: str | None = None,
    encoding: str = "utf-8",
    label_fields: Sequence[str] = LABEL_FIELDS,
) -> dict[str, ResultList]:
    """The results of each query, in order of appearance. `-` is standard input.

    `query` is the query of the results that name none. If some do name it, it selects them.
    """
    lists: defaultdict[str, ResultList] = defaultdict(ResultList)
    for path in paths:
        with _opened(path, encoding) as stream:
            for place, record in _records(stream, label_fields):
                result = Result.of(record, place)
                found = lists[result.query or query or ""]
                found.results.append(result)
                found.labels.append(_label(record, label_fields))
    if query is None:
        return lists or {"": ResultList()}
    named = [name for name in lists if name.casefold() == query.casefold()]
    if not named and len(lists) > 1:
        raise TagsimError(f"None of the {len(lists)} queries in the results is {query!r}.")
    return {name: lists[name] for name in named} or {
        query: next(iter(lists.values()), ResultList())
    }


def holds_results(path: str, encoding: str) -> bool:
    """Whether a file's first records name a query."""
    with _opened(path, encoding) as stream:
        return bool(_QUERY_FIELD.search(stream.head[:4096]))


def _opened(path: str, encoding: str) -> AbstractContextManager[Stream]:
    name = "stdin" if path == "-" else path.encode(errors="backslashreplace").decode()
    return open_stream(path, name, InputOptions(encoding=encoding), lambda _: None)


def _records(stream: Stream, label_fields: Sequence[str]) -> _Records:
    start = stream.head.lstrip()[:1]
    if b"\0" in stream.head[:16]:
        raise TagsimError(f"{stream.name} is not UTF-8 text. Name its encoding with --encoding.")
    if stream.suffix in (".html", ".htm") or start == b"<":
        yield stream.name, {"id": stream.name, "html": _content(stream).decode()}
    elif start in (b"{", b"[") or stream.suffix in (".json", ".jsonl", ".ndjson"):
        yield from _json_records(stream)
    elif start:
        yield from _table_records(stream, label_fields)


def _content(stream: Stream) -> bytes:
    content = bytes(stream.whole(MAX_FILE_BYTES, "split it by query"))
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TagsimError(f"{stream.name}:{line} is not UTF-8: pass --encoding.") from error
    return content


def _json_records(stream: Stream) -> _Records:
    content = _content(stream)
    by_line = is_json_lines(stream.head) and not stream.head.lstrip().startswith(b"[")
    for line, text in enumerate(content.splitlines() if by_line else [content], 1):
        place = f"{stream.name}:{line}" if by_line else stream.name
        try:
            values = msgspec.json.Decoder().decode_lines(text)
        except (ValueError, RecursionError) as error:
            raise TagsimError(f"{place}: {error}.") from error
        for value in values:
            around, records = unwrapped(value)
            for number, record in enumerate(records, 1):
                fields = {"text": record} if isinstance(record, str) else record
                if isinstance(fields, dict) and "query" in around:
                    fields = {"query": around["query"], **fields}
                yield place if record is value else f"{place}, result {number}", fields


def _table_records(stream: Stream, label_fields: Sequence[str]) -> _Records:
    table = delimited_table(stream, InputOptions(text_field=CONTENT_FIELDS))
    known = {simplified(name): name for name in ("id", "query", *CONTENT_FIELDS, *label_fields)}
    columns = {known[key]: name for name in table.header if (key := simplified(name)) in known}
    if columns.keys().isdisjoint(CONTENT_FIELDS):
        raise TagsimError(f"{stream.name} is neither JSON nor a table with a text or title column.")
    for line, fault, *cells in chain.from_iterable(table.read(list(columns.values()))):
        if fault:
            raise TagsimError(f"{stream.name}:{line}: {fault}.")
        filled = {name: cell or None for name, cell in zip(columns, cells, strict=True)}
        yield f"{stream.name}:{line}", filled


def _label(record: dict[str, Any], fields: Sequence[str]) -> str | None:
    """Of several labels, the first counts."""
    value = next((record[name] for name in fields if name in record), None)
    label = next(iter(value), None) if isinstance(value, list) else value
    return None if label in (None, "") else str(label)
