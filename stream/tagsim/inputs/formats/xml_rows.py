"""XML whose elements are rows of attributes: Stack Exchange's dumps and Pinboard's export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from xml.parsers import expat

from tagsim.errors import TagsimError
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import SKIP, Record, Row, Table
from tagsim.inputs.limits import MAX_RECORD_BYTES, TOO_LARGE

_QUESTION = "1"
_ROW = re.compile(rb"(?=<(?:row|post)\s)")
_ENDING = re.compile(rb"</[\w:.-]+>\s*(?:<!--.*-->\s*)?$", re.DOTALL)


def xml_table(stream: Stream) -> Table:
    first = list(chain.from_iterable(_records([stream.head], stream.name, stream.head_is_all)))
    header = list(dict.fromkeys(name for _, _, cells in first for name in cells))
    if first and not header:
        line, reason, _ = first[0]
        raise TagsimError(f"{stream.name}:{line}: {reason or 'the row has no attributes'}.")
    is_pinboard = {"href", "tag"} <= set(header)
    return Table(stream.name, header, partial(_read, stream), " " if is_pinboard else None)


def _read(stream: Stream, names: Sequence[str]) -> Iterator[list[Row]]:
    for block in filter(None, _records(stream.chunks, stream.name, is_whole=True)):
        yield [(line, reason, *map(cells.get, names)) for line, reason, cells in block]


def _records(chunks: Iterable[bytes], name: str, is_whole: bool) -> Iterator[list[Record]]:
    """The text is cut between rows and parsed in parts, since expat stops for good at a fault."""
    text, line = b"", 1
    for chunk in chunks:
        text += chunk
        if (end := max(text.rfind(b"<row "), text.rfind(b"<post "))) > 0:
            yield _rows(text[:end], line)
            text, line = text[end:], line + text.count(b"\n", 0, end)
        if len(text) > 2 * MAX_RECORD_BYTES:
            raise TagsimError(f"{name}:{line}: {TOO_LARGE}.")
    if ending := _ENDING.search(text):
        yield _rows(text[: ending.start()], line)
    elif is_whole:
        raise TagsimError(f"{name} is not valid XML: it breaks off after line {line}.")


def _rows(text: bytes, line: int) -> list[Record]:
    """The rows in a part that starts in this line. Only a bad one is rejected."""
    starts = [match.start() for match in islice(_ROW.finditer(text), 2)]
    if not starts:
        return []
    line += text.count(b"\n", 0, starts[0])
    # The stream is UTF-8 by now, whatever its declaration says.
    parser = expat.ParserCreate("utf-8")
    found: list[Record] = []

    def start(element: str, cells: dict[str, str]) -> None:
        if element in ("row", "post"):
            reason = None if cells.get("PostTypeId", _QUESTION) == _QUESTION else SKIP
            found.append((line + parser.CurrentLineNumber - 1, reason, cells))

    parser.StartElementHandler = start
    try:
        parser.Parse(b"<rows>" + text[starts[0] :] + b"</rows>", True)
    except expat.ExpatError as error:
        if len(starts) == 1:
            return found or [(line, f"not valid XML in UTF-8: {expat.ErrorString(error.code)}", {})]
        found = []
        for row in _ROW.split(text)[1:]:
            found += _rows(row, line)
            line += row.count(b"\n")
    return found
