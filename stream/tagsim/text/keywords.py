"""From text to the words that carry its subject."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from tagsim.text.errors import BadRequest
from tagsim.text.languages import Language, language_of
from tagsim.text.markup import plain

MAX_CHARACTERS = 10_000
"""How much of a text is read. Its subject is plain long before."""

BREAK = "."
"""Stands for whatever ends a phrase."""

_LETTER = r"[\p{L}\p{N}]"
_TOKEN = regex.compile(
    rf"https?://\S+|({_LETTER}[\p{{L}}\p{{M}}\p{{N}}\u200c]*+(?:(?:\+\+|#)(?!\w))?)|[^\w\s-]| -"
)
_UNSPACED = regex.compile(r"(\p{Han}+)|([\p{Katakana}ー]+)|\p{Hiragana}+")
_INVISIBLE = regex.compile("[\u00ad\u200d\u2060]")


def words(text: str) -> list[str]:
    """The words as written, with an empty string wherever a phrase ends."""
    if not text.isascii():
        text = _UNSPACED.sub(_spaced, _INVISIBLE.sub("", text))
    return _TOKEN.findall(text)


def nouns(written: list[str]) -> list[str]:
    """`written` with every English word that is no noun blanked."""
    try:
        from textblob.en import parser
    except ImportError as error:
        raise BadRequest("nouns need, in tagsim's source: pip install '.[nouns]'") from error
    tagged = parser.find_tags([word or BREAK for word in written])
    return [word if tag.startswith("NN") else "" for word, tag in tagged]


def text_tags(text: str | None, language: str = "en") -> list[str]:
    """A text's distinct keywords in their dictionary form, as tags that people can read.

    >>> text_tags("Baking <b>breads</b>: the 2 breads I baked")
    ['bake', 'bread']
    >>> text_tags(None), text_tags(float("nan"))
    ([], [])
    """
    if not isinstance(text, Iterable):  # A data frame's missing value.
        return []
    return list(dict.fromkeys(keywords_in(plain(text)[:MAX_CHARACTERS], language_of(language))))


def keywords_in(text: str, language: Language) -> list[str]:
    """Those of a text without markup, with their repeats."""
    return [tag for word in words(text) if 0 < len(word) < 100 and (tag := _tag(word, language))]


def _spaced(run: regex.Match[str]) -> str:
    """Chinese is split by dictionary. Japanese keeps its nouns, and loses its hiragana."""
    import rjieba

    parts = rjieba.cut(run[1]) if run[1] else [run[2] or ""]
    return BREAK + BREAK.join(parts) + BREAK


@lru_cache(maxsize=2**16)
def _tag(word: str, language: Language) -> str:
    if word.isdigit() or not language.is_keyword(language.fold(word)):
        return ""
    return language.dictionary_form(word)
