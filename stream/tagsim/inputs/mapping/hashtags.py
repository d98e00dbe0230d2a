"""Hashtags inside text."""

import re
from functools import cache
from html import unescape
from typing import Any

from tagsim.inputs.reasons import unexpected

# Mastodon writes `#<span>tag</span>`, so a span must not part the sign from its word.
_SPANS = re.compile(r"</?span\b[^<>]*>")
_MARKUP_AND_LINKS = re.compile(r"</?[a-zA-Z][^<>]*>|https?://[^\s<]+")


@cache
def _hashtag() -> Any:
    # Unlike `re`, this library counts the vowel signs of Indic scripts and Thai as part of a word.
    import regex

    # As in Mastodon, middle dots and joiners may stand inside a hashtag, and `#12` is none.
    joins = "_·・\u200c"
    name = rf"(?=[\d{joins}]*+\p{{L}}|\d++[{joins}]++\d)\w[\w·・]*(?<![·・\u200c\u200d])"
    return regex.compile(rf"(?<![A-Za-z0-9_/#])[#＃]({name})")


def hashtags(text: object) -> tuple[str, ...] | ValueError | None:
    """The hashtags in plain text or HTML.

    >>> hashtags("Room #12 in C#: <a>#<span>Brot</span></a> #año2026 https://a.example/?b#c")
    ('Brot', 'año2026')
    """
    if not isinstance(text, str):
        return None if text is None else unexpected("a text with hashtags", text)
    if "#" not in text and "＃" not in text:
        return None
    return tuple(_hashtag().findall(unescape(_MARKUP_AND_LINKS.sub(" ", _SPANS.sub("", text)))))
