"""The keywords of many texts at once. Each distinct piece between spaces is read only once."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, islice
from threading import Lock

import numpy as np

from tagsim.text.keywords import MAX_CHARACTERS, keywords_in
from tagsim.text.languages import language_of
from tagsim.text.markup import plain
from tagsim_core.arrays import Ints, boundaries
from tagsim_core.kernels.incidence import incidence, renumbered, runs
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts

TEXTS_AT_ONCE = 1000
# Past this many bytes of pieces, the cache is emptied.
MAX_BYTES = 2**22


class KeywordSets:
    """Gives what `text_tags` gives for each text. Several threads may use it at once."""

    def __init__(self, language: str) -> None:
        self._language, self._lock = language_of(language), Lock()
        self._clear()

    def of(self, texts: Sequence[str]) -> TagSets:
        with self._lock:
            if self._pieces.size > MAX_BYTES:
                self._clear()
            starts = range(0, len(texts) or 1, TEXTS_AT_ONCE)
            parts = [self._numbered(texts[start : start + TEXTS_AT_ONCE]) for start in starts]
            numbers, lengths = map(np.concatenate, zip(*parts, strict=True))
            sets = incidence(numbers, boundaries(lengths), len(self._spellings))
            used, entries = renumbered(sets.indices, len(self._spellings))
            spellings = list(map(self._spellings.__getitem__, used.tolist()))
        return TagSets(Texts.of(spellings), entries, sets.indptr)

    def _clear(self) -> None:
        self._pieces, self._spellings = StringTable(), list[str]()
        self._numbers = defaultdict[str, int](count().__next__)
        self._keywords, self._bounds = np.zeros(0, np.int32), np.zeros(1, np.int32)
        """Piece `i` holds the keywords that are numbered `keywords[bounds[i]:bounds[i + 1]]`."""

    def _numbered(self, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """The texts' keywords with their repeats, and how many each text has."""
        pieces, bounds = _split(texts)
        known, rows = len(self._pieces), self._pieces.number(pieces)
        if len(new := np.flatnonzero(rows >= known)):
            self._read(pieces.take(new[np.unique(rows[new], return_index=True)[1]]))
        numbers, piece_bounds = runs(self._keywords, self._bounds, rows)
        return numbers, np.diff(piece_bounds[bounds])

    def _read(self, pieces: Texts) -> None:
        found = [keywords_in(piece, self._language) for piece in pieces]
        numbers = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(found)), np.int32)
        ends = len(self._keywords) + np.cumsum(list(map(len, found)), dtype=np.int32)
        self._keywords = np.append(self._keywords, numbers)
        self._bounds = np.append(self._bounds, ends)
        new = islice(reversed(self._numbers), len(self._numbers) - len(self._spellings))
        self._spellings += reversed(list(new))


def _split(texts: Sequence[str]) -> tuple[Texts, Ints]:
    """What lies between spaces, and the bounds of each text's share of those."""
    encoded = [plain(text)[:MAX_CHARACTERS].encode("utf-8", "surrogatepass") for text in texts]
    data = b" ".join([*encoded, b""])
    stops = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(" "))
    text_starts = boundaries(np.fromiter(map(len, encoded), np.int32, len(encoded)) + 1)
    return Texts(data, np.append(0, stops + 1)[:-1], stops), np.searchsorted(stops, text_starts)
