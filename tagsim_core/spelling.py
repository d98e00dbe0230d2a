"""When two spellings are one tag."""

import re
from unicodedata import normalize

LONG = 100
_LEADING = re.compile(r"\A[\s#]+")
# Turkish pairs İ with i and I with ı, and other languages I with i. So all four must meet.
_TURKISH_I = re.compile("[iı]\u0307+|ı")


def tag_key(spelling: str) -> str:
    """What spellings of one tag have in common. It is empty for a blank tag.

    >>> tag_key(" #Fußball") == tag_key("FUSSBALL"), tag_key("C#")
    (True, 'c#')
    >>> tag_key("İzmir") == tag_key("izmir"), tag_key("IŞIK") == tag_key("ışık")
    (True, True)
    """
    # A few characters expand 18 times. A long tag of those would take milliseconds and kilobytes.
    if len(spelling) > LONG and len(normalize("NFKD", spelling)) > 2000:
        return spelling.strip()
    key = (spelling.lower() if spelling.isascii() else folded(normalize("NFKC", spelling))).strip()
    return _LEADING.sub("", key) if key.startswith("#") else key


def folded(normal: str) -> str:
    """Text in NFKC, without its case."""
    key = normal.casefold()
    # Folding can undo the normal form, and a key must be its own key.
    return key if key.isascii() else normalize("NFKC", _TURKISH_I.sub("i", key))
