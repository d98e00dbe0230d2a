"""Finds named fields in JSON objects, in one pass and with no Python object for any record.

It only checks the syntax and says where values lie. msgspec decodes those that need it, and all
records that are passed over here: invalid ones, and a few rare kinds of valid ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagsim.inputs.decoding.byte_strings import SPARE, ByteStrings
from tagsim.inputs.limits import MAX_RECORD_BYTES, MAX_TAGS
from tagsim_core.arrays import Flags, Ints, Keys
from tagsim_core.kernels.jit import kernel
from tagsim_core.kernels.lines import WORD, words_in
from tagsim_core.texts import Texts

_Bytes: TypeAlias = NDArray[np.uint8]

# Each kind of token is a bit, so that one number holds all that may come next.
_STRING, _SCALAR, _OBJECT, _ARRAY, _OBJECT_END, _ARRAY_END, _COMMA, _COLON, _SPACE, _KEY, _END = (
    1 << bit for bit in range(11)
)
_VALUE = _STRING | _SCALAR | _OBJECT | _ARRAY
_TOKENS = np.zeros(256, np.int16)
_TOKENS[list(b'"{[}],:')] = _STRING, _OBJECT, _ARRAY, _OBJECT_END, _ARRAY_END, _COMMA, _COLON
_TOKENS[list(b"-0123456789tfn")], _TOKENS[list(b" \t\r\n")] = _SCALAR, _SPACE

_ESCAPES, _HEX = (np.isin(range(256), list(b)) for b in (b'"\\/bfnrtu', b"0123456789abcdefABCDEF"))
_QUOTE, _BACKSLASH, _U, _MINUS, _PLUS, _DOT, _ZERO, _NINE, _E = b'"\\u-+.09e'
_TRUE, _NULL, _FALSE = (int.from_bytes(word, "little") for word in (b"true", b"null", b"false"))
_ONES, _BYTE_NUMBERS = np.uint64(0x0101010101010101), np.uint64(0x0001020304050607)
_MAX_DEPTH = 62


@dataclass(frozen=True)
class Found:
    read: Flags
    """Which records were read. The others have no values."""
    values: dict[str, Texts]
    """For each name that a record has: the JSON of its values, empty where it is missing."""
    strings: Texts
    """Those in the first name's arrays, without their quotes but still escaped."""
    lengths: Ints
    """How many of them each record has, or -1 if its value is no array of strings."""


def find_fields(records: ByteStrings, names: Sequence[str], barred: Sequence[str] = ()) -> Found:
    """A name may be a path with dots, and none may come twice.

    A record is not read if it has a `barred` field, or something else where a path needs an object.
    """
    paths = [name.partition(".") for name in names]
    outer = _top_level(records, list(dict.fromkeys(head for head, _, _ in paths)), barred)
    values = {name: outer.values[name] for name in names if name in outer.values}
    first, unread = outer, np.zeros(len(records), bool)
    for head, objects in outer.values.items():
        if rests := [rest for start, _, rest in paths if start == head and rest]:
            inner = find_fields(ByteStrings(objects.data, objects.starts, objects.stops), rests)
            values |= {f"{head}.{rest}": found for rest, found in inner.values.items()}
            unread |= ~inner.read & (objects.lengths > 0)
            first = inner if names[0] == f"{head}.{rests[0]}" else first
    if unread.any():  # Again without those, so that they have no values.
        stops = np.where(unread, records.starts, records.stops)
        return find_fields(ByteStrings(records.data, records.starts, stops), names, barred)
    return Found(outer.read, values, first.strings, first.lengths)


