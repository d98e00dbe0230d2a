"""Search results in files: JSON, tables and saved pages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from typing import Any, TypeAlias

import msgspec

from tagsim.errors import TagsimError
from tagsim.inputs.formats.columns import find, simplified
from tagsim.inputs.formats.delimited import delimited_table
from tagsim.inputs.formats.stream import Stream, open_stream
from tagsim.inputs.mapping.ids import id_text
from tagsim.inputs.mapping.paths import compile_path, has_path
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import listing, paths_in, unseen_message
from tagsim.inputs.validation.tags import Several, tags_in
from tagsim.search.engines import SETTINGS, check_content, unwrapped
from tagsim.search.queries import by_query
from tagsim.search.records import CONTENT_FIELDS, TEXT_SYNONYMS, Result

MAX_FILE_BYTES = 2**29
LABEL_FIELDS = ("labels", "label")

_Records: TypeAlias = Iterator[tuple[str, Any, dict[str, Any]]]
"""Each with the place where a person finds it, and the settings of its request."""

_QUERY_FIELD = re.compile(rb'"query"\s*:|\A(.*[,;\t])?"?query"?[,;\t\r\n]', re.IGNORECASE)


@dataclass
class ResultList:
    results: list[Result]
    labels: list[str | None]
    """Each result's class, or None where it was not judged."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those of the request that held the first result."""


@dataclass(frozen=True)
class ResultFields:
    """The paths or columns that take the place of a result's usual names."""

    id_field: tuple[str, ...] = ()
    title_field: tuple[str, ...] = ()
    text_field: tuple[str, ...] = ()
    tags_field: tuple[str, ...] = ()
    records_field: str | None = None

    @property
    def named(self) -> dict[str, tuple[str, ...]]:
        paths = self.id_field, self.title_field, self.text_field, self.tags_field
        pairs = zip(("id", "title", "text", "tags"), paths, strict=True)
        return {name: paths for name, paths in pairs if paths}


def read_results(
    paths: Sequence[str],
    query: str = "",
    encoding: str = "utf-8",
    label_fields: Sequence[str] = LABEL_FIELDS,
    fields: ResultFields = ResultFields(),
) -> dict[str, ResultList]:
    """The results of each query, in order of appearance. `-` is standard input."""
    places, records, settings = [], [], []
    for path in paths:
        with _opened(path, encoding) as stream:
            for place, record, own_settings in _records(stream, label_fields, fields):
                places.append(place)
                records.append(record)
                settings.append(own_settings)
    check_content(renamed := _renamed(records, fields))
    results = list(map(Result.of, renamed, places))
    return {
        asked: ResultList(
            [results[row] for row in rows],
            [_label(records[row], label_fields) for row in rows],
            settings[rows[0]] if rows else {},
        )
        for asked, rows in by_query(results, query).items()
    }


def _renamed(records: list[Any], fields: ResultFields) -> list[Any]:
    """The records, with the values of the named fields under the usual names."""
    renamed = [dict(record) if type(record) is dict else record for record in records]
    for name, paths in fields.named.items():
        columns = [_column(records, f"--{name}-field", path) for path in paths]
        for record, *cells in zip(renamed, *columns, strict=True):
            if type(record) is dict:
                record[name] = _combined(name, [cell for cell in cells if cell is not None])
                if name == "text":
                    record.update(dict.fromkeys(TEXT_SYNONYMS))
    return renamed


def _column(records: list[Any], option: str, path: str) -> list[Any]:
    """A path may also be the very name of a field or a column."""
    values = [record.get(path) if type(record) is dict else None for record in records]
    if not any(type(record) is dict and path in record for record in records):
        values = compile_path(path)(records)
        if records and not any(map(partial(has_path, path), records, values)):
            seen = listing("Fields seen", paths_in(records))
            raise TagsimError(f"{unseen_message([(option, path)], 'result')}\n{seen}")
    return values


