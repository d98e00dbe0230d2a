"""The Netscape bookmark file, which every browser exports."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html.parser import HTMLParser
from typing import Any

from tagsim.errors import TagsimError
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import SKIP, Row, Table
from tagsim.inputs.limits import TOO_LARGE

_COLUMNS = ("href", "tags", "add_date", "title", "folders")
# Browsers leave `&` in an address as it is, and the parser would turn `&copy=1` into `©=1`.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


def bookmarks_table(stream: Stream) -> Table:
    return Table(stream.name, _COLUMNS, partial(_read, stream), separator=",", mark="#")


def _read(stream: Stream, names: Sequence[str]) -> Iterator[list[Row]]:
    parser, number = _Parser(), 0
    for lines in stream.text_lines():
        if None in lines:
            raise TagsimError(f"In {stream.name}, after bookmark {number}, {TOO_LARGE}.")
        # The parser raises on a `<![` that opens no section it knows.
        html = "".join(filter(None, lines)).replace("<![", "&lt;![")
        parser.feed(_BARE_AMPERSAND.sub("&amp;", html))
        rows = []
        for link in parser.take():
            number += 1
            # Firefox lists its saved searches among the bookmarks.
            skip = (link.get("href") or "").startswith("place:")
            rows.append((number, SKIP if skip else None, *map(link.get, names)))
        if rows:
            yield rows


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._links: list[dict[str, Any]] = []
        self._open: dict[str, Any] | None = None
        """The link or the heading whose text is being read."""
        self._folders: list[str] = []
        self._heading = ""

    def take(self) -> list[dict[str, Any]]:
        links, self._links = self._links, []
        return links

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "h3"):
            self._finish()
            self._open = {**dict(attrs), "element": tag, "title": ""}
        elif tag == "dl":
            self._folders.append(self._heading)
            self._heading = ""

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open["title"] += data

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "h3", "dl"):
            self._finish()
        if tag == "dl" and self._folders:
            self._folders.pop()

    def _finish(self) -> None:
        element, self._open = self._open, None
        if element and element["element"] == "a":
            self._links.append(element | {"folders": list(filter(None, self._folders[:50]))})
        elif element and not any(name.endswith("_folder") for name in element):
            # A browser's own folders, such as its toolbar, say nothing about their links.
            self._heading = element["title"].strip()
