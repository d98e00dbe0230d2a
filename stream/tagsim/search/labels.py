"""Names for clusters, in the results' own words."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations

import numpy as np
from scipy.sparse import hstack

from tagsim.search.terms import Terms
from tagsim_core.arrays import Ints
from tagsim_core.search.naming import telling_terms
from tagsim_core.variants import distinct, variant_key

MAX_TERMS = 3
MAX_WORDS = 3
PHRASE_APPEAL = 1.5
"""A phrase reads better than either of its words, so it wins when it is nearly as telling."""
LAST_RESORT = 1e-6


def labels(terms: Terms, clusters: Sequence[Ints]) -> list[str]:
    dull = (terms.query > 0) | terms.numbers
    # A phrase with a word of the query only repeats it, unless nothing else is as telling.
    phrase_appeal = np.array([PHRASE_APPEAL, 0.99, LAST_RESORT])[dull[terms.phrases].sum(axis=1)]
    appeal = np.concatenate([np.where(dull, LAST_RESORT, 1.0), phrase_appeal])
    counts = hstack([terms.counts, terms.phrase_counts], "csr")
    return [_label(terms, columns) for columns in telling_terms(counts, clusters, appeal)]


def set_label(keywords: list[str]) -> str:
    """Without a keyword that spells another one, or two others, in another way."""
    pairs = {variant_key(" ".join(pair)) for pair in permutations(keywords, 2)}
    return " ".join(word for word in distinct(keywords) if variant_key(word) not in pairs)


def _label(terms: Terms, columns: Ints) -> str:
    """The first few terms that repeat no word. Phrases that overlap are joined into one."""
    parts: list[dict[int, str]] = []
    for column in columns.tolist():
        term = _spellings(terms, column)
        touched = [index for index, part in enumerate(parts) if part.keys() & term.keys()]
        if not touched:
            parts.append(term)
        elif len(touched) == 1 and len(part := parts[touched[0]]) < MAX_WORDS:
            known, new = list(part), list(term)
            if known[-1] == new[0]:
                parts[touched[0]] = part | term
            elif new[-1] == known[0]:
                parts[touched[0]] = term | part
    return ", ".join(islice(_unrepeated([list(part.values()) for part in parts]), MAX_TERMS))


def _unrepeated(parts: list[list[str]]) -> Iterator[str]:
    """Without those that spell an earlier one's words in another way, as a tag often does."""
    seen: set[str] = set()
    for words in parts:
        spans = combinations(range(len(words) + 1), 2)
        keys = {variant_key(" ".join(words[start:stop])) for start, stop in spans}
        if seen.isdisjoint(keys):
            seen |= keys
            yield " ".join(words)


def _spellings(terms: Terms, column: int) -> dict[int, str]:
    """The stems of a word or phrase in reading order, each with its spelling."""
    if (phrase := column - len(terms.stems)) < 0:
        return {column: terms.word(column)}
    return dict(zip(terms.phrases[phrase].tolist(), terms.phrase(phrase), strict=True))
