"""Kafka records and HTTP bodies in, batches out."""

import codecs
import logging
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import filterfalse, islice, repeat
from math import inf

from tagsim.batch import Batch
from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.decoding.records import UTF16_STARTS, Headers, RecordDecoder, with_schema_ids
from tagsim.inputs.draft import Draft
from tagsim.inputs.formats.json_text import count_records, is_json_lines, top_level_records
from tagsim.inputs.formats.wrappers import records_path
from tagsim.inputs.limits import MAX_BODY_RECORDS, TooManyRecords
from tagsim.inputs.made_up_ids import hashed_place
from tagsim.inputs.mapping.mapper import SENT_FLAT, Mapping
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import MARKER
from tagsim.inputs.validation.batch_builder import BatchBuilder, Place, Style
from tagsim.inputs.validation.mapping_check import MIN_RECORDS, unseen_message

# Records decoded at a time. Freeing them while they are in cache saves up to half the time.
_BLOCK = 1000
_BLOCK_BYTES = 2**20

log = logging.getLogger(__name__)


class Decoder:
    """Makes batches of records and bodies. Several threads may use it at once.

    No record's content makes it raise: any other fault is a `TagsimError`. If `uses_registry`
    is true, decoding may block on the network, so it must not run on the event loop.
    """

    def __init__(self, inputs: InputOptions, usual: Fields | None = None) -> None:
        """`usual` takes the place of the plain record's fields."""
        self.uses_registry: bool = bool(inputs.schema_registry)
        self.mapping = Mapping(inputs, usual)
        self._inputs, self._records = inputs, RecordDecoder(inputs)
        self._builder = BatchBuilder(inputs)
        self._style = Style(inputs.separator, inputs.time_format)
        self._documents = 0
        self._encoding = None if inputs.is_utf8 else inputs.encoding

    def decode(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        place: Place,
        headers: Sequence[Headers] | None = None,
    ) -> Batch:
        """A value of None is a tombstone. `place(i)` names record `i`, where that is needed.

        `headers` has an item for each record, and is read only if `uses_registry` is true.
        """
        if headers and self.uses_registry:
            values = with_schema_ids(values, headers, "__value_schema_id")
            keys = with_schema_ids(keys, headers, "__key_schema_id")
        if self._encoding:
            values = [value and self._in_utf8(value) for value in values]
        made_up_id = hashed_place(place, lambda record: values[record] or b"")
        return self._assembled(self.draft(values, keys), place, made_up_id)

    def decode_body(self, body: bytes, place: Place) -> Batch:
        """The documents in a JSON array, JSON Lines or one object. May raise `TooManyRecords`.

        A record without an id takes its place as its id.
        """
        values = _elements(self._in_utf8(body).removeprefix(codecs.BOM_UTF8))
        draft = self.draft(values, max_rows=MAX_BODY_RECORDS)
        if len(values) == 1 and not draft.named and (path := self._wrapped(values[0])):
            draft.faults[0] = f"this only wraps {path}: post that, or serve --records-field {path}"
        return self._assembled(draft, place, place)

    def _wrapped(self, record: bytes) -> str | None:
        """Where it keeps its documents, if it would count as one with no id and no tags."""
        if self.mapping.records or self._inputs.source or record.count(b"{") < 2:
            return None
        if type(value := self._records.value(record)) is not dict:
            return None
        # `records_path` looks for lists, so a lone inner object is tried as a list of one.
        listed = {name: [inner] if type(inner) is dict else inner for name, inner in value.items()}
        path = records_path([value], self._inputs) or records_path([listed], self._inputs)
        return path and path.removeprefix("@.")

    def _assembled(self, draft: Draft, place: Place, made_up_id: Place) -> Batch:
        batch = self._builder.assemble(draft, place, self._style, made_up_id)
        if self.mapping.fields and self._documents < MIN_RECORDS:
            self._documents += len(batch)
            # A stream has no end at which this would be certain, so it is no error.
            if self._documents >= MIN_RECORDS and self.mapping.unseen:
                log.warning(unseen_message(self.mapping.unseen, "record so far"))
        return batch

    def renamed(self, tags: Sequence[str]) -> list[str]:
        """The tags of a query, with the aliases and ignored tags that documents get."""
        return self._builder.renaming.renamed(tags)

    def draft(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] = (),
        max_rows: float = inf,
    ) -> Draft:
        records = ByteStrings.of(values)
        if self.mapping.records:
            draft = self._rows_of_pages(records, max_rows)
        else:
            draft = self._row_per_record(records)
        if draft.named:
            return draft
        key = (lambda record: self._records.key(keys[record])) if any(keys) else None
        self.mapping.identify(draft, key)
        return draft

    def _row_per_record(self, values: ByteStrings) -> Draft:
        from tagsim.inputs.decoding.flat import flat_draft  # Other readers need not wait for Numba.

        are_sent = values.all_start_with(MARKER)
        if flat := SENT_FLAT if are_sent else self.mapping.flat:
            draft, unread, names = flat_draft(values, flat)
            if len(unread) < len(values) and flat is self.mapping.flat:
                self.mapping.note_flat(names)
        else:
            draft, unread = Draft(len(values)), list(range(len(values)))
        for rows, part in self._mapped(values, unread):
            draft.put(rows, part)
        return draft

    def _rows_of_pages(self, values: ByteStrings, max_rows: float) -> Draft:
        parts, firsts = [], []
        for records, part in self._mapped(values, range(len(values))):
            if (max_rows := max_rows - part.size) < 0:
                raise TooManyRecords
            parts.append(part)
            firsts.append(records[0])
        return Draft.joined(parts, firsts)

    def _mapped(
        self, values: ByteStrings, rows: Sequence[int]
    ) -> Iterator[tuple[Sequence[int], Draft]]:
        """Drafts of these records, a block at a time, so that few are held as Python objects."""
        blocks = [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)][::-1]
        while blocks:
            block = blocks.pop()
            records = values.take(block)
            if (half := len(block) // 2) and sum(map(len, filter(None, records))) > _BLOCK_BYTES:
                blocks += block[half:], block[:half]
            else:
                yield block, self.mapping.draft(list(map(self._records.value, records)))

    def _in_utf8(self, value: bytes) -> bytes:
        if not self._encoding or MARKER in value[: len(MARKER) + 1]:
            return value
        try:
            return value.decode(self._encoding).encode()
        except UnicodeError:
            return f"not {self._encoding}".encode()  # Invalid JSON, so it is rejected.


def _elements(body: bytes) -> list[bytes]:
    """A body's records. They are counted first, since splitting millions would fill memory."""
    if body.startswith(UTF16_STARTS):
        return [body]
    if is_json_lines(body) or not body.lstrip().startswith((b"[", b"{")):
        lines = list(islice(filterfalse(bytes.isspace, BytesIO(body)), MAX_BODY_RECORDS + 1))
        if len(lines) > MAX_BODY_RECORDS:
            raise TooManyRecords
        return list(map(bytes.removesuffix, lines, repeat(b"\n")))
    if len(body) > MAX_BODY_RECORDS and count_records(body) > MAX_BODY_RECORDS:
        raise TooManyRecords
    try:
        return list(map(bytes, top_level_records(body)))
    except (ValueError, RecursionError):
        return [body]
