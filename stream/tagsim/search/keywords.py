"""From text to the words that carry its subject."""

import regex
import simplemma
import stopwordsiso

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]+")


def text_tags(text: str, language: str = "en") -> list[str]:
    """A text's distinct keywords in their dictionary form."""
    stop = stopwordsiso.stopwords(language)
    words = [word for word in _WORD.findall(text.lower()) if word not in stop]
    return list(dict.fromkeys(simplemma.lemmatize(word, language) for word in words))
