"""XML whose elements are rows of attributes: Stack Exchange's dumps and Pinboard's export."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from xml.parsers import expat

from tagsim.errors import TagsimError
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import SKIP, Row, Table
from tagsim.inputs.limits import MAX_RECORD_BYTES, TOO_LARGE

_QUESTION = "1"


def xml_table(stream: Stream) -> Table:
    first = [cells for block in _elements([stream.head], stream.name) for _, cells in block]
    header = list(dict.fromkeys(name for cells in first for name in cells))
    is_pinboard = {"href", "tag"} <= set(header)
    return Table(stream.name, header, partial(_read, stream), " " if is_pinboard else None)


def _read(stream: Stream, names: Sequence[str]) -> Iterator[list[Row]]:
    for block in _elements(stream.chunks, stream.name, is_whole=True):
        yield [
            (line, None if is_document else SKIP, *map(cells.get, names))
            for line, cells in block
            for is_document in [cells.get("PostTypeId", _QUESTION) == _QUESTION]
        ]


def _elements(
    chunks: Iterable[bytes], name: str, is_whole: bool = False
) -> Iterator[list[tuple[int, dict[str, str]]]]:
    # The stream is UTF-8 by now, whatever its declaration says.
    parser = expat.ParserCreate("utf-8")
    found: list[tuple[int, dict[str, str]]] = []

    def start(element: str, attributes: dict[str, str]) -> None:
        if element in ("row", "post"):
            found.append((parser.CurrentLineNumber, attributes))

    parser.StartElementHandler = start
    fed = 0
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            fed += len(chunk)
            if fed - parser.CurrentByteIndex > 2 * MAX_RECORD_BYTES:
                raise TagsimError(f"{name}:{parser.CurrentLineNumber}: {TOO_LARGE}.")
            if found:
                yield found.copy()
                found.clear()
        parser.Parse(b"", is_whole)
    except expat.ExpatError as error:
        raise TagsimError(f"{name} is not valid XML in UTF-8 (see --encoding): {error}.") from error
    if found:
        yield found
