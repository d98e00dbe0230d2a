"""Finding the records in a JSON text, be it a file or an HTTP body."""

import msgspec

_LINES_JUDGED = 100
_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


def is_json_lines(head: bytes) -> bool:
    """Whether a text looks like an object a line. Some of its lines may be bad."""
    lines = filter(None, map(bytes.strip, head.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED]))
    ends = [line[:1] + line[-1:] for line in lines]
    # An object that goes on in the next line, or is followed by another in an array, ends so.
    objects = sum(end[:1] == b"{" and end[1:] not in b",{[" for end in ends)
    return b"{}" in ends and 2 * objects >= len(ends)


def top_level_records(json: bytes | bytearray) -> list[msgspec.Raw]:
    """The elements of each array in the text, and every other value as it is."""
    records = []
    for value in _values(json):
        records += _elements(value) if memoryview(value)[0] == ord("[") else [value]
    return records
