"""The Netscape bookmark file, which every browser exports, and browsers' backups in JSON."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html.parser import HTMLParser
from itertools import chain
from typing import Any

from tagsim.errors import TagsimError
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import SKIP, Row, Table
from tagsim.inputs.limits import TOO_LARGE
from tagsim.inputs.options import InputOptions

_COLUMNS = ("href", "tags", "add_date", "title", "folders")
_MICROSECONDS_FROM_1601 = 11_644_473_600 * 10**6
"""To 1970. Chrome counts time from there."""
# Browsers leave `&` in an address as it is, and the parser would turn `&copy=1` into `©=1`.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


def bookmarks_table(stream: Stream) -> Table:
    parser = _Parser()
    parser.add(stream.head_lines.decode(errors="replace"))
    # Further attributes, such as Pocket's `time_added`, are columns too.
    header = list(dict.fromkeys(chain(_COLUMNS, *parser.take())))
    return Table(stream.name, header, partial(_read, stream), separator=",", mark="#")


def is_bookmark_tree(value: Any, inputs: InputOptions) -> bool:
    """Whether a file's one JSON value is Firefox's backup or Chrome's `Bookmarks`."""
    if type(value) is not dict or inputs.records_field:
        return False
    return {"guid", "children"} <= value.keys() or {"roots", "version"} <= value.keys()


def bookmark_tree_table(name: str, tree: dict[str, Any]) -> Table:
    roots = tree.get("roots")
    tops = list(roots.values()) if type(roots) is dict else _children(tree)
    # The top folders are the browser's own, and say nothing about their links.
    links = [link for top in tops for link in _links(top, None)]
    return Table.of_records(
        name, [(n, _skip(link.get("uri")), link) for n, link in enumerate(links, 1)], ",", "#"
    )


def _children(node: dict[str, Any]) -> list[Any]:
    return children if type(children := node.get("children")) is list else []


def _links(node: Any, folders: list[str] | None) -> Iterator[dict[str, Any]]:
    if type(node) is not dict:
        return
    title = node.get("title") or node.get("name")
    if node.get("uri") or node.get("url"):
        # `id` is a row number, which another backup gives to another link.
        link = {name: value for name, value in node.items() if name != "id"}
        if str(added := link.get("date_added")).isdecimal():
            link["date_added"] = int(str(added)[:20]) - _MICROSECONDS_FROM_1601
        yield {"tags": None} | link | {"title": title, "folders": folders or []}
    for child in _children(node):
        yield from _links(child, [] if folders is None else list(filter(None, [*folders, title])))


def _skip(address: object) -> str | None:
    """Firefox lists its saved searches among the bookmarks."""
    return SKIP if str(address).startswith("place:") else None


def _read(stream: Stream, names: Sequence[str]) -> Iterator[list[Row]]:
    parser, number = _Parser(), 0
    for lines in stream.text_lines():
        if None in lines:
            raise TagsimError(f"In {stream.name}, after bookmark {number}, {TOO_LARGE}.")
        parser.add("".join(filter(None, lines)))
        rows = []
        for link in parser.take():
            number += 1
            rows.append((number, _skip(link.get("href")), *map(link.get, names)))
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

    def add(self, html: str) -> None:
        # The parser raises on a `<![` that opens no section it knows.
        self.feed(_BARE_AMPERSAND.sub("&amp;", html.replace("<![", "&lt;![")))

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
        if element and element.pop("element") == "a":
            self._links.append(element | {"folders": list(filter(None, self._folders[:50]))})
        elif element and not any(name.endswith("_folder") for name in element):
            # A browser's own folders, such as its toolbar, say nothing about their links.
            self._heading = element["title"].strip()
