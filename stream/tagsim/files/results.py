"""Search results in files: JSON, tables and saved pages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, TypeAlias

import msgspec

from tagsim.errors import TagsimError
from tagsim.inputs.formats.columns import simplified
from tagsim.inputs.formats.delimited import delimited_table
from tagsim.inputs.formats.stream import Stream, open_stream
from tagsim.inputs.options import InputOptions
from tagsim.search.queries import by_query
from tagsim.search.records import CONTENT_FIELDS, Result, unwrapped

MAX_FILE_BYTES = 2**29
LABEL_FIELDS = ("labels", "label")

_Records: TypeAlias = Iterator[tuple[str, Any]]
"""Each with the place where a person finds it."""

_QUERY_FIELD = re.compile(rb'"query"\s*:|\A(.*[,;\t])?"?query"?[,;\t\r\n]', re.IGNORECASE)


@dataclass
class ResultList:
    results: list[Result]
    labels: list[str | None]
    """Each result's class, or None where it was not judged."""


def read_results(
    paths: Sequence[str],
    query: str = "",
    encoding: str = "utf-8",
    label_fields: Sequence[str] = LABEL_FIELDS,
) -> dict[str, ResultList]:
    """The results of each query, in order of appearance. `-` is standard input."""
    results, labels = [], []
    for path in paths:
        with _opened(path, encoding) as stream:
            for place, record in _records(stream, label_fields):
                results.append(Result.of(record, place))
                labels.append(_label(record, label_fields))
    return {
        asked: ResultList([results[row] for row in rows], [labels[row] for row in rows])
        for asked, rows in by_query(results, query).items()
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
    try:
        values = msgspec.json.Decoder().decode_lines(content)
    except (ValueError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(byte[1]) if byte else -1) + 1
        raise TagsimError(f"{stream.name}:{line}: {error}.") from error
    numbers = count(1)
    for around, records in map(unwrapped, values):
        for record in records:
            fields = {"text": record} if isinstance(record, str) else record
            if isinstance(fields, dict) and "query" in around:
                fields = {"query": around["query"], **fields}
            yield f"{stream.name}, result {next(numbers)}", fields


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
