"""JSON Lines, and JSON that is spread over lines or wrapped in arrays and pages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.decoding.records import BLANK, RecordDecoder, explained
from tagsim.inputs.formats.bookmarks import bookmark_tree_table, is_bookmark_tree
from tagsim.inputs.formats.json_text import top_level_records
from tagsim.inputs.formats.pieces import Page, Piece, Wanted, numbered, regrouped, separator_in
from tagsim.inputs.formats.stream import Stream, whole_lines
from tagsim.inputs.formats.tables import read_table
from tagsim.inputs.formats.usual_fields import UsualFields, field_names, with_source
from tagsim.inputs.formats.wrappers import ITEMS_JUDGED, records_path
from tagsim.inputs.mapping.paths import Path, compile_path
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import fields_in

MAX_JSON_BYTES = 2**30
"""Anything but JSON Lines is held whole."""

SCRIPT_START = re.compile(rb"\s*(?:var )?[A-Za-z][\w.]*+\s*=\s*(?=[\[{])")
"""Twitter's archive is JSON behind `window.YTD.tweets.part0 =`."""

_JUDGED = 10


def read_json_lines(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    first_lines = stream.head_lines.strip().split(b"\n", _JUDGED)[:_JUDGED]
    values = list(map(_value, first_lines))
    if len(values) == 1 and stream.head_is_all and is_bookmark_tree(values[0], inputs):
        return read_json(stream, inputs, wanted)
    inputs = with_source(values, inputs)
    if path := records_path(values, inputs):
        if stream.head_is_all and len(first_lines) == 1:
            return _items_of_page(stream, inputs, wanted)
        inputs = replace(inputs, records_field=path)
    blocks = whole_lines(stream.chunks, ByteStrings.lines)
    return _pieces(regrouped(blocks, wanted), inputs, stream.name, ":")


def _items_of_page(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece]:
    """Items without ids are named as they would be if more pages followed."""
    line = stream.head.count(b"\n", 0, stream.head.find(b"{")) + 1
    hash, items = xxh3_64_intdigest(stream.head.strip()), 0
    for piece in filter(None, read_json(stream, inputs, wanted)):
        yield replace(piece, page=Page(line, hash, items))
        items += piece.draft.size


def read_json(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    json = stream.whole(MAX_JSON_BYTES, "convert it to JSON Lines, as jq -c '.[]' does")
    if assignment := SCRIPT_START.match(json):
        json = json[assignment.end() :].rstrip(b"; \r\n")
    try:
        records: list[Any] = top_level_records(json)
    except (ValueError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = json.count(b"\n", 0, int(byte[1]) if byte else len(json)) + 1
        raise TagsimError(f"{stream.name}:{line}: {explained(error, json)}.") from error
    values = list(map(_value, records[:_JUDGED]))
    if len(values) == 1 and is_bookmark_tree(values[0], inputs):
        return read_table(bookmark_tree_table(stream.name, values[0]), inputs, wanted)
    inputs = with_source(values, inputs)
    if path := records_path(values, inputs):
        # Taken apart, a page may be of any size, and one bad item does not reject the others.
        items_of = compile_path(path)
        records = [item for record in records for item in _unpaged(record, items_of)]
        inputs = replace(inputs, records_field=None)
    starts = range(0, len(records), BATCH_SIZE)
    blocks = (
        ByteStrings.of(list(map(bytes, records[start : start + BATCH_SIZE]))) for start in starts
    )
    return _pieces(regrouped(blocks, wanted), inputs, stream.name, "#")


def _value(json: Any) -> Any:
    try:
        return msgspec.json.decode(json)
    except (ValueError, RecursionError):
        return None


def _unpaged(json: msgspec.Raw, items_of: Path) -> Iterable[Any]:
    (items,) = items_of([_value(json)])
    return map(msgspec.json.encode, items) if type(items) is list else [json]


def _content(values: ByteStrings, record: int) -> bytes:
    return (values[record] or b"").strip()  # The last line may get its end when the file grows.


def _sample(jsons: ByteStrings, inputs: InputOptions) -> list[Any]:
    """The first records, decoded. A few are enough if they have the plain names."""
    decode = RecordDecoder(inputs).value
    records = list(map(decode, jsons[:ITEMS_JUDGED]))
    if inputs.records_field:
        pages = compile_path(inputs.records_field)(records)
        return [item for page in pages for item in (page if type(page) is list else [page])]
    if inputs.source or {"id", "tags"} <= set(field_names(records)):
        return records
    return records + list(map(decode, jsons[ITEMS_JUDGED:]))


def _pieces(
    groups: Iterable[ByteStrings], inputs: InputOptions, name: str, mark: str
) -> Iterator[Piece | None]:
    first, separator = 1, inputs.separator
    for values in groups:
        if not values:
            yield None
            continue
        if first == 1:
            usual = UsualFields.of(name, _sample(values, inputs), inputs)
            decoder = Decoder(inputs, usual.fields)
        draft = decoder.draft(values)
        if first == 1 and separator is None:
            separator = separator_in(draft, name)
        draft.blanks = {row for row, fault in draft.faults.items() if fault == BLANK}
        for row in draft.blanks:
            del draft.faults[row]
        place = numbered(name + mark, first)
        reading = usual.reading(decoder.mapping, inputs, separator)
        fields, content = partial(fields_in, values, inputs), partial(_content, values)
        yield Piece(draft, place, reading, fields, content)
        first += len(values)
