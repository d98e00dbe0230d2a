"""The text that a reader would see in HTML."""

import re
from collections import Counter
from html import unescape

from lxml import etree

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 500
"""Reading stops here, since each end tag costs a search through all open elements."""
BLOCK_END = "|"
"""Keeps the last word of one block and the first of the next from reading as a phrase."""

_CHUNK = 4096
_TAG, _ENTITY = re.compile(r"</?[A-Za-z][^<>]*+>"), re.compile(r"&#?\w{1,32};")
# Engines highlight parts of words, so these must not end a word as blocks do.
_INLINE = {"a", "b", "code", "em", "font", "i", "mark", "span", "strong", "sub", "sup", "u"}
_FURNITURE = {"aside", "footer", "head", "nav", "noscript", "script", "style", "svg", "template"}


def plain(snippet: str) -> str:
    """A title or snippet without its markup. Text such as `a<b` is left alone."""
    if "<" in snippet and _TAG.search(snippet):
        return page(snippet)[1]
    return _ENTITY.sub(lambda entity: unescape(entity[0]), snippet) if "&" in snippet else snippet


def page(html: str) -> tuple[str, str]:
    """A page's title, and its text without scripts, menus and footers."""
    if not html.strip():
        return "", ""
    reader = _Reader()
    parser = etree.HTMLParser(encoding="utf-8", target=reader)
    for start in range(0, min(len(html), MAX_CHARACTERS), _CHUNK):
        if reader.depth <= MAX_DEPTH:
            parser.feed(html[start : start + _CHUNK].encode(errors="replace"))
    parser.close()
    return _joined(reader.title), _joined(reader.main) or _joined(reader.body)


def _joined(pieces: list[str]) -> str:
    blocks = (" ".join(block.split()) for block in "".join(pieces).split(BLOCK_END))
    return f" {BLOCK_END} ".join(filter(None, blocks))


class _Reader:
    """Takes the parser's events. Building a tree would take quadratic time on some pages."""

    def __init__(self) -> None:
        self.title: list[str] = []
        self.body: list[str] = []
        self.main: list[str] = []
        self.depth = 0
        self._open = Counter[str]()
        self._furniture = 0

    def start(self, tag: str, _attributes: object) -> None:
        self._cross(tag, 1)

    def end(self, tag: str) -> None:
        self._cross(tag, -1)

    def data(self, text: str) -> None:
        if self._open["title"] and self._open["head"]:
            self.title.append(text)
        elif not self._furniture:
            (self.main if self._open["main"] else self.body).append(text)

    def close(self) -> None:
        """The parser insists on this."""

    def _cross(self, tag: str, step: int) -> None:
        self.depth += step
        if tag not in _INLINE:
            self.data(BLOCK_END)
            self._open[tag] += step
            self._furniture += step * (tag in _FURNITURE)
