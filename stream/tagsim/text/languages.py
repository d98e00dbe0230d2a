"""What differs between languages: stop words, stems and dictionary forms."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from unicodedata import normalize

import Stemmer

from tagsim.text import stop_words
from tagsim.text.errors import BadRequest

LONGEST_WORD = 40
AUTO = "auto"


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self._stop_words = frozenset(map(self.fold, stop_words.listed(code) | stop_words.WEB))
        self._stemmer = None
        with suppress(KeyError):  # Snowball has no stemmer for some, such as Chinese.
            self._stemmer = Stemmer.Stemmer(code, 0)

    def lower(self, word: str) -> str:
        dotted = word.replace("İ", "i")
        return (dotted.replace("I", "ı") if self.code == "tr" else dotted).lower()

    def fold(self, word: str) -> str:
        """Unlike a tag's key, it keeps the Turkish ı, which stop words and stemming need."""
        word = word[:100]
        if word.isascii() and self.code != "tr":
            return word.lower()
        return normalize("NFKC", normalize("NFKC", self.lower(word)).casefold())

    def is_keyword(self, folded: str) -> bool:
        # One letter is no keyword, but one ideograph is.
        long_enough = len(folded) > 1 or "\u4e00" <= folded <= "\u9fff"
        return long_enough and len(folded) <= LONGEST_WORD and folded not in self._stop_words

    def stem(self, folded: str) -> str:
        stem: str = self._stemmer.stemWord(folded) if self._stemmer else folded
        # A capital I may stand for either Turkish i, so the two must meet.
        return stem.replace("ı", "i") or folded

    def dictionary_form(self, word: str) -> str:
        """A whole word that the forms of `word` share. Unlike a stem, it can be shown."""
        import simplemma
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        lower = self.lower(word)
        # Short words are mostly acronyms, which only look inflected: AWS, DNS.
        if len(word) <= 3 or self.code not in SUPPORTED_LANGUAGES:
            return lower
        # Only in German does a capital tell a noun from a verb.
        lemma = self.lower(simplemma.lemmatize(word if self.code == "de" else lower, self.code))
        # The dictionary lists many gerunds as words of their own.
        if (
            self.code == "en"
            and lemma.endswith("ing")
            and simplemma.is_known(self.stem(lemma), "en")
        ):
            return self.stem(lemma)
        return lemma


def language_of(name: str) -> Language:
    """The language of an ISO 639-1 code, which may carry a region, as in `pt-BR`."""
    code = name.lower().replace("_", "-").partition("-")[0]
    if code not in stop_words.LANGUAGES:
        known = " ".join(stop_words.LANGUAGES)
        raise BadRequest(f"unknown language {name[:40]!r}; expected one of: {known}")
    return _language(code)


def likeliest_language(words: Iterable[str]) -> Language:
    """English, unless another language's stop words are clearly more common in `words`."""
    uses = Counter(word.lower() for word in words if len(word) > 1 or word >= "\u4e00")
    # Any list holds a few subjects of another language, so variety counts more than repeats.
    evidence = {
        code: sum(uses[word] ** 0.5 for word in uses.keys() & stop_words.listed(code))
        for code in stop_words.LANGUAGES
    }
    evidence["en"] = 1.5 * evidence["en"] + 3
    return _language(max(evidence, key=evidence.__getitem__))


_language = cache(Language)
