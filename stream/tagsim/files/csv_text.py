"""CSV that a spreadsheet opens rightly, and in which no text is a formula.

Cells are made a column at a time, which is several times as fast as the `csv` module.
"""

import re
from collections.abc import Sequence
from types import NoneType
from typing import Any, TypeAlias

import msgspec
import numpy as np

from tagsim_core.kernels.lines import side_by_side
from tagsim_core.texts import Texts

Column: TypeAlias = list[Any] | Texts | bytes
"""Values, or cells that are made already, or the one cell of every row."""

# A negative number is no formula. Some spreadsheets trim spaces, or take the full-width signs.
_is_formula = re.compile(r"[\t\r\n]|[\s\0]*(?!-\d+(?:\.\d+)?\Z)[=+\-@＝＋－＠]").match
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
_UNQUOTED = {int, float, bool, NoneType}


def csv_lines(columns: Sequence[Column], delimiter: str) -> bytes:
    """Text is always quoted, which tells the id `007` from a number.

    >>> csv_lines([["007", "=1+1"], [0.5, None], [["a"], True]], ",").decode().split()
    ['"007",0.5,"[""a""]"', '"\\'=1+1",,true']
    """
    made = [cells(column) if isinstance(column, list) else column for column in columns]
    rows = next((len(column) for column in made if isinstance(column, Texts)), 0)
    separated = [part for column in made for part in (column, delimiter.encode())]
    return side_by_side([*separated[:-1], b"\r\n"], rows).data


def as_text(value: object) -> str | None:
    """Text as it is, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else _json(value)


def cells(column: list[Any]) -> Texts:
    if (types := set(map(type, column))) == {str}:
        return text_cells(Texts.of(column))
    if types <= _UNQUOTED:
        return Texts.split(msgspec.json.Encoder().encode_lines(column).replace(b"null", b""), b"\n")
    return Texts.of(list(map(_cell, column)))


def text_cells(texts: Texts) -> Texts:
    """Most texts start with a letter or a digit and hold no quote, and need only be quoted."""
    quoted = side_by_side([b'"', texts, b'"'], len(texts))
    data = np.frombuffer(quoted.data, np.uint8)
    quotes = np.diff(np.flatnonzero(data == ord('"')).searchsorted(quoted.stops), prepend=0)
    rows = np.flatnonzero((quotes > 2) | ~_IS_ALPHANUMERIC[data[quoted.starts + 1]])
    return quoted.replaced(rows, Texts.of(list(map(_cell, texts.take(rows)))))


def _cell(value: object) -> str:
    if type(value) is str:
        return ("\"'" if _is_formula(value) else '"') + value.replace('"', '""') + '"'
    if value is None:
        return ""
    return _json(value) if type(value) in _UNQUOTED else _cell(_json(value))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
