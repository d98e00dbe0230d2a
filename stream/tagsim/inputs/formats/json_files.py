"""JSON Lines, and JSON that is spread over lines or wrapped in arrays and pages."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

import msgspec

from tagsim.errors import TagsimError
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.formats.json_text import top_level_records
from tagsim.inputs.formats.pieces import Piece, Wanted, numbered, regrouped, separator_in
from tagsim.inputs.formats.stream import Stream, whole_lines
from tagsim.inputs.guard import fields_in
from tagsim.inputs.mapping import Mapping
from tagsim.inputs.options import InputOptions
from tagsim.inputs.records import BLANK

MAX_JSON_BYTES = 2**30
"""Anything but JSON Lines is held whole."""

_BLOCK = 5000


def read_json_lines(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    decoder = Decoder(inputs)
    line, _, rest = stream.head.strip().partition(b"\n")
    if stream.head_is_all and not rest and _page(line, decoder.mapping) is not None:
        return read_json(stream, inputs, wanted)
    # `readlines` finds line ends several times as fast as `split` does.
    blocks = whole_lines(stream.chunks, lambda chunk: BytesIO(chunk).readlines())
    return _pieces(regrouped(blocks, wanted), decoder, inputs, stream.name, ":")


def read_json(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    decoder = Decoder(inputs)
    json = stream.whole(MAX_JSON_BYTES, "convert it to JSON Lines, as jq -c '.[]' does")
    try:
        records: list[Any] = top_level_records(json)
    except (ValueError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = json.count(b"\n", 0, int(byte[1]) if byte else len(json)) + 1
        raise TagsimError(f"{stream.name}:{line}: {error}.") from error
    if records and not re.match(rb"\s*\[", json) and _page(records[0], decoder.mapping) is not None:
        records = [item for record in records for item in _unpaged(record, decoder.mapping)]
    starts = range(0, len(records), _BLOCK)
    blocks = (list(map(bytes, records[start : start + _BLOCK])) for start in starts)
    return _pieces(regrouped(blocks, wanted), decoder, inputs, stream.name, "#")


def _page(json: Any, mapping: Mapping) -> list[Any] | None:
    """The records in an object that only wraps them, as an API's answer does."""
    try:
        record = msgspec.json.decode(json)
    except (ValueError, RecursionError):
        return None
    if (page := mapping.page(record)) is not None or not isinstance(record, dict):
        return page
    draft = mapping.draft([record])
    if any(any(column or ()) for column in (draft.tags, draft.texts, draft.deleted)):
        return None
    lists = (value for value in record.values() if isinstance(value, list))
    pages = [items for items in lists if any(mapping.draft(items[:100]).tags or ())]
    return pages[0] if len(pages) == 1 else None


def _unpaged(json: msgspec.Raw, mapping: Mapping) -> Iterable[Any]:
    page = _page(json, mapping)
    return [json] if page is None else map(msgspec.json.encode, page)


def _pieces(
    groups: Iterable[list[bytes]], decoder: Decoder, inputs: InputOptions, name: str, mark: str
) -> Iterator[Piece | None]:
    first, separator = 1, inputs.separator
    for values in groups:
        if not values:
            yield None
            continue
        draft = decoder.draft(values)
        if first == 1 and separator is None:
            separator = separator_in(draft, name)
        draft.blanks = {row for row, fault in draft.faults.items() if fault == BLANK}
        for row in draft.blanks:
            del draft.faults[row]
        place = numbered(name + mark, first)
        yield Piece(draft, place, separator, partial(fields_in, values, inputs))
        first += len(values)
