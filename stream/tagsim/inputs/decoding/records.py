"""From a record's bytes to its value, through Schema Registry framing and Connect's envelope."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias
from uuid import UUID

import msgspec

from tagsim.inputs.limits import MAX_RECORD_BYTES, TOO_DEEP, TOO_LARGE, excess
from tagsim.inputs.options import InputOptions
from tagsim.inputs.reasons import unexpected

Headers: TypeAlias = Sequence[tuple[str | bytes, bytes | None]]

BLANK = "the record is empty"
NOT_UTF8 = "the text is not UTF-8: convert it, or name its encoding with --encoding"
UTF16_STARTS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"[\0")
TOMBSTONE = {"tagsim": "plain", "deleted": True}
"""Says that the document named by the key is gone, in terms that every source understands."""

# A frame starts with 0 and a schema's id, or with 1 and its GUID.
_FRAME_LENGTHS = {b"\0": 5, b"\1": 17}
_JAVA_INTEGER, _JAVA_LONG = 4, 8
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_BYTE = re.compile(r"\(byte (\d+)\)")
_NOT_NUMBERS = (b"NaN", b"Infinity")
# A surrogate pair, a surrogate alone in a string that goes on, or an escaped backslash.
_ESCAPE = re.compile(
    rb"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][\da-f]{2})(?=[^\\]|\\[^u])|\\\\", re.IGNORECASE
)
_decode_json = msgspec.json.Decoder().decode


def json_value(json: bytes) -> Any:
    if limit := excess(json):
        raise ValueError(limit)
    try:
        return _decode_json(json)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ValueError as error:
        if json.startswith(codecs.BOM_UTF8):
            return json_value(json.lstrip(codecs.BOM_UTF8))
        raise ValueError(explained(error, json)) from None


def explained(error: Exception, json: bytes | bytearray) -> str:
    """Why this is no JSON, given the decoder's error."""
    if not json.strip():
        return BLANK
    if isinstance(error, UnicodeError) or "UTF-8" in str(error) or json.startswith(UTF16_STARTS):
        return NOT_UTF8
    # msgspec's own words for these, such as "input data was truncated", would mislead.
    if byte := _BYTE.search(str(error)):
        if json.startswith(_NOT_NUMBERS, int(byte[1])):
            return f"not valid JSON: NaN and Infinity are not allowed, so write null {byte[0]}"
        if "trailing characters" in str(error) and json.startswith(b"{", int(byte[1]) - 1):
            return f"two objects share a line {byte[0]}; if curl sent them, use --data-binary"
    for escape in _ESCAPE.finditer(json):
        if half := escape[1]:
            return f"not valid JSON: {half.decode()} is half of a character, such as a cut emoji"
    return "not valid JSON: " + str(error).removeprefix("JSON is malformed: ").lower()


def with_schema_ids(
    records: Sequence[bytes | None], headers: Sequence[Headers], name: str
) -> list[bytes | None]:
    """The records, with the schema id from the header `name` put in front, as in a frame."""
    names = (name, name.encode())
    framed = list(records)
    for row, pairs in enumerate(headers):
        ids = [value for key, value in pairs if key in names]
        if ids and ids[-1] and (record := records[row]) is not None:
            framed[row] = ids[-1] + record
    return framed


class RecordDecoder:
    def __init__(self, inputs: InputOptions) -> None:
        self._registry = None
        if inputs.schema_registry:
            from tagsim.inputs.decoding.registry import Registry

            self._registry = Registry(inputs)

    def value(self, record: bytes | None) -> Any:
        """The decoded record, or the `ValueError` that says why there is none."""
        if record is None:
            return TOMBSTONE
        try:
            value = self._framed(record) if record[:1] in _FRAME_LENGTHS else json_value(record)
        except ValueError as error:
            return error.with_traceback(None)
        if not _is_envelope(value):
            return value
        if (payload := value["payload"]) is None:
            return TOMBSTONE
        if type(payload) is not dict:
            return unexpected("an object as the payload", payload)
        # A path works with or without the `payload.` that users see in their records.
        return {"payload": payload} | payload

    def key(self, key: bytes | None) -> Any:
        """Like `value`, but a key may also be text, or a Java Integer or Long."""
        if not key:
            return None
        try:
            value = self._key(key)
        except ValueError as error:
            return ValueError(f"the key is unreadable: {error}")
        return value["payload"] if _is_envelope(value) else value

    def _key(self, key: bytes) -> Any:
        if len(key) in (_JAVA_INTEGER, _JAVA_LONG) and not _is_text(key):
            # A frame with a body of three bytes is as long as a Long. Schema ids are small.
            if len(key) == _JAVA_LONG and key.startswith(b"\0\0"):
                with suppress(ValueError):
                    return self._framed(key)
            return int.from_bytes(key, signed=True)
        is_framed = key[0] == 0 or (key[0] == 1 and self._registry)
        return self._framed(key) if is_framed else _key_value(key)

    def _framed(self, record: bytes) -> Any:
        if len(record) > MAX_RECORD_BYTES:
            raise ValueError(TOO_LARGE)
        length = _FRAME_LENGTHS[record[:1]]
        id, body = record[1:length], record[length:]
        if not body:
            raise ValueError("not JSON, and too short for a Schema Registry frame")
        if self._registry:
            return self._registry.decode(UUID(bytes=id) if record[0] else int.from_bytes(id), body)
        try:
            return json_value(body)
        except ValueError as error:
            if body.startswith(b'{"'):
                raise
            raise ValueError("not JSON; Avro needs --schema-registry") from error


def _is_envelope(value: Any) -> bool:
    return type(value) is dict and "schema" in value and "payload" in value and len(value) == 2


def _is_text(key: bytes) -> bool:
    try:
        return not _CONTROL.search(key.decode())
    except UnicodeError:
        return False


def _key_value(key: bytes) -> Any:
    if key.startswith((b"{", b'"')):
        try:
            return json_value(key)
        except ValueError:
            pass  # Such as a UUID in braces.
    try:
        return key.decode()
    except UnicodeError:
        raise ValueError("it is not UTF-8") from None
