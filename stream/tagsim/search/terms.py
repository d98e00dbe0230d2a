"""The keywords and two-word phrases of a result list, counted."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from tagsim.search.records import Result, Settings
from tagsim.text import markup
from tagsim.text.keywords import MAX_CHARACTERS, nouns, words
from tagsim.text.languages import AUTO, language_of, likeliest_language
from tagsim_core.arrays import Floats, Ints
from tagsim_core.scores import numbered
from tagsim_core.tagsets import TagSets

CHARACTERS_IN_ALL = 1_000_000
"""Shared evenly between the results, which bounds the work on any list."""
MAX_TAGS = 50
TAG_MARK = "#"

FIELD_WEIGHTS = np.array([1.5, 1.0, 3.0])
"""What a mention in the title, the text and the tags counts for."""
QUERY_PHRASE_WEIGHT = 3
PREFIX_LENGTHS = (4, 5)


class Terms:
    """Columns are `stems` in alphabetical order, or `phrases`; rows are results."""

    def __init__(self, results: Sequence[Result], query: str, settings: Settings) -> None:
        self._rows = len(results)
        allowance = min(MAX_CHARACTERS, CHARACTERS_IN_ALL // len(results))
        fields = [field for result in results for field in _fields(result, allowance, settings)]
        written = TagSets.of([*fields, words(query[:MAX_CHARACTERS])])
        sample = (word for field in fields for word in field[:50])
        guess = settings.language == AUTO
        self._language = likeliest_language(sample) if guess else language_of(settings.language)
        stems = list(map(self._stem, written.spellings))
        self.stems = sorted(set(stems) - {""})
        columns = {stem: column for column, stem in enumerate(self.stems)}
        mentions = np.array([columns.get(stem, -1) for stem in stems], np.intp)[written.entries]

        # One entry for each keyword in the results, in reading order.
        end = written.bounds[-2]
        places = np.flatnonzero(mentions[:end] >= 0)
        self._column = mentions[places]
        self._field = np.searchsorted(written.bounds, places, "right") - 1
        self._spelling, self._spellings = written.entries[places], list(written.spellings)

        asked = mentions[end:]
        self.query: Ints = np.bincount(asked[asked >= 0], minlength=len(self.stems))
        self.counts = self._count(self._column, self._field, len(self.stems))
        self.numbers = np.array([stem.isdigit() for stem in self.stems], np.bool_)

        # A keyword starts a phrase if the next one follows at once, in the same field.
        self._starts = np.flatnonzero((np.diff(places) == 1) & (np.diff(self._field) == 0))
        pairs = self._column[self._starts] * len(self.stems) + self._column[self._starts + 1]
        distinct, self._phrase = np.unique(pairs, return_inverse=True)
        self.phrases: Ints = np.column_stack(np.divmod(distinct, len(self.stems)))
        self.phrase_counts = self._count(self._phrase, self._field[self._starts], len(distinct))

    def evidence(self) -> csr_array:
        """Weighted counts of everything that shows two results to share a topic."""
        weights = FIELD_WEIGHTS[self._field % len(FIELD_WEIGHTS)] * (self.query == 0)[self._column]
        parts = [self._count(self._column, self._field, len(self.stems), weights)]
        # Beginnings join what no stemmer does: Egypt and Egyptian, or any unstated language.
        for length in PREFIX_LENGTHS:
            prefix = numbered(stem[:length] if stem.isalpha() else stem for stem in self.stems)
            parts.append(self._count(prefix[self._column], self._field, len(prefix), weights))
        # The query's words are everywhere, but their neighbours tell its senses apart.
        with_query = (self.query[self.phrases] > 0).sum(axis=1) == 1
        parts.append(QUERY_PHRASE_WEIGHT * self.phrase_counts[:, with_query])
        evidence = hstack(parts, "csr")
        evidence.eliminate_zeros()
        return evidence

    def word(self, column: int) -> str:
        """The commonest spelling of a stem."""
        return self._spelled(self._commonest_spellings[column])

    def phrase(self, column: int) -> list[str]:
        """The two words of a phrase, in its commonest spelling."""
        start = self._phrase_starts[column]
        return list(map(self._spelled, self._spelling[start : start + 2]))

    @cached_property
    def _commonest_spellings(self) -> Ints:
        return self._spelling[_commonest(self._column, self._spelling, len(self.stems))]

    @cached_property
    def _phrase_starts(self) -> Ints:
        first, second = self._spelling[self._starts], self._spelling[self._starts + 1]
        spellings = first.astype(np.int64) * len(self._spellings) + second
        return self._starts[_commonest(self._phrase, spellings, len(self.phrases))]

    def _spelled(self, spelling: int) -> str:
        return self._spellings[spelling].removeprefix(TAG_MARK)

    def _stem(self, word: str) -> str:
        folded = self._language.fold(word.removeprefix(TAG_MARK))
        # Somebody chose each tag, so none is a stop word.
        wanted = word.startswith(TAG_MARK) or self._language.is_keyword(folded)
        return self._language.stem(folded) if wanted else ""

    def _count(
        self, columns: Ints, fields: Ints, width: int, weights: Floats | None = None
    ) -> csr_array:
        weights = np.ones(len(columns)) if weights is None else weights
        return csr_array((weights, (fields // len(FIELD_WEIGHTS), columns)), (self._rows, width))


def readable(result: Result) -> tuple[str, str]:
    """Its title and its text, without markup."""
    page_title, page_text = markup.page(result.html) if result.html else ("", "")
    title = markup.plain(result.title) or page_title
    return title, f"{markup.plain(result.text)} {markup.BLOCK_END} {page_text}"


def _fields(result: Result, allowance: int, settings: Settings) -> list[list[str]]:
    """The words of the title and of the text, and the tags, each kept whole."""
    title, text = readable(result)
    title = title[:allowance]
    text = text[: allowance - len(title)]
    read = [nouns(words(part)) if settings.nouns else words(part) for part in (title, text)]
    tags = (tag.strip().lstrip(TAG_MARK)[:100] for tag in result.tag_list()[:MAX_TAGS])
    return [*read, [token for tag in tags for token in (TAG_MARK + tag, "")]]


def _commonest(columns: Ints, spellings: Ints, width: int) -> Ints:
    """For each column, a mention that has its commonest spelling."""
    _, first, uses = np.unique(spellings, return_index=True, return_counts=True)
    ranked = first[np.argsort(-uses, kind="stable")]
    used, best = np.unique(columns[ranked], return_index=True)
    mentions = np.zeros(width, np.intp)
    mentions[used] = ranked[best]
    return mentions