def _combined(name: str, cells: list[Any]) -> Any:
    """What is of the wrong type is left as it is, for `Result.of` to refuse."""
    with suppress(ValueError, TypeError):
        if name == "id":
            return "/".join(map(id_text, cells)) or None
        if name == "tags":
            return list(tags_in(",", Several(cells)))
        return "\n".join(
            text for cell in cells for text in (cell if type(cell) is list else [cell])
        )
    return cells


def holds_results(path: str, encoding: str) -> bool:
    """Whether a file's first records name a query."""
    with _opened(path, encoding) as stream:
        return bool(_QUERY_FIELD.search(stream.head[:4096]))


def _opened(path: str, encoding: str) -> AbstractContextManager[Stream]:
    name = "stdin" if path == "-" else path.encode(errors="backslashreplace").decode()
    return open_stream(path, name, InputOptions(encoding=encoding), lambda _: None)


def _records(stream: Stream, label_fields: Sequence[str], fields: ResultFields) -> _Records:
    start = stream.head.lstrip()[:1]
    if b"\0" in stream.head[:16]:
        raise TagsimError(f"{stream.name} is not UTF-8 text. Name its encoding with --encoding.")
    if stream.suffix in (".html", ".htm") or start == b"<":
        yield stream.name, {"id": stream.name, "html": _content(stream).decode()}, {}
    elif start in (b"{", b"[") or stream.suffix in (".json", ".jsonl", ".ndjson"):
        yield from _json_records(stream, fields.records_field)
    elif start:
        yield from _table_records(stream, label_fields, fields)


def _content(stream: Stream) -> bytes:
    content = bytes(stream.whole(MAX_FILE_BYTES, "split it by query"))
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TagsimError(f"{stream.name}:{line} is not UTF-8: pass --encoding.") from error
    return content


def _json_records(stream: Stream, records_field: str | None) -> _Records:
    content = _content(stream)
    try:
        values = msgspec.json.Decoder().decode_lines(content)
    except (ValueError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(byte[1]) if byte else -1) + 1
        raise TagsimError(f"{stream.name}:{line}: {error}.") from error
    numbers = count(1)
    if records_field:
        pages = compile_path(records_field)(values)
        if not all(type(page) is list for page in pages):
            seen = listing("Fields seen", paths_in(values))
            raise TagsimError(f"{stream.name} has no list at {records_field}.\n{seen}")
        values = [{"results": page} for page in pages]
    for around, records in map(unwrapped, values):
        settings = {name: value for name, value in (around or {}).items() if name in SETTINGS}
        for record in records:
            fields = {"text": record} if isinstance(record, str) else record
            if isinstance(fields, dict) and around and "query" in around:
                fields = {"query": around["query"], **fields}
            yield f"{stream.name}, result {next(numbers)}", fields, settings


def _table_records(stream: Stream, label_fields: Sequence[str], fields: ResultFields) -> _Records:
    named = list(chain.from_iterable(fields.named.values()))
    table = delimited_table(stream, InputOptions(text_field=(*CONTENT_FIELDS, *named)))
    known = {simplified(name): name for name in ("id", "query", *CONTENT_FIELDS, *label_fields)}
    columns = {known[key]: name for name in table.header if (key := simplified(name)) in known}
    for name in named:
        if (column := find(table.header, name)) is None:
            seen = listing("Columns seen", table.header)
            raise TagsimError(f"{stream.name} has no column {name!r}.\n{seen}")
        columns[name] = column
    if columns.keys().isdisjoint((*CONTENT_FIELDS, *named)):
        raise TagsimError(f"{stream.name} is neither JSON nor a table with a text or title column.")
    for line, fault, *cells in chain.from_iterable(table.read(list(columns.values()))):
        if fault:
            raise TagsimError(f"{stream.name}:{line}: {fault}.")
        filled = {name: cell or None for name, cell in zip(columns, cells, strict=True)}
        yield f"{stream.name}:{line}", filled, {}


def _label(record: dict[str, Any], fields: Sequence[str]) -> str | None:
    """Of several labels, the first counts."""
    value = next((record[name] for name in fields if name in record), None)
    label = next(iter(value), None) if isinstance(value, list) else value
    return None if label in (None, "") else str(label)
