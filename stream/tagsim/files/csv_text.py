"""CSV that a spreadsheet opens rightly, and in which no text is a formula."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any

import msgspec

# Without it, Excel reads the file in the local code page.
BYTE_ORDER_MARK = BOM_UTF8

# A negative number is no formula. Some spreadsheets trim spaces, or take the full-width signs.
_FORMULA = re.compile(r"(?!-\d+(?:\.\d+)?\Z)(?:[\t\r\n]|[\s\0]*[=+\-@＝＋－＠])")


def csv_lines(columns: Sequence[list[Any]], delimiter: str) -> bytes:
    """Text is always quoted, which tells the id `007` from a number.

    >>> csv_lines([["007", "=1+1"], [0.5, -2], [["a"], True]], ",").decode().split()
    ['"007",0.5,"[""a""]"', '"\\'=1+1",-2,"true"']
    """
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(zip(*(map(_cell, column) for column in columns), strict=True))
    return text.getvalue().encode()


def as_text(value: object) -> str | None:
    """Text as it is, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return value if type(value) in (int, float) else as_text(value)
