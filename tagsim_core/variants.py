"""When two different tags are spellings of one thing."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tagsim_core.spelling import tag_key

# Only inside a tag, since ".net" is not "net".
_SEPARATORS = re.compile(r"(?<=\w)[\s\-\u2010-\u2015_./:'\u2019]+(?=\w)")
_NOT_PLURAL = frozenset({"news", "windows", "https"})
_PLURAL = re.compile(r"(?<=[^\W\d]{2}[a-rt-z])s$")
# What is left of a singular and of its plural must end alike: box(es), cach(e), librar(y).
_ENDINGS = re.compile(r"(?<=\w[sxzio])e$|(?<=[cs]h)e$|(?<=\w\wu)se$")
_FINAL_Y = re.compile(r"(?<=\w[^aeiou])y$")


# Room for the top terms of all stories, which are labelled again and again.
@lru_cache(maxsize=2**14)
def variant_key(tag: str) -> str:
    """Equal for tags that differ only in case, separators or an English plural.

    It is for comparing, not for showing. It goes by form alone, so "rail" meets "rails".

    >>> variant_key("SQLite Utils") == variant_key("sqlite-util") == variant_key("sqliteutils")
    True
    >>> len({variant_key(tag) for tag in ["c", "c++", "c#", "cs", "css", "model", "model s"]})
    7
    """
    key = tag_key(tag)
    if not any(map(str.isalpha, key)):  # 1.5 is not 15.
        return key
    key, ends_in_letter = _SEPARATORS.sub("", key), key.endswith((" s", "-s", "_s"))
    if key in _NOT_PLURAL or ends_in_letter:
        return key
    return _FINAL_Y.sub("i", _ENDINGS.sub("", _PLURAL.sub("", key)))


def singulars(key: str) -> set[str]:
    """What a tag's key may be the English plural of. Not all of them are words.

    >>> singulars("pistols"), "brewery" in singulars("breweries"), "not" in singulars("notes")
    ({'pistol'}, True, False)
    """
    forms = {key.removesuffix("s"), key.removesuffix("es"), re.sub("ies$", "y", key)} - {key}
    return {form for form in forms if variant_key(form) == variant_key(key)}


def distinct(tags: Iterable[str]) -> Iterator[str]:
    """The first spelling of each thing.

    >>> list(distinct(["networks", "graph", "Network"]))
    ['networks', 'graph']
    """
    seen = set()
    for tag in tags:
        if (key := variant_key(tag)) not in seen:
            seen.add(key)
            yield tag
