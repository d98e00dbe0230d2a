"""Finding the records in a JSON text, be it a file or an HTTP body."""

import msgspec

_LINES_JUDGED = 100
_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


def is_json_lines(head: bytes) -> bool:
    """Whether a text looks like an object a line. Some of its lines may be bad."""
    lines = [line for line in head.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED] if line.strip()]
    objects = sum(line.lstrip()[:1] + line.rstrip()[-1:] == b"{}" for line in lines)
    return bool(objects) and 2 * objects >= len(lines)


def top_level_records(json: bytes | bytearray) -> list[msgspec.Raw]:
    """The elements of each array in the text, and every other value as it is."""
    records = []
    for value in _values(json):
        records += _elements(value) if memoryview(value)[0] == ord("[") else [value]
    return records