def _top_level(records: ByteStrings, names: Sequence[str], barred: Sequence[str]) -> Found:
    data = records.data.ljust(records.stops.max(initial=0) + len(SPARE), b"\0")
    keys = Texts.of([*names, *barred])
    quotes = np.count_nonzero(np.frombuffer(data, np.uint8) == _QUOTE)
    spans = np.zeros((len(keys), 2, len(records)), np.int32)
    strings = np.empty((2, quotes // 2 + 1), np.int32)
    lengths, read = np.empty(len(records), np.int32), np.empty(len(records), bool)
    count = _scan(
        (np.frombuffer(data, np.uint8), words_in(data)),
        (records.starts.astype(np.int64), records.stops.astype(np.int64)),
        (np.frombuffer(keys.data, np.uint8), np.append(0, keys.stops), len(names)),
        (read, spans, strings, lengths),
    )
    present = np.flatnonzero(spans[:, 1].max(axis=1, initial=0)).tolist()
    values = {names[at]: Texts(data, *spans[at]) for at in present}
    return Found(read, values, Texts(data, *strings[:, :count]), lengths)


@kernel
def _scan(
    source: tuple[_Bytes, Keys],
    records: tuple[Ints, Ints],
    wanted: tuple[_Bytes, Ints, int],
    found: tuple[Flags, Ints, Ints, Ints],
) -> int:
    (data, word_at), (starts, stops), (read, spans, strings, lengths) = source, records, found
    names, name_bounds, first_barred = wanted

    def string_end(at: int, stop: int) -> tuple[int, bool]:
        """The place after the closing quote, or one past `stop`. And whether it has escapes."""
        escaped = False
        while at < stop:
            skipped = _ordinary_bytes(word_at[np.uintp(at)])
            at += skipped
            if skipped == WORD:
                continue
            if data[np.uintp(at)] == _QUOTE:
                return at + 1, escaped
            if data[at] != _BACKSLASH or not _ESCAPES[data[at + 1]]:
                break
            at, escaped = at + 2, True
            if data[at - 1] == _U and not (
                _HEX[data[at]] & _HEX[data[at + 1]] & _HEX[data[at + 2]] & _HEX[data[at + 3]]
            ):
                break
        return stop + 1, escaped

    def number_of(start: int, stop: int) -> int:
        for name in range(len(name_bounds) - 1):
            at, first = 0, name_bounds[name]
            if name_bounds[name + 1] - first == stop - start:
                while at < stop - start and names[first + at] == data[start + at]:
                    at += 1
                if at == stop - start:
                    return name
        return -1

    count = 0
    for row in range(len(starts)):
        at, stop, first = starts[row], stops[row], count
        # `objects` has a bit for each open bracket, set for an object. The last is the innermost.
        expected, objects, depth, name, is_list = _OBJECT, 0, 0, -1, False
        while at < stop <= starts[row] + MAX_RECORD_BYTES:
            token, start = _TOKENS[data[np.uintp(at)]], at
            at += 1
            if token == _SPACE:
                continue
            if not token & expected or depth > _MAX_DEPTH:
                expected = 0
                break
            if token & (_COMMA | _COLON):
                expected = _STRING | _KEY if token == _COMMA and objects & 1 else _VALUE
                continue
            if token == _STRING:
                at, escaped = string_end(at, stop)
                if expected & _KEY:
                    expected = _COLON
                    if depth == 1 and at <= stop:
                        name = number_of(start + 1, at - 1)
                        if escaped or name >= first_barred or (name >= 0 and spans[name, 1, row]):
                            break
                    continue
            elif token == _SCALAR:
                at = _scalar_end(data, int(np.int64(word_at[start])), start, stop)
            if token & _VALUE and name >= 0:
                if depth == 1:
                    spans[name, 0, row] = start
                    is_list = is_list or (name == 0 and token == _ARRAY)
                elif name == 0 and is_list and token == _STRING and count - first < MAX_TAGS:
                    strings[0, count], strings[1, count] = start + 1, at - 1
                    count += 1
                elif name == 0:
                    is_list = False
            if token & (_OBJECT | _ARRAY):
                objects, depth = objects << 1 | (token == _OBJECT), depth + 1
                expected = _STRING | _KEY | _OBJECT_END if objects & 1 else _VALUE | _ARRAY_END
                continue
            if token & (_OBJECT_END | _ARRAY_END):
                objects, depth = objects >> 1, depth - 1
            if depth == 1 and name >= 0:
                spans[name, 1, row] = at
            expected = _COMMA | (_OBJECT_END if objects & 1 else _ARRAY_END) if depth else _END
        read[row] = expected == _END
        if not read[row]:
            for name in range(len(spans)):
                spans[name, 0, row] = spans[name, 1, row] = 0
        lengths[row] = count - first if is_list and read[row] else -1
        count = count if lengths[row] >= 0 else first
    return count


@kernel
def _ordinary_bytes(word: np.uint64) -> int:
    """How many of its bytes come before a quote, a backslash, a control character or 0xFF.

    0xFF is never UTF-8, and a `StringTable` would take it for a string's end.
    """
    quotes, backslashes = word ^ _ONES * np.uint64(_QUOTE), word ^ _ONES * np.uint64(_BACKSLASH)
    # Subtracting from a byte that is too small sets its high bit.
    small = quotes - _ONES | backslashes - _ONES | word - _ONES * np.uint64(0x20)
    marks = (small & ~word | ~word - _ONES & word) >> np.uint64(7) & _ONES
    lowest = marks & ~marks + np.uint64(1)
    return int(np.intp(lowest * _BYTE_NUMBERS >> np.uint64(56))) if marks else WORD


@kernel
def _scalar_end(data: _Bytes, word: int, at: int, stop: int) -> int:
    """The place after a number, `true`, `false` or `null`, or one past `stop`."""

    def digits_end(first: int) -> int:
        last = first
        while last < stop and _ZERO <= data[last] <= _NINE:
            last += 1
        return last if last > first else stop + 1

    if word & 2**32 - 1 in (_TRUE, _NULL):
        return at + 4
    if word & 2**40 - 1 == _FALSE:
        return at + 5
    at += data[at] == _MINUS
    at = at + 1 if data[at] == _ZERO else digits_end(at)
    if data[at] == _DOT:
        at = digits_end(at + 1)
    if data[at] | 0x20 == _E:
        at = digits_end(at + 1 + (data[at + 1] == _PLUS or data[at + 1] == _MINUS))
    return at
