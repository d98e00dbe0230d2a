"""The text that a reader would see in HTML."""

import re

from lxml import etree

_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|&#?\w+;")
_INLINE = ("a", "b", "code", "em", "font", "i", "mark", "span", "strong", "sub", "sup", "u")
_FURNITURE = ("aside", "footer", "head", "nav", "noscript", "script", "style", "svg", "template")


def plain(snippet: str) -> str:
    """A title or snippet without its markup. Text such as `a<b` is left alone."""
    return page(snippet)[1] if _MARKUP.search(snippet) else snippet


def page(html: str) -> tuple[str, str]:
    """A page's title, and its text without scripts, menus and footers."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(html.encode(errors="replace"), parser)
    if root is None:
        return "", ""
    title = root.findtext("head/title", "")
    etree.strip_elements(root, *_FURNITURE, with_tail=False)
    # Engines highlight parts of words, so inline tags must not end a word as blocks do.
    etree.strip_tags(root, *_INLINE)
    content = next(root.iter("main"), root)
    return " ".join(title.split()), " | ".join(
        " ".join(part.split()) for part in content.itertext() if part.strip()
    )
