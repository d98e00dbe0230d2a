"""CSV that a spreadsheet opens rightly, and in which no text is a formula.

Cells are made a column at a time, which is several times as fast as the `csv` module.
"""

import re
from collections.abc import Sequence
from types import NoneType
from typing import Any

import msgspec

# A negative number is no formula. Some spreadsheets trim spaces, or take the full-width signs.
_is_formula = re.compile(r"[\t\r\n]|[\s\0]*(?!-\d+(?:\.\d+)?\Z)[=+\-@＝＋－＠]").match
_UNQUOTED = {int, float, bool, NoneType}


def csv_lines(columns: Sequence[list[Any]], delimiter: str) -> bytes:
    """Text is always quoted, which tells the id `007` from a number.

    >>> csv_lines([["007", "=1+1"], [0.5, None], [["a"], True]], ",").decode().split()
    ['"007",0.5,"[""a""]"', '"\\'=1+1",,true']
    """
    rows = map(delimiter.join, zip(*map(_cells, columns), strict=True))
    return "\r\n".join([*rows, ""]).encode()


def as_text(value: object) -> str | None:
    """Text as it is, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else _json(value)


def _cells(column: list[Any]) -> list[str]:
    if column and set(map(type, column)) <= _UNQUOTED:
        return _json(column)[1:-1].replace("null", "").split(",")
    return list(map(_cell, column))


def _cell(value: object) -> str:
    if type(value) is str:
        return ("\"'" if _is_formula(value) else '"') + value.replace('"', '""') + '"'
    if value is None:
        return ""
    return _json(value) if type(value) in _UNQUOTED else _cell(_json(value))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
